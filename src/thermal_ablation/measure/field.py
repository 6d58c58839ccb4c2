"""A mask as a smooth field that is positive inside. Its sign at every voxel centre is the mask's."""

import numpy as np
from scipy import ndimage

# A Gaussian "twiced" to have no second moment: it removes voxel steps without shrinking curved surfaces.
_GAUSSIAN = np.exp(-0.5 * (np.arange(-4, 5) / 1.2) ** 2)
_GAUSSIAN /= _GAUSSIAN.sum()
_KERNEL = 2 * _GAUSSIAN - np.convolve(_GAUSSIAN, _GAUSSIAN, "same")
_KERNEL /= _KERNEL.sum()

PAD_VOXELS = 3


def smooth_keeping_sign(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Where smoothing would erase a thin feature, the value is mirrored, which restores the feature's width."""
    field = values.astype(np.float32)
    for axis in np.flatnonzero(np.array(field.shape) > 1):
        ndimage.correlate1d(field, _KERNEL, axis=axis, output=field, mode="nearest")
    np.maximum(np.abs(field, out=field), 1e-4, out=field)
    return np.negative(field, out=field, where=~inside)


def even_field(mask: np.ndarray) -> np.ndarray:
    """For voxels that are about as thick as they are wide."""
    return smooth_keeping_sign(mask - np.float32(0.5), mask)
