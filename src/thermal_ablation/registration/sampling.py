"""Trilinear interpolation, the inner loop of registration."""

import numpy as np

_CHUNK = 16384  # Keeps every temporary in the processor's cache.


class Sampler:
    """Values of one array at fractional indices; NaN beside a NaN and, unless `extend`, outside the array.

    Each voxel is stored with three neighbours, so that a sample takes two reads instead of eight.
    """

    def __init__(self, array: np.ndarray, *, extend: bool = False) -> None:
        self._last = np.array(array.shape, np.float32)[:, None] - 1
        # A thin slab cannot spare the outer halves of its first and last slices.
        self._reach = np.float32(np.inf) if extend else np.where(self._last < 8, 0.501, 0.01).astype(np.float32)
        padded = np.pad(array.astype(np.float32, copy=False), (0, 1), mode="edge")
        corners = [padded[:, :-1, :-1], padded[:, :-1, 1:], padded[:, 1:, :-1], padded[:, 1:, 1:]]
        self._quads = np.stack(corners, axis=-1).reshape(-1, 4)
        self._row, self._plane = array.shape[2], array.shape[1] * array.shape[2]

    def __call__(self, indices: np.ndarray) -> np.ndarray:
        """`indices` has shape (3, ...)."""
        flat = indices.reshape(3, -1).astype(np.float32, copy=False)
        values = np.empty(flat.shape[1], np.float32)
        for start in range(0, len(values), _CHUNK):
            values[start : start + _CHUNK] = self._chunk(flat[:, start : start + _CHUNK])
        return values.reshape(indices.shape[1:])

    def _chunk(self, indices: np.ndarray) -> np.ndarray:
        inside = np.minimum(np.maximum(indices, 0), self._last)
        whole = np.floor(inside)
        across, down, right = inside - whole
        plane, row, column = whole.astype(np.int32)
        address = (plane * self._plane + row * self._row + column).astype(np.intp)
        near = self._quads.take(address, axis=0, mode="clip").T
        far = self._quads[self._plane :].take(address, axis=0, mode="clip").T
        a, b, c, d = (low + across * (high - low) for low, high in zip(near, far, strict=True))
        top, bottom = a + right * (b - a), c + right * (d - c)
        values = top + down * (bottom - top)
        values[(np.abs(indices - inside) > self._reach).any(axis=0)] = np.nan
        return values
