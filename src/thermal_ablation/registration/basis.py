"""Displacements as sums of sines and cosines over a box around the fixed scan.

Component i is a sine along axis i and a cosine along the others. Its divergence is then a pure cosine series,
so that smoothness and change of volume both act on each wave alone.
"""

import numpy as np

from thermal_ablation.registration.lattice import Lattice

_PADDING = 0.15  # Of the scan's size on each side, so that the box's faces do not restrain the tissue.


class Basis:
    """Coefficients have shape (3, *self.shape)."""

    def __init__(self, block: Lattice, shortest_wave_mm: float, least_shape: tuple[int, ...] = (1, 1, 1)) -> None:
        self.free_axes = block.free_axes
        self.length_mm = block.extent_mm + 2 * _PADDING * block.size_mm
        self._start_mm = block.center_mm - self.length_mm / 2
        self.scan_share = float(np.prod((block.extent_mm / self.length_mm)[self.free_axes]))
        counts = np.where(self.free_axes, np.ceil(2 * self.length_mm / shortest_wave_mm) + 1, 1)
        self.shape = tuple(np.maximum(counts, least_shape).astype(int).tolist())
        self.size_mm = block.size_mm
        self._rates = [np.pi * np.arange(count) / mm for count, mm in zip(self.shape, self.length_mm, strict=True)]
        self.wave_vectors = np.array(np.meshgrid(*self._rates, indexing="ij"), np.float32)
        self.wave_numbers = np.linalg.norm(self.wave_vectors, axis=0)

    def matrices(self, axes_mm: list[np.ndarray], derivative: int | None = None) -> list[np.ndarray]:
        """For each axis, (component, position, wave): the waves, or their slopes along the axis `derivative`."""
        found = []
        for axis, rates in enumerate(self._rates):
            angles = np.outer(axes_mm[axis] - self._start_mm[axis], rates)
            sine, cosine = np.sqrt(2) * np.sin(angles), np.sqrt(2) * np.cos(angles)
            if axis == derivative:
                sine, cosine = rates * cosine, -rates * sine
            else:
                cosine[:, 0] = 1
                sine[:, 0] = self.free_axes[axis]  # A constant in place of the empty sine lets the box's faces move.
            found.append(np.array([sine if part == axis else cosine for part in range(3)], np.float32))
        return found

    def resized(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients of a basis with fewer waves, in this one."""
        return np.pad(
            coefficients, [(0, 0), *((0, extra) for extra in np.subtract(self.shape, coefficients.shape[1:]))]
        )
