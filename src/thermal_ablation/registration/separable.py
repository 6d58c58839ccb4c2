"""Smoothing, resizing and series sums, each as one small matrix for each axis. BLAS makes these very fast."""

from collections.abc import Sequence

import numpy as np

Matrices = Sequence[np.ndarray]


def along_axes(array: np.ndarray, matrices: Matrices) -> np.ndarray:
    """Apply an (out, in) matrix along each of the last three axes. Leading axes of either broadcast."""
    first, second, third = matrices

    def along_first(values: np.ndarray) -> np.ndarray:
        flat = first @ values.reshape(*values.shape[:-2], -1)
        return flat.reshape(*flat.shape[:-1], *values.shape[-2:])

    def along_second(values: np.ndarray) -> np.ndarray:
        return second[..., None, :, :] @ values

    def along_third(values: np.ndarray) -> np.ndarray:
        flat = values.reshape(*values.shape[:-3], -1, values.shape[-1]) @ third.swapaxes(-1, -2)
        return flat.reshape(*flat.shape[:-2], *values.shape[-3:-1], -1)

    # The middle axis is many small products, so it goes where the array is neither largest nor last.
    if first.shape[-2] < first.shape[-1]:
        return along_third(along_second(along_first(array)))
    return along_first(along_second(along_third(array)))


def transposed(matrices: Matrices) -> list[np.ndarray]:
    return [matrix.swapaxes(-1, -2) for matrix in matrices]


def blurring(targets: np.ndarray, sources: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian means of values at `sources`, around each of `targets`."""
    exponent = ((targets[:, None] - sources) / max(sigma, 1e-6)) ** 2 / 2
    exponent -= exponent.min(axis=1, keepdims=True)
    weights = np.where(exponent < 8, np.exp(-np.minimum(exponent, 8)), 0)  # Denormal numbers would be slow.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def interpolating(targets: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Linear interpolation from `sources` to `targets`, constant beyond the ends."""
    return np.array([np.interp(targets, sources, unit) for unit in np.eye(len(sources))], np.float32).T.copy()
