"""The odds that a needle runs along a line, millimetre by millimetre."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from thermal_ablation.iceball.detection.cross_sections import CrossSections
from thermal_ablation.iceball.detection.image import NeedleImage


class Void(NamedTuple):
    """How a needle shows. `depth` is the share of the signal lost. `weight` is lower where anatomy looks alike."""

    radius_mm: float
    depth: float
    weight: float


# A shaft along the main field hardly disturbs it. Across the field, in a gradient echo, its void is far wider.
VOIDS = (
    Void(0.8, 0.55, 0.6),
    Void(1.2, 0.85, 0.8),
    Void(2.0, 0.85, 1.0),
    Void(3.1, 0.9, 0.75),
    Void(4.7, 0.9, 0.5),
)

_RING = np.arange(1, 8) * np.pi / 8
_SHEET_MM = 9.0
_BRIGHTER_SIDE_SHARE = 0.33
_NO_SHEET_ODDS = 0.35
_ANATOMY_SPREAD = 0.1
_EDGE_SPREAD = 0.18
_VOID_SPREAD = 0.04
_NOISE_LEFT = 0.25
_TAIL = 8.0
_MOST_FOR, _MOST_AGAINST = 2.5, 6.0
_ONE_SIDED_FOR, _ONE_SIDED_AGAINST = 0.3, 0.8
_CROSSING_DISCOUNT = 0.2


def needle_odds(
    image: NeedleImage,
    centers: np.ndarray,
    directions: np.ndarray,
    along_mm: np.ndarray,
    void: Void,
    *,
    any_sheet: bool = True,
) -> np.ndarray:
    """Log odds with shape (lines, positions), and 0 outside the body.

    The signal on the line is compared with what its surroundings predict, with and without a needle. Most dark lines
    in a slice are cuts through sheets, such as fascia, which go on to both sides of the line. Without `any_sheet`,
    which is three times quicker, only those that stand across the slices are known for what they are.
    """
    around = CrossSections(image, centers, directions, along_mm, void.radius_mm)
    left, seen, right = (around.at(0, column) for column in (-1, 0, 1))
    if void.radius_mm > 2:
        seen = (seen + around.at(0, -0.3) + around.at(0, 0.3)) / 3
    sides = (left + right) / 2
    gaps = [np.clip(2 * around.at(row, 0) / (around.at(row, -1) + around.at(row, 1)), 0.02, 1.3) for row in (-1, 1)]
    below, above = around.where_clear(gaps[0], gaps[1], neither=1)
    in_sheet = sides * _darker_mostly(below, above)
    if any_sheet:
        in_sheet = np.minimum(in_sheet, _darkest_diameter(around, sides, abs(along_mm[1] - along_mm[0])))
    unevenness = (_EDGE_SPREAD * (np.abs(left - right) + sides * np.abs(above - below))) ** 2
    kept = 1 - void.depth * around.filled_share()
    sheet, no_sheet = (
        _likelihoods(seen, plain, kept, unevenness, image.noise) for plain in (in_sheet, np.maximum(sides, in_sheet))
    )
    with_needle, without = sheet + _NO_SHEET_ODDS * no_sheet + 1e-30
    odds = np.log(with_needle / without)
    # Any short stretch may be a vessel, however clear. Length is what tells a needle, and bright tissue rules one out.
    limit = np.where(odds > 0, _MOST_FOR, _MOST_AGAINST)
    trust = np.where(around.is_one_sided, np.where(odds > 0, _ONE_SIDED_FOR, _ONE_SIDED_AGAINST), 1)
    trust *= (1 - _CROSSING_DISCOUNT * around.steepness**2) * around.is_seen()
    return trust * limit * np.tanh(odds / limit)


def best_stretch(odds: np.ndarray) -> tuple[int, int]:
    """The first and last index of the consecutive values with the largest sum."""
    totals = odds.cumsum()
    last = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return int(np.argmin(totals[: last + 1])), last


def promise(odds: np.ndarray) -> np.ndarray:
    """For each row, the mean of its best stretch's sum, and of the best sum that begins at either of its ends."""
    totals = odds.cumsum(axis=1)
    anywhere = (totals - np.minimum.accumulate(totals, axis=1)).max(axis=1)
    return (anywhere + np.maximum(totals.max(axis=1), totals[:, -1] - totals.min(axis=1))) / 2


def _darkest_diameter(around: CrossSections, sides: np.ndarray, step_mm: float) -> np.ndarray:
    """The signal of a sheet through the line, at the tilt that is darkest over some length."""
    steps = [(np.sin(turn), np.cos(turn) * around.columns_per_row) for turn in _RING]
    ends = [(around.at(-row, -column), around.at(row, column)) for row, column in steps]
    ends = [(around.at(0, -1), around.at(0, 1)), *(around.where_clear(*pair, neither=sides) for pair in ends)]
    diameters = np.array([_darker_mostly(*pair) for pair in ends])
    darkest = ndimage.uniform_filter1d(diameters, int(_SHEET_MM / step_mm) | 1).argmin(axis=0)
    return np.take_along_axis(diameters, darkest[None], axis=0)[0]


def _darker_mostly(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Not the darker alone, which may be a neighbouring probe."""
    return np.minimum(one, other) + _BRIGHTER_SIDE_SHARE * np.abs(one - other)


def _likelihoods(
    seen: np.ndarray, plain: np.ndarray, kept: np.ndarray, unevenness: np.ndarray, noise: float
) -> np.ndarray:
    """Of `seen` with a needle and without one, in tissue that would read `plain`."""
    floor = 1.1 * noise
    with_needle = np.sqrt(np.maximum(plain**2 - floor**2, 0) * kept**2 + np.minimum(floor, plain) ** 2)
    anatomy = (_ANATOMY_SPREAD * plain) ** 2 + unevenness
    errors = seen - np.array([with_needle, plain])
    variances = (_NOISE_LEFT * noise) ** 2 + np.array([kept**2 * anatomy + (_VOID_SPREAD * plain) ** 2, anatomy])
    # Student's t, since anatomy often departs far from the prediction.
    return (1 + errors**2 / (_TAIL * variances)) ** (-(_TAIL + 1) / 2) * noise / np.sqrt(variances)
