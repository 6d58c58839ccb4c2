"""Finding a known number of probes: straight, thin voids that run from the skin to tips near each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.detection.candidates import best_stretch, likely_lines
from thermal_ablation.iceball.detection.image import NeedleImage, prepare
from thermal_ablation.iceball.detection.track import needle_odds
from thermal_ablation.iceball.probe import MAX_PROBES, Probe
from thermal_ablation.iceball.scan_check import check_scan
from thermal_ablation.progress import Progress, no_progress

_ALONG_MM = np.arange(-175.0, 176)
_SPARE_LINES = 24
_FIRST_CHOICES = 8
_ENDLESS_SHARE = 0.5
_GAP_WEIGHT = 0.5
_DEPTH_COST_PER_MM = 0.1
_SAME_NEEDLE_MM = 3.5
_CLUSTER_MM = 25.0
_INDEPENDENT_MM = 3.5
_TIP_SPREAD_MM = 5.0
_VOID_BEYOND_TIP_MM = 1.2
_LEAST_SCORE = 25.0
_SURE_SCORE = 100.0
_SURE_LEAD = 1.5
_SURE_UNMARKED_SHARE = 0.1
_SURE_TIP = 0.85


@dataclass(frozen=True)
class FoundProbe:
    """`score` grows with the visible length and the clarity of the shaft. `doubt` is empty for a clear detection."""

    probe: Probe
    score: float
    doubt: str


@dataclass(frozen=True, eq=False)
class _Track:
    """A line that points into the body, with the odds of a needle at each of its `points_ras`."""

    points_ras: np.ndarray
    odds: np.ndarray
    in_body: np.ndarray

    @cached_property
    def end(self) -> int:
        totals = self.odds.cumsum()
        return int(np.argmax(totals - np.minimum.accumulate(totals)))

    @cached_property
    def score(self) -> float:
        """The best stretch, less a share of the unmarked tissue between it and the skin."""
        totals = self.odds[: self.end + 1].cumsum()
        depth_mm = self.in_body[: self.end].sum()
        # A void that runs on out of the image is more often a vessel than a needle.
        share = 1.0 if self.in_body[self.end : self.end + 6].all() else _ENDLESS_SHARE
        return share * float(totals[-1] - (1 - _GAP_WEIGHT) * totals.min() - _DEPTH_COST_PER_MM * depth_mm)

    @property
    def unmarked_share(self) -> float:
        """Of the shaft within the body, the share that plainly shows no needle."""
        return float((self.odds[: self.end] < -1).sum() / max(self.in_body[: self.end].sum(), 1))

    @cached_property
    def probe(self) -> Probe:
        return self.probe_to(self.end, "Probe")

    def probe_to(self, tip: int, name: str) -> Probe:
        inwards = self.points_ras[1] - self.points_ras[0]
        entry = min(int(np.argmax(self.in_body)), tip - 10)
        return Probe(self.points_ras[tip] - _VOID_BEYOND_TIP_MM * inwards, self.points_ras[0] + entry * inwards, name)


def find_probes(baseline: Volume, count: int, progress: Progress = no_progress) -> list[FoundProbe]:
    """Up to `count` probes, the clearest first. Fewer come back if the image does not show that many."""
    if not 1 <= count <= MAX_PROBES:
        raise InputError(f"The number of probes must be from 1 to {MAX_PROBES}, not {count}.")
    check_scan(baseline)
    progress(0.0, "Looking for needle tracks")
    image = prepare(baseline)
    lines = likely_lines(image, _SPARE_LINES + 4 * count)
    tracks = []
    for number, line in enumerate(lines):
        progress(0.4 + 0.6 * number / len(lines), "Following needle tracks")
        center, direction = _refined(image, *line)
        tracks += [_track(image, center, inwards) for inwards in (direction, -direction)]
    clearest = sorted(tracks, key=lambda track: -track.score)[:_FIRST_CHOICES]
    groups = [_group(first, tracks, count + 1) for first in clearest]
    ranked = max(groups, key=lambda group: sum(score for _, score in group[:count]), default=[])
    rival_score = ranked[count][1] if len(ranked) > count else 0.0
    chosen = [track for track, _ in ranked[:count]]
    found = []
    for number, (track, score) in enumerate(ranked[:count], 1):
        tip, certainty = _tip(track, [other for other in chosen if other is not track])
        probe = track.probe_to(tip, f"Probe {number}")
        doubts = {
            "its track is faint or short": score < _SURE_SCORE,
            "its track is broken": track.unmarked_share > _SURE_UNMARKED_SHARE,
            "another dark line looks nearly as much like a probe": score < _SURE_LEAD * rival_score,
            "its tip may lie outside the image": not baseline.grid.contains(probe.point_at(-4)),
            "its tip is hard to see": certainty < _SURE_TIP,
        }
        found.append(FoundProbe(probe, score, next((doubt for doubt, holds in doubts.items() if holds), "")))
    return found


def _refined(image: NeedleImage, center: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move either end of the line's best stretch sideways, in ever smaller steps."""
    along_mm = np.arange(-70.0, 91, 2)
    compass = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
    moves = np.array(
        [[(0, 0)] * 2, *([one * a, one * b] for one in compass for a, b in ((1, 0), (0, 1), (1, 1), (1, -1)))]
    )
    odds = needle_odds(image, center[None], direction[None], along_mm)[0]
    for step_mm in (1.5, 1.5, 1.0, 1.0, 0.6, 0.6, 0.3, 0.3):
        totals = odds.cumsum()
        last = np.argmax(totals - np.minimum.accumulate(totals))
        stretch_mm = along_mm[[np.argmin(totals[: last + 1]), last]] + (-3, 3)
        ends = center + stretch_mm[:, None] * direction + step_mm * moves @ np.linalg.svd(direction[None])[2][1:]
        centers, directions = ends.mean(axis=1), ends[:, 1] - ends[:, 0]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        tried = needle_odds(image, centers, directions, along_mm)
        best = np.argmax(best_stretch(tried))
        center, direction, odds = centers[best], directions[best], tried[best]
    return center, direction


