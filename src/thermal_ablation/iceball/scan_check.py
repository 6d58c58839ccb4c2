"""Refusing images in which darkness does not mean lost signal."""

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume

_FEWEST_PIXELS = 8
_MOST_NEGATIVE_SHARE = 0.1


def check_scan(scan: Volume) -> None:
    values = scan.array
    if sorted(values.shape)[1] < _FEWEST_PIXELS:
        raise InputError(f"{scan.name} is too small: its slices need {_FEWEST_PIXELS} pixels each way.")
    if values.dtype.kind not in "uif":
        raise InputError(f"{scan.name} is a mask or a complex image. Give an MR magnitude image.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError(f"{scan.name} holds NaN or infinite values. Give the magnitude image as the scanner made it.")
    if values.dtype.kind != "u" and np.mean(values[:, ::4, ::4] < -0.2 * values.max()) > _MOST_NEGATIVE_SHARE:
        raise InputError(
            f"{scan.name} has many negative values, as CT, phase and normalised images do. Give an MR magnitude image."
        )
