"""A quick first search: lines through pairs of thin, dark spots, scored by how many more they pass."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from thermal_ablation.iceball.detection.image import NeedleImage
from thermal_ablation.iceball.detection.odds import VOIDS, needle_odds, promise
from thermal_ablation.iceball.voxels import window

Line = tuple[np.ndarray, np.ndarray]

_ALONG_MM = np.arange(-75.0, 76, 3)
_BESIDE_MM = (3.3, 6.5)
_SHEET_REACH_MM = 4.0
_FAINT, _FULL = 0.22, 0.6
_MOST_POINTS = 5000
_MOST_PAIRS = 15_000
_PAIR_MM = (12.0, 28.0)
_SAME_LINE_MM, _PARALLEL = 2.5, 0.995
_SCREENED_LINES = 200
_FIRST_SCORE_WEIGHT = 3
_SPARE_LYING, _SPARE_CROSSING = 12, 14


def likely_lines(image: NeedleImage, probe_count: int) -> list[Line]:
    """A point on each of the most promising lines, and its direction.

    A needle that lies in the slices is a streak, and one that crosses them is a dot in each. Each kind is sought by
    itself, or the streaks of the anatomy would crowd out the dots.
    """
    narrow, wide = (_surroundings(image, beside_mm) for beside_mm in _BESIDE_MM)
    streaks = _without_sheets(image, _darkness(image, np.maximum(narrow[1], wide[1])))
    return [
        *_lines(image, streaks, (0, 0.8), _SPARE_LYING + 4 * probe_count),
        *_lines(image, _darkness(image, narrow[0]), (0.7, 1.1), _SPARE_CROSSING + 3 * probe_count),
    ]


def _surroundings(image: NeedleImage, beside_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most signal that encloses each voxel from two opposite sides, within its slice."""
    turns = np.arange(4) * np.pi / 4
    steps = np.rint(beside_mm * np.c_[np.cos(turns), np.sin(turns)] / image.grid.spacing_mm[1:]).astype(int)
    pad, (rows, columns) = steps.max(), image.grid.shape[1:]
    padded = np.pad(image.signal, ((0, 0), (pad, pad), (pad, pad)), "edge")
    least, most = np.full_like(image.signal, np.inf), np.zeros_like(image.signal)
    for step in steps:
        one, other = (
            padded[:, row : row + rows, column : column + columns] for row, column in (pad + step, pad - step)
        )
        # An edge, which is bright on one side only, must not count.
        enclosing = np.minimum((one + other) / 2, 1.25 * np.minimum(one, other))
        least, most = np.minimum(least, enclosing), np.maximum(most, enclosing)
    return least, most


def _darkness(image: NeedleImage, around: np.ndarray) -> np.ndarray:
    return (around - image.signal) / np.hypot(0.6 * image.noise, 0.5 * around)


def _without_sheets(image: NeedleImage, streaks: np.ndarray) -> np.ndarray:
    """Less what shows nearby in the slices both above and below."""
    step = max(round(5 / image.grid.spacing_mm[0]), 1)
    if len(streaks) <= 2 * step:
        return streaks
    near = ndimage.maximum_filter(streaks, (1, *window(image.grid, _SHEET_REACH_MM)[1:])).clip(0)
    near = np.pad(near, ((step, step), (0, 0), (0, 0)), "reflect")
    return streaks - np.minimum(near[: -2 * step], near[2 * step :])


def _lines(image: NeedleImage, darkness: np.ndarray, steepness: tuple[float, float], count: int) -> list[Line]:
    merit = image.body * (np.clip(darkness, -0.1, _FULL + 0.1 * darkness) - _FAINT)
    centers, directions = _through_pairs(image, merit, steepness)
    if not len(centers):
        return []
    scores = promise(image.sample(merit, image.indices_along(centers, directions, _ALONG_MM), order=0))
    kept = _best_distinct(centers, directions, scores, _SCREENED_LINES + count)
    centers, directions = centers[kept], directions[kept]
    # These lines may still lie a little beside their needles, so the first, more forgiving score keeps a say.
    exact = [promise(needle_odds(image, centers, directions, _ALONG_MM, void)) for void in VOIDS[::2]]
    scores = _FIRST_SCORE_WEIGHT * scores[kept] + np.max(exact, axis=0)
    return [(centers[index], directions[index]) for index in _best_distinct(centers, directions, scores, count)]


def _best_distinct(centers: np.ndarray, directions: np.ndarray, scores: np.ndarray, count: int) -> list[int]:
    left = np.argsort(-scores, stable=True)[: _MOST_PAIRS // 3]
    kept: list[int] = []
    while len(left) and len(kept) < count:
        kept.append(best := int(left[0]))
        across_mm = np.linalg.norm(np.cross(centers[left] - centers[best], directions[best]), axis=1)
        left = left[(across_mm > _SAME_LINE_MM) | (np.abs(directions[left] @ directions[best]) < _PARALLEL)]
    return kept


def _through_pairs(image: NeedleImage, merit: np.ndarray, steepness: tuple[float, float]) -> Line:
    """The centres and directions of the pairs of dark spots that have the most darkness between them."""
    peaks = (merit > 0.05) & (merit == ndimage.maximum_filter(merit, window(image.grid, 1.6)))
    indices = np.argwhere(peaks)[np.argsort(-merit[peaks], stable=True)[:_MOST_POINTS]]
    points = image.grid.to_ras(indices)
    pairs = KDTree(points).query_pairs(_PAIR_MM[1], output_type="ndarray")
    spans = points[pairs[:, 0]] - points[pairs[:, 1]]
    lengths_mm = np.linalg.norm(spans, axis=1)
    slopes = np.abs(spans @ image.normal) / lengths_mm
    kept = np.flatnonzero((lengths_mm >= _PAIR_MM[0]) & (slopes >= steepness[0]) & (slopes <= steepness[1]))
    one, other = indices[pairs[kept, 0]].T, indices[pairs[kept, 1]].T
    between = np.sum([merit[tuple((one * k + other * (6 - k) + 3) // 6)].clip(max=0.25) for k in range(1, 6)], axis=0)
    kept = kept[np.argsort(-between, stable=True)[:_MOST_PAIRS]]
    return points[pairs[kept]].mean(axis=1), spans[kept] / lengths_mm[kept, None]
