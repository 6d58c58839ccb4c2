"""Phase images in radians."""

import math
from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.thermometry.settings import RADIANS_PER_UNIT


@dataclass(frozen=True, eq=False)
class PhaseFrame:
    time_s: float
    phase_rad: np.ndarray
    magnitude: np.ndarray | None = None


def wrap(phase_rad: np.ndarray) -> np.ndarray:
    """Into -pi..pi, in place."""
    turns = np.rint(phase_rad * (1 / (2 * math.pi)))
    turns *= 2 * math.pi
    phase_rad -= turns
    return phase_rad


def radians_per_unit(stored: np.ndarray, unit: str | None, name: str) -> float:
    """The scale of phase values in `unit`. Their range never chooses the scale; it can only rule one out."""
    finite = stored[np.isfinite(stored)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    scale = RADIANS_PER_UNIT[unit or "rad"]
    turns = max(-low, high) * scale / (2 * math.pi)
    if unit is None:
        looks_normalised = any(np.allclose((low, high), ends, atol=0.01) for ends in ((-1, 1), (0, 1), (-0.5, 0.5)))
        is_wrong = turns > 1.01 or looks_normalised or (stored.dtype.kind in "iu" and turns > 0)
    else:
        is_wrong = turns > (15 if unit == "rad" else 1.01) or (0 < turns < 0.0011 and stored.dtype.kind == "f")
    if is_wrong:
        raise InputError(
            f"{name} has values from {low:g} to {high:g}, which is not phase in {unit or 'radians'}. "
            f"Give its unit (--phase-unit): {', '.join(RADIANS_PER_UNIT)}."
        )
    return scale
