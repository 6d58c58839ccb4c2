"""Whether the assumed phase sign fits the data."""

import numpy as np

from thermal_ablation.errors import InputError

_CLEAR_CHANGE_C = 3.0
_FEWEST_VOXELS = 3


def check_sign(highest_rise_c: np.ndarray, lowest_rise_c: np.ndarray, uncertainty_c: np.ndarray) -> None:
    """Refuse data that mainly cools: with the wrong sign, an ablation would read as no dose at all."""
    warming_c, cooling_c = (_extreme(change_c - 4 * uncertainty_c) for change_c in (highest_rise_c, -lowest_rise_c))
    if cooling_c > max(_CLEAR_CHANGE_C, 1.5 * warming_c):
        raise InputError(
            f"With the usual phase sign, the tissue cools by {cooling_c:.0f} °C or more. If it was heated, set the "
            "phase sign (--phase-sign) to positive; if it really cooled, to negative."
        )


def _extreme(change_c: np.ndarray) -> float:
    changed_c = np.sort(change_c[change_c > 1])
    return float(changed_c[-_FEWEST_VOXELS]) if len(changed_c) >= _FEWEST_VOXELS else 0.0