def _track(image: NeedleImage, center: np.ndarray, inwards: np.ndarray) -> _Track:
    line = center[None], inwards[None], _ALONG_MM
    in_body = image.sample(image.body, image.indices_along(*line), order=0)[0] > 0
    return _Track(center + _ALONG_MM[:, None] * inwards, needle_odds(image, *line)[0], in_body)


def _group(first: _Track, tracks: Sequence[_Track], count: int) -> list[tuple[_Track, float]]:
    """`first`, then the best by what the earlier ones leave unexplained, and so on."""
    taken: list[tuple[_Track, float]] = []
    probes: list[Probe] = []
    while tracks and len(taken) < count:
        scores = {track: track.score * _companionship(track.probe, probes) for track in tracks}
        best = max(scores, key=scores.__getitem__) if taken else first
        if scores[best] < _LEAST_SCORE:
            break
        taken.append((best, scores[best]))
        probes.append(best.probe)
        tracks = [_unexplained(track, best.probe) for track in tracks if track is not best and track.score > 0]
    return taken


def _unexplained(track: _Track, probe: Probe) -> _Track:
    explained = probe.distance_mm(track.points_ras, np.inf) < _SAME_NEEDLE_MM
    if not explained.any():
        return track
    return _Track(track.points_ras, np.where(explained, np.minimum(track.odds, 0), track.odds), track.in_body)


def _companionship(probe: Probe, others: Sequence[Probe]) -> float:
    """1 for a probe that ends near another and points the same way, and down to 0.3 for one that does not."""
    likeness = [
        np.exp(-(max(float(np.linalg.norm(probe.tip_ras - other.tip_ras)) / _CLUSTER_MM - 1, 0) ** 2))
        * max(float(probe.direction @ other.direction), 0) ** 2
        for other in others
    ]
    return 0.3 + 0.7 * max(likeness, default=1.0)


def _tip(track: _Track, others: Sequence[_Track]) -> tuple[int, float]:
    """Where the void ends, and the chance that it does so within 4 mm of there.

    Where the image leaves it open, neighbouring probes are taken to end at about the same depth.
    """
    own = _tip_chances(track)
    chances = own.copy()
    for other in others:
        if _companionship(track.probe, [other.probe]) > 0.5:
            depths_mm = (other.points_ras - track.points_ras[0]) @ -track.probe.direction
            apart = (np.arange(len(own))[:, None] - depths_mm) / _TIP_SPREAD_MM
            chances *= (0.05 + np.exp(-(apart**2) / 2)) @ _tip_chances(other)
    kernel = np.exp(-((np.arange(-6, 7) / 3) ** 2))
    tip = int(np.argmax(np.convolve(chances, kernel, "same")))
    near = slice(max(tip - 4, 0), tip + 5)
    return tip, float(min(own[near].sum(), chances[near].sum() / chances.sum()))


def _tip_chances(track: _Track) -> np.ndarray:
    within_reach = np.abs(np.arange(len(track.odds)) - track.end) <= 50
    return softmax(np.where(within_reach, track.odds.cumsum() / _INDEPENDENT_MM, -np.inf))
