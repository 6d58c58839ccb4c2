"""Finding a known number of probes: straight, thin voids that run from the skin to tips near each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.detection.candidates import likely_lines
from thermal_ablation.iceball.detection.image import prepare
from thermal_ablation.iceball.detection.tip import find_tip
from thermal_ablation.iceball.detection.track import Track, tracks_along
from thermal_ablation.iceball.probe import MAX_PROBES, Probe
from thermal_ablation.iceball.scan_check import check_scan
from thermal_ablation.progress import Progress, no_progress

_FIRST_CHOICES = 8
_CLUSTER_MM = 25.0
_LEAST_SCORE = 10.0
_SURE_SCORE = 60.0
_SURE_LEAD = 1.5
_SURE_UNMARKED_SHARE = 0.1
_SURE_RADIUS_MM = 4.0
_SURE_APART_MM = 6.5
_SURE_TIP = 0.85


@dataclass(frozen=True)
class FoundProbe:
    """`score` grows with the visible length and the clarity of the shaft. `doubt` is empty for a clear detection."""

    probe: Probe
    score: float
    doubt: str


def find_probes(baseline: Volume, count: int, progress: Progress = no_progress) -> list[FoundProbe]:
    """Up to `count` probes, the clearest first. Fewer come back if the image does not show that many."""
    if not 1 <= count <= MAX_PROBES:
        raise InputError(f"The number of probes must be from 1 to {MAX_PROBES}, not {count}.")
    check_scan(baseline)
    progress(0.0, "Looking for needle tracks")
    image = prepare(baseline)
    lines = likely_lines(image, count)
    tracks = []
    for number, line in enumerate(lines):
        progress(0.3 + 0.7 * number / len(lines), "Following needle tracks")
        tracks += tracks_along(image, *line)
    clearest = sorted(tracks, key=lambda track: -track.score)[:_FIRST_CHOICES]
    groups = [_group(first, tracks, count) for first in clearest]
    chosen = max(groups, key=lambda group: sum(group.values()), default={})
    for taken in chosen:
        tracks = [track.without(taken) for track in tracks]
    probes = [track.probe for track in chosen]
    found = []
    for number, (track, score) in enumerate(chosen.items(), 1):
        others = [probe for probe in probes if probe is not track.probe]
        rival_score = max((each.score * _companionship(each.probe, others) for each in tracks), default=0)
        neighbours = [each for each in chosen if each is not track and _companionship(track.probe, [each.probe]) > 0.5]
        tip_mm, certainty = find_tip(image, track, neighbours)
        probe = track.probe_to(tip_mm, f"Probe {number}")
        doubts = {
            "its track is faint or short": score < _SURE_SCORE,
            "its track is broken": track.unmarked_share > _SURE_UNMARKED_SHARE,
            "another dark line looks nearly as much like a probe": score < _SURE_LEAD * rival_score,
            "its void is very wide, or runs into another's": track.void.radius_mm > _SURE_RADIUS_MM
            or any(other.distance_mm(probe.point_at(10), np.inf) < _SURE_APART_MM for other in others),
            "its tip may lie outside the image": 1 in baseline.grid.shape
            or not baseline.grid.contains(probe.point_at(-4)),
            "its tip is hard to see": certainty < _SURE_TIP,
        }
        found.append(FoundProbe(probe, score, next((doubt for doubt, holds in doubts.items() if holds), "")))
    return found


def _group(first: Track, tracks: Sequence[Track], count: int) -> dict[Track, float]:
    """`first`, then the best by what the earlier ones leave unexplained, and so on, each with its score."""
    taken: dict[Track, float] = {}
    while tracks and len(taken) < count:
        probes = [track.probe for track in taken]
        scores = {track: track.score * _companionship(track.probe, probes) for track in tracks}
        best = max(scores, key=scores.__getitem__) if taken else first
        if scores[best] < _LEAST_SCORE:
            break
        taken[best] = scores[best]
        tracks = [track.without(best) for track in tracks if track is not best and track.score > 0]
    return taken


def _companionship(probe: Probe, others: Sequence[Probe]) -> float:
    """1 for a probe that ends near another and points the same way, and down to 0.3 for one that does not."""
    likeness = [
        np.exp(-(max(float(np.linalg.norm(probe.tip_ras - other.tip_ras)) / _CLUSTER_MM - 1, 0) ** 2))
        * max(float(probe.direction @ other.direction), 0) ** 2
        for other in others
    ]
    return 0.3 + 0.7 * max(likeness, default=1.0)
