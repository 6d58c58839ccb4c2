"""A mask as a smooth field that is positive inside. Its sign at every voxel centre is the mask's."""

import itertools

import numpy as np
from scipy import ndimage

# A Gaussian "twiced" to have no second moment: it removes voxel steps without shrinking curved surfaces.
_GAUSSIAN = np.exp(-0.5 * (np.arange(-4, 5) / 1.2) ** 2)
_GAUSSIAN /= _GAUSSIAN.sum()
_KERNEL = 2 * _GAUSSIAN - np.convolve(_GAUSSIAN, _GAUSSIAN, "same")
_KERNEL /= _KERNEL.sum()

_GRAZING = 0.01
PAD_VOXELS = 3


def smooth_keeping_sign(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Where smoothing would erase a thin feature, the value is mirrored, which restores the feature's width."""
    field = values.astype(np.float32)
    for axis in np.flatnonzero(np.array(field.shape) > 1):
        ndimage.correlate1d(field, _KERNEL, axis=axis, output=field, mode="nearest")
    erased = np.flatnonzero(((field > 0) != inside) | (field == 0))
    sizes = np.maximum(np.abs(field.flat[erased]), _GRAZING)
    sizes[_are_lone_bumps(erased, inside)] = _GRAZING
    field.flat[erased] = np.where(inside.flat[erased], sizes, -sizes)
    return field


def _are_lone_bumps(flat_indices: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """One voxel on a flat face is no feature: a round surface only just reaches its centre."""
    steps = np.array(list(itertools.product(*[(-1, 0, 1) if size > 1 else (0,) for size in inside.shape])))
    offsets = steps @ np.cumprod([1, *inside.shape[:0:-1]])[::-1]
    around = np.ravel(inside).take(flat_indices[:, None] + offsets, mode="clip")
    on_faces = around[:, np.abs(steps).sum(axis=1) == 1].sum(axis=1)
    return inside.flat[flat_indices] & (on_faces == 1) & (around.sum(axis=1) > len(steps) // 3)


def even_field(mask: np.ndarray) -> np.ndarray:
    """For voxels that are about as thick as they are wide."""
    return smooth_keeping_sign(mask - np.float32(0.5), mask)
