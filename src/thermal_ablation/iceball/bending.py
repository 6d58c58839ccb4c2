"""What is left after the rigid movement: organs slide a few millimetres against each other from breath to breath.

Without this, dark tissue that slides over what was bright looks like new ice. The estimate is Lucas and Kanade's, in
windows wide enough to reach across the ice.
"""

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.voxels import window

_WINDOW_MM = 11.0
_STEPS = 4
_DAMPING = 0.1
_LARGEST_STEP_MM = 2.0
_NEGLIGIBLE_MM = 0.5


def bend_onto(scan: Volume, unfrozen: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """`unfrozen` bent to fit the scan, and how far each voxel moved in mm. That is None if nothing needed to."""
    steps = np.maximum((2.2 / scan.grid.spacing_mm).astype(int), 1)
    coarse = tuple(slice(None, None, step) for step in steps)
    grid = scan.grid.crop(coarse)
    seen, expected = (ndimage.uniform_filter(image, window(scan.grid, 1.5))[coarse] for image in (scan.array, unfrozen))
    axes = np.flatnonzero(np.array(grid.shape) > 1)
    spacing_mm = grid.spacing_mm.astype(np.float32)
    # Thick regions of lost signal are ice or gas, and say nothing about movement. Thin ones are displaced edges.
    frozen = ndimage.minimum_filter(seen < 0.5 * expected, np.minimum(window(grid, 2.5), 3))
    usable = ~ndimage.maximum_filter(frozen, np.maximum(window(grid, 7), 3))
    shift_mm, bent = np.zeros((3, *grid.shape), np.float32), expected
    for step in range(_STEPS):
        residual = seen - bent
        trust = usable / (1 + (residual / (0.3 * seen.mean() + 1e-20)) ** 2)
        slopes = [np.gradient(bent, axis=axis) / spacing_mm[axis] for axis in axes]
        floor = _DAMPING * np.mean([np.mean(trust * slope**2) for slope in slopes]) + 1e-20
        for axis, slope in zip(axes, slopes, strict=True):
            pull, stiffness = (_pooled(trust * slope * each, window(grid, _WINDOW_MM)) for each in (residual, slope))
            change_mm = np.clip(pull / (stiffness + floor), -_LARGEST_STEP_MM, _LARGEST_STEP_MM)
            shift_mm[axis] += change_mm
            residual -= slope * change_mm
        if not step and np.percentile(np.abs(shift_mm).max(axis=0), 90) < _NEGLIGIBLE_MM:
            return unfrozen, None
        bent = _sampled(expected, shift_mm / spacing_mm[:, None, None, None])
    fine_mm = shift_mm[
        np.ix_(range(3), *(np.arange(size) // step for size, step in zip(scan.grid.shape, steps, strict=True)))
    ]
    return _sampled(unfrozen, fine_mm / scan.grid.spacing_mm[:, None, None, None]), np.linalg.norm(fine_mm, axis=0)


def _pooled(values: np.ndarray, size: np.ndarray) -> np.ndarray:
    return ndimage.uniform_filter(ndimage.uniform_filter(values, size), size)


def _sampled(image: np.ndarray, shift_voxels: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(image, np.indices(image.shape) + shift_voxels, order=1, mode="nearest")
