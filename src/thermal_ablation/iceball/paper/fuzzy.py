"""Slice normalisation and two-class fuzzy c-means (Eqs. 2 and 3, with q = 2)."""

import numpy as np

_FIRST_CENTROIDS = (0.33, 0.67)
_TOLERANCE = 1e-5
_MOST_ITERATIONS = 200
_LEVELS = 4096


def normalize_slices(image: np.ndarray, slice_axis: int = 0) -> np.ndarray:
    """Each slice stretched to 0..1. A flat slice becomes 0."""
    within = tuple(axis for axis in range(3) if axis != slice_axis)
    shifted = image.astype(np.float32) - image.min(axis=within, keepdims=True)
    ranges = shifted.max(axis=within, keepdims=True)
    return shifted / np.where(ranges > 0, ranges, 1)


def ice_membership(values: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Eq. 2, rearranged so that a value on a centroid does not divide by zero."""
    to_ice, to_tissue = (values - centroids[0]) ** 2, (values - centroids[1]) ** 2
    return (to_tissue + 1e-20) / (to_ice + to_tissue + 2e-20)


def fuzzy_centroids(values: np.ndarray, counts: np.ndarray | float = 1.0) -> np.ndarray:
    """The centroids of ice and of tissue."""
    centroids = np.array(_FIRST_CENTROIDS)
    for _ in range(_MOST_ITERATIONS):
        membership = ice_membership(values, centroids)
        weights = [counts * share**2 + 1e-30 for share in (membership, 1 - membership)]
        previous, centroids = centroids, np.array([np.average(values, weights=weight) for weight in weights])
        if np.abs(centroids - previous).max() < _TOLERANCE:
            break
    return centroids


def histogram_centroids(normalized: np.ndarray) -> np.ndarray:
    """`fuzzy_centroids` of a whole image, from its histogram."""
    counts = np.bincount((normalized.ravel() * _LEVELS + 0.5).astype(np.intp))
    return fuzzy_centroids(np.arange(len(counts)) / _LEVELS, counts)
