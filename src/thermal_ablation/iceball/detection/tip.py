"""Where along its track a probe ends."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from thermal_ablation.iceball.detection.cross_sections import CrossSections
from thermal_ablation.iceball.detection.image import NeedleImage
from thermal_ablation.iceball.detection.odds import needle_odds
from thermal_ablation.iceball.detection.track import Track

_INDEPENDENT_MM = 2.5
_TIP_SPREAD_MM = 5.0
_BEYOND_TIP_RADII = 0.45
_BALL_SEARCH_MM = np.arange(-40.0, 15)
_BALL_SIGNAL = 0.4
_SHAFT_SIGNAL = 0.9


def find_tip(image: NeedleImage, track: Track, neighbours: Sequence[Track]) -> tuple[float, float]:
    """Millimetres along the track, and the chance that the void ends within 4 mm of where it seems to.

    Where the image leaves it open, neighbouring probes are taken to end at about the same depth.
    """
    own = _end_chances(image, track)
    chances = own.copy()
    for other in neighbours:
        depths_mm = (other.points_ras - track.points_ras[0]) @ track.inwards
        apart = (np.arange(len(own))[:, None] - depths_mm) / _TIP_SPREAD_MM
        chances *= (0.05 + np.exp(-(apart**2) / 2)) @ _end_chances(image, other)
    end = int(np.argmax(np.convolve(chances, np.exp(-((np.arange(-6, 7) / 3) ** 2)), "same")))
    near = slice(max(end - 4, 0), end + 5)
    certainty = float(min(own[near].sum(), chances[near].sum() / chances.sum()))
    ball_mm = _ball_mm(image, track, end)
    return end + (-_BEYOND_TIP_RADII * track.void.radius_mm if ball_mm is None else ball_mm), certainty


def _end_chances(image: NeedleImage, track: Track) -> np.ndarray:
    """The line is by now taken to be a needle's, so dark sheets that cross it are no evidence against one."""
    along_mm = np.arange(len(track.odds), dtype=float)
    odds = needle_odds(image, track.points_ras[:1], track.inwards[None], along_mm, track.void, any_sheet=False)[0]
    is_possible = (np.abs(along_mm - track.end) <= 50) & (track.in_body | (along_mm == track.end))
    return softmax(np.where(is_possible, odds.cumsum() / _INDEPENDENT_MM, -np.inf))


def _ball_mm(image: NeedleImage, track: Track, end: int) -> float | None:
    """From `end` to the middle of a ball that is wider than the shaft's void, if the track ends in one.

    A needle along the main field is a magnet with a pole at its tip, which darkens a ball around it.
    """
    around = CrossSections(image, track.points_ras[end][None], track.inwards[None], _BALL_SEARCH_MM, radius_mm=5)
    near, far = ([around.at(0, side * column)[0] for side in (-1, 1)] for column in (0.3, 1))
    left = np.maximum(np.mean(near, axis=0), around.at(0, 0)[0]) / np.min(far, axis=0)
    in_ball = (left < _BALL_SIGNAL) & (_BALL_SEARCH_MM > -14)
    is_ball = in_ball.sum() >= 3 and np.median(left[_BALL_SEARCH_MM < -14]) > _SHAFT_SIGNAL
    return float(_BALL_SEARCH_MM[in_ball].mean()) if is_ball else None
