"""Thinning and growing the modelled shape (Eq. 4), and the prior made from it (Eq. 5). Distances are in mm."""

import heapq

import numpy as np
from scipy import ndimage

ALPHA = 0.3
REACH_MM = 20.0
THINNED_SHARE = 0.3


def adapt_shape(shape: np.ndarray, membership: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Give up the 30% of `shape` that is least like ice, then grow back to the same volume through what is most."""
    count = int(THINNED_SHARE * shape.sum())
    depth_mm = np.maximum(ndimage.distance_transform_edt(shape, spacing_mm), 1e-6)
    thinning_speed = (1 - ALPHA) * membership + ALPHA * np.exp(-1 / depth_mm)
    thinned = ~_advance(~shape, thinning_speed, count)
    distance_mm = ndimage.distance_transform_edt(~thinned, spacing_mm)
    growing_speed = (1 - ALPHA) * membership + ALPHA * np.exp(-distance_mm / 10)
    return _advance(thinned, -growing_speed, count)


def shape_prior(shape: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The probability of ice, kept below 1 so that the background's has a logarithm."""
    depth_mm = ndimage.distance_transform_edt(shape, spacing_mm)
    distance_mm = ndimage.distance_transform_edt(~shape, spacing_mm)
    return np.clip(0.5 + 0.5 * (depth_mm / depth_mm.max()) ** 2 - 0.5 * (distance_mm / REACH_MM) ** 2, 0.001, 0.999)


def _advance(region: np.ndarray, cost: np.ndarray, count: int) -> np.ndarray:
    """Add `count` voxels to `region`, always the cheapest one that shares a face with it."""
    front = np.pad(ndimage.binary_dilation(region) & ~region, 1)
    seen = (np.pad(region, 1, constant_values=True) | front).ravel()
    grown, costs = np.pad(region, 1), np.pad(cost, 1).ravel()
    rows, columns = grown.shape[1:]
    steps = (1, -1, columns, -columns, rows * columns, -rows * columns)
    queue = list(zip(costs[front.ravel()].tolist(), np.flatnonzero(front).tolist(), strict=True))
    heapq.heapify(queue)
    for _ in range(count):
        if not queue:
            break
        voxel = heapq.heappop(queue)[1]
        grown.flat[voxel] = True
        for neighbour in (voxel + step for step in steps):
            if not seen[neighbour]:
                seen[neighbour] = True
                heapq.heappush(queue, (float(costs[neighbour]), neighbour))
    return grown[1:-1, 1:-1, 1:-1]
