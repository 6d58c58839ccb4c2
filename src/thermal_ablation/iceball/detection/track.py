"""A line followed from where it enters the body, or the image, to where its void ends."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thermal_ablation.iceball.detection.image import NeedleImage
from thermal_ablation.iceball.detection.odds import VOIDS, Void, best_stretch, needle_odds, promise
from thermal_ablation.iceball.probe import Probe

_ALONG_MM = np.arange(-175.0, 176)
_COARSE_MM = np.arange(-90.0, 91, 3)
_STEPS_MM = ((1.5, 1.5, 1.0), (1.0, 0.6, 0.6, 0.3))
_COMPASS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
_MOVES = np.array(
    [[(0, 0)] * 2, *([way * one, way * other] for way in _COMPASS for one, other in ((1, 0), (0, 1), (1, 1), (1, -1)))]
)
_GAP_WEIGHT = 0.8
_DEPTH_COST_PER_MM = 0.1
_ENDLESS_SHARE = 0.4
_WINDING_SHARE = 0.4
_SAME_NEEDLE_MM = 3.5


@dataclass(frozen=True, eq=False)
class Track:
    """A line that points into the body, with the odds of a needle at each of its `points_ras`, a millimetre apart.

    `winding` is from 0, where the void stops, to 1, where it only turns off the line.
    """

    points_ras: np.ndarray
    odds: np.ndarray
    in_body: np.ndarray
    void: Void
    winding: float = 0.0

    @property
    def inwards(self) -> np.ndarray:
        return self.points_ras[1] - self.points_ras[0]

    @cached_property
    def end(self) -> int:
        return best_stretch(self.odds)[1]

    @cached_property
    def score(self) -> float:
        """The best stretch, less most of the unmarked tissue between it and the skin."""
        totals = self.odds[: self.end + 1].cumsum()
        score = totals[-1] - (1 - _GAP_WEIGHT) * totals.min() - _DEPTH_COST_PER_MM * self.in_body[: self.end].sum()
        # A void that winds on, or runs on out of the image, is more often a vessel than a needle.
        share = 1.0 if self.in_body[self.end : self.end + 4].all() else _ENDLESS_SHARE
        return float(score * self.void.weight * share * (1 - (1 - _WINDING_SHARE) * self.winding))

    @property
    def unmarked_share(self) -> float:
        """Of the shaft within the body, the share that plainly shows no needle."""
        return float((self.odds[: self.end] < -1).sum() / max(self.in_body[: self.end].sum(), 1))

    @cached_property
    def probe(self) -> Probe:
        return self.probe_to(self.end, "Probe")

    def probe_to(self, tip_mm: float, name: str) -> Probe:
        entry_mm = min(float(np.argmax(self.in_body)), tip_mm - 10)
        return Probe(self.points_ras[0] + tip_mm * self.inwards, self.points_ras[0] + entry_mm * self.inwards, name)

    def without(self, other: "Track") -> "Track":
        """With no credit for the void that `other` explains."""
        same_mm = max(_SAME_NEEDLE_MM, other.void.radius_mm + 1)
        explained = other.probe.distance_mm(self.points_ras, np.inf) < same_mm
        return replace(self, odds=np.where(explained, np.minimum(self.odds, 0), self.odds)) if explained.any() else self


def tracks_along(image: NeedleImage, center: np.ndarray, direction: np.ndarray) -> list[Track]:
    """The needles that could lie near this line, coming in from either end."""
    for steps_mm in _STEPS_MM:
        center, direction = _refined(image, center, direction, steps_mm)
    line = center[None], direction[None]
    void = max(VOIDS, key=lambda void: void.weight * promise(needle_odds(image, *line, _COARSE_MM, void))[0])
    points_ras, odds = center + _ALONG_MM[:, None] * direction, needle_odds(image, *line, _ALONG_MM, void)[0]
    in_body = image.sample(image.body, image.indices_along(*line, _ALONG_MM), order=0)[0] > 0
    tracks = [Track(points_ras[::way], odds[::way], in_body[::way], void) for way in (1, -1)]
    return [replace(track, winding=_winding(image, track)) for track in tracks if track.score > 0]


def _refined(
    image: NeedleImage, center: np.ndarray, direction: np.ndarray, steps_mm: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Move either end of the line's best stretch sideways, by each of the steps in turn."""
    by_void = np.array(
        [needle_odds(image, center[None], direction[None], _COARSE_MM, void, any_sheet=False)[0] for void in VOIDS]
    )
    best = int(np.argmax(promise(by_void)))
    void, odds = VOIDS[best], by_void[best]
    for step_mm in steps_mm:
        stretch_mm = _COARSE_MM[list(best_stretch(odds))] + (-3, 3)
        ends = center + stretch_mm[:, None] * direction + step_mm * _MOVES @ _across(direction)
        centers, directions = ends.mean(axis=1), ends[:, 1] - ends[:, 0]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        tried = needle_odds(image, centers, directions, _COARSE_MM, void, any_sheet=False)
        best = int(np.argmax(promise(tried)))
        center, direction, odds = centers[best], directions[best], tried[best]
    return center, direction


def _winding(image: NeedleImage, track: Track) -> float:
    """How plainly the void goes on beyond the track's end, if the line may turn there."""
    turns = np.arange(12) * np.pi / 6
    aside = np.c_[np.cos(turns), np.sin(turns)] @ _across(track.inwards)
    directions = np.vstack([np.cos(bend) * track.inwards + np.sin(bend) * aside for bend in np.radians((10, 20, 32))])
    starts = np.tile(track.points_ras[track.end] - 6 * track.inwards, (len(directions), 1))
    beyond = needle_odds(image, starts, directions, np.arange(8.0, 25, 2), track.void).mean(axis=1).max()
    first = best_stretch(track.odds)[0]
    return float(np.clip(beyond / max(track.odds[first : track.end + 1].mean(), 1e-6), 0, 1))


def _across(direction: np.ndarray) -> np.ndarray:
    return np.linalg.svd(direction[None])[2][1:]
