"""A quick first search: lines through pairs of thin, dark spots, scored by how many more they pass."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from thermal_ablation.iceball.detection.image import NeedleImage
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.voxels import window

_WIDEST_RADIUS_MM = 4.5
_FAINT, _FULL = 0.15, 0.55
_MOST_POINTS = 2500
_MOST_PAIRS = 40_000
_PAIR_MM = (8.0, 40.0)
_SAME_LINE_MM = 3.5


def likely_lines(image: NeedleImage, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """A point on each of the most promising lines, and its direction."""
    merit = _merit(image)
    peaks = (merit > 0.05) & (merit == ndimage.maximum_filter(merit, window(image.grid, 1.6)))
    points = image.grid.to_ras(np.argwhere(peaks)[np.argsort(-merit[peaks], stable=True)[:_MOST_POINTS]])
    pairs = KDTree(points).query_pairs(_PAIR_MM[1], output_type="ndarray")
    pairs = pairs[np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1) >= _PAIR_MM[0]]
    pairs = pairs[np.argsort(pairs.sum(axis=1), stable=True)[:_MOST_PAIRS]]
    if not len(pairs):
        return []
    centers, directions = points[pairs].mean(axis=1), points[pairs[:, 0]] - points[pairs[:, 1]]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    indices = image.indices_along(centers, directions, np.arange(-45.0, 46, 2.5))
    scores = best_stretch(image.sample(ndimage.maximum_filter(merit, (1, 2, 2)), indices, order=0))
    lines: list[tuple[np.ndarray, np.ndarray]] = []
    while len(lines) < count and scores.max() > 0:
        center, direction = centers[scores.argmax()], directions[scores.argmax()]
        lines.append((center, direction))
        across_mm = Probe(center, center + 10 * direction).along_and_across_mm(centers)[1]
        scores[(across_mm < _SAME_LINE_MM) & (np.abs(directions @ direction) > 0.985)] = 0
    return lines


def best_stretch(profiles: np.ndarray) -> np.ndarray:
    """The largest sum of consecutive values in each row."""
    totals = profiles.cumsum(axis=1)
    return (totals - np.minimum.accumulate(totals, axis=1)).max(axis=1)


def _merit(image: NeedleImage) -> np.ndarray:
    """Positive in a void that tissue encloses like a tube, negative in plain tissue, and 0 where all is dark."""
    signal, noise = image.signal, image.noise
    slices, rows, columns = np.maximum(window(image.grid, _WIDEST_RADIUS_MM), 3)
    in_slice = ndimage.grey_closing(signal, (1, rows, columns))
    # A needle that lies in the slices is enclosed from above and below. One that crosses them is a dot in each.
    lying = np.minimum(in_slice, ndimage.grey_closing(signal, (slices, 1, 1))) if len(signal) > 2 else in_slice
    diagonal = np.eye(min(rows, columns) * 3 // 4 | 1, dtype=bool)[None]
    lines = np.ones((1, rows, 1)), np.ones((1, 1, columns)), diagonal, diagonal[:, ::-1]
    around = np.maximum(lying, np.min([ndimage.grey_closing(signal, footprint=line) for line in lines], axis=0))
    darkness = np.maximum(around - signal - 0.5 * noise, 0) / (around + 1e-3 * noise)
    trust = image.body * in_slice**2 / (in_slice**2 + (3 * noise) ** 2)
    return trust * (np.minimum(darkness, _FULL + 0.1 * darkness) - _FAINT)
