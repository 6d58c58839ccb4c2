"""What a phase image's values mean, from its header."""

import math

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.io.dicom.images import DicomImage

# A rescale intercept is minus half a turn, which gives the unit away.
_HALF_TURNS = {"rad": math.pi, "mrad": 1000 * math.pi, "degree": 180, "siemens-signed": 4096}


def phase_unit(image: DicomImage) -> str:
    if image.rescale_type in ("rad", "mrad"):
        return image.rescale_type
    for unit, half_turn in _HALF_TURNS.items():
        if math.isclose(-image.intercept, half_turn, rel_tol=0.002):
            return unit
    if image.slope == 1 and image.vendor.startswith("SIEMENS"):
        return "siemens-signed" if image.intercept == 0 and image.stored.dtype.kind == "i" else "siemens-unsigned"
    if image.slope == 1 and image.vendor.startswith("GE") and np.abs(image.values).max() <= 3142:
        return "mrad"
    raise InputError("The DICOM headers do not say how the phase is scaled. Give its unit (--phase-unit).")
