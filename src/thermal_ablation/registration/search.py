"""Starts for rigid alignment, when the headers do not bring the scans near each other."""

import itertools

import numpy as np
from scipy import fft

from thermal_ablation.registration.calculus import slopes
from thermal_ablation.registration.lattice import Lattice, apply_affine, frame_to_ras, shift_by, turn_about
from thermal_ablation.registration.pyramid import blur_mm
from thermal_ablation.registration.sampling import Sampler
from thermal_ablation.registration.scan import Scan

_TURN_STEP = np.radians(22)
_MOST_POINTS = 60_000


def wide_turns(free_axes: np.ndarray) -> list[np.ndarray]:
    """Rotation vectors up to 44 degrees; for a single slice, only those in its plane."""
    steps = [*itertools.product((-1, 0, 1), repeat=3), *(2 * np.eye(3)), *(-2 * np.eye(3))]
    allowed = np.ones(3, bool) if free_axes.all() else ~free_axes
    return [_TURN_STEP * np.array(step) for step in steps if np.any(step) and not np.any(np.array(step)[~allowed])]


class ShiftSearch:
    """Tries every shift at once, by correlating the directions of edges. These do not depend on the contrast."""

    def __init__(self, fixed: Scan, moving: Scan, start: np.ndarray, step_mm: float) -> None:
        self._frame, self._start, self._block = frame_to_ras(fixed.grid), start, fixed.lattice
        corners_mm = apply_affine(np.linalg.inv(start @ self._frame), moving.grid.corners_ras)
        free = self._block.free_axes
        extent_mm = np.ptp(corners_mm, axis=0) * free
        step_mm = max(step_mm, (np.prod(extent_mm[free]) / _MOST_POINTS) ** (1 / free.sum()))
        self._window = self._block.coarser(step_mm)
        steps_mm = self._window.step_mm
        shape = np.ceil(extent_mm / steps_mm).astype(int) + 1
        self._field = Lattice(tuple(shape.tolist()), steps_mm, corners_mm.min(axis=0) * free)
        self._shape = [fft.next_fast_len(size, real=True) for size in shape + self._window.shape - 1]
        self._fixed = _Blurred(fixed, step_mm)
        self._moving_edges = self._edges(_Blurred(moving, step_mm).on(self._field, start @ self._frame))

    def best(self, turn: np.ndarray) -> tuple[float, np.ndarray]:
        """The score and the RAS matrix, from fixed to moving, of the best shift after this turn."""
        turned = turn_about(self._block.center_mm, turn)
        edges = self._edges(self._fixed.on(self._window, self._frame @ np.linalg.inv(turned)))
        scores = fft.irfftn((self._moving_edges * edges.conj()).sum(axis=0), self._shape)
        lag = np.array(np.unravel_index(scores.argmax(), scores.shape))
        lag = np.where(lag >= self._field.shape, lag - self._shape, lag)
        shift_mm = self._field.start_mm + lag * self._window.step_mm - self._window.start_mm
        return float(scores.max()), self._start @ self._frame @ shift_by(shift_mm) @ turned @ np.linalg.inv(self._frame)

    def _edges(self, image: np.ndarray) -> np.ndarray:
        """Spectra of the traceless tensor of the unit gradient, which is the same for an edge of either sign."""
        gradient = np.nan_to_num(slopes(image, self._window.step_mm))
        strength = (gradient**2).sum(axis=0)
        scale = strength + 0.3 * strength.mean() + 1e-12
        free = np.flatnonzero(self._window.free_axes)
        parts = [gradient[axis] ** 2 - strength / len(free) for axis in free]
        parts += [2**0.5 * gradient[i] * gradient[j] for i, j in itertools.combinations(free, 2)]
        return fft.rfftn(np.array(parts) / scale, self._shape, axes=(1, 2, 3))


class _Blurred:
    def __init__(self, scan: Scan, step_mm: float) -> None:
        lattice = scan.lattice.coarser(step_mm / 1.5)
        self._sampler = Sampler(scan.reduced(lattice, blur_mm(scan, step_mm)))
        self._ras_to_index = lattice.grid(scan.grid).inverse

    def on(self, lattice: Lattice, frame_to_scan_ras: np.ndarray) -> np.ndarray:
        indices = apply_affine(self._ras_to_index @ frame_to_scan_ras, np.moveaxis(lattice.points_mm(), 0, -1))
        return self._sampler(np.moveaxis(indices, -1, 0))
