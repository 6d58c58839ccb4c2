"""Refusing images that cannot be what they are given as."""

import itertools
from collections.abc import Sequence

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.npv.case import Case
from thermal_ablation.npv.inputs import INPUTS, THERMAL

_BODY_C = (15.0, 70.0)
_MOST_NEGATIVE_SHARE = 0.2


def check_present(case: Case, names: Sequence[str]) -> None:
    if missing := [name for name in names if name not in case.images]:
        described = ", ".join(f"{name} ({INPUTS[name]})" for name in missing)
        raise InputError(f"{case.subject} lacks {described}. Add it, or train a model without it.")
    for first, second in itertools.combinations(names, 2):
        if case.fingerprints[first] == case.fingerprints[second]:
            raise InputError(f"{case.subject} has the same image as {first} and as {second}. Give each its own.")


def check_values(case: Case, name: str, values: np.ndarray) -> None:
    """`values` are those of the input that lie in the analysed region."""
    label = f"{case.subject}: {name} ({case.images[name].name})"
    if not values.size:
        raise InputError(f"{label} has no values in the analysed region. Check its position and its transform.")
    low, median, high = np.percentile(values, [5, 50, 95])
    if name == "max_temperature" and not _BODY_C[0] <= median <= _BODY_C[1]:
        raise InputError(f"{label} has a median of {median:.3g}. Give temperature in °C, not kelvin or a rise.")
    if name == "dose" and low > _BODY_C[0] and high < 3 * low:
        raise InputError(f"{label} lies between {low:.3g} and {high:.3g}, like a temperature. Give CEM43 minutes.")
    if name in THERMAL:
        return
    if np.mean(case.images[name].array < 0) > _MOST_NEGATIVE_SHARE:
        raise InputError(f"{label} is largely negative. Give the magnitude image or map, not normalised or phase.")
    if values.min() == values.max():
        raise InputError(f"{label} has only one value, like a mask. Give the MR image.")
