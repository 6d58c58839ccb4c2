"""Two-dimensional TM scattering by Richmond's method of moments, iterated with FFTs."""

import numpy as np
from scipy import fft, special
from scipy.constants import speed_of_light
from scipy.interpolate import CubicSpline
from scipy.sparse.linalg import LinearOperator, bicgstab
from scipy.spatial.distance import cdist

from thermal_ablation.errors import InputError

_WIRE_RADIUS_MM = 1.0
_SINGLE_PRECISION_STEP = 1e-4
_CACHE_BYTES = 2**21


class Solver:
    """Solves u = incident + G (contrast u) on the true cells of `body`, for unit line sources.

    `medium` is the background's relative permittivity at each frequency. Positions are in mm from the first cell.
    """

    def __init__(self, body: np.ndarray, cell_mm: float, frequencies_hz: np.ndarray, medium: np.ndarray) -> None:
        self.body, self.cell_mm, self.frequencies_hz, self.medium = body, cell_mm, frequencies_hz, medium
        self.points_mm = np.argwhere(body) * cell_mm
        self.wavenumber = 2e-3 * np.pi * frequencies_hz / speed_of_light * np.sqrt(medium + 0j)
        ka = self.wavenumber * cell_mm / np.sqrt(np.pi)
        self.cell_weight = 2 * np.pi * ka * special.jv(1, ka)
        self._cells = np.flatnonzero(body)
        self._reach_mm = 0.0
        lags = [np.abs(fft.fftfreq(size := fft.next_fast_len(max(2 * side - 2, 2)), 1 / size)) for side in body.shape]
        radii, where = np.unique(np.hypot(lags[0][:, None], lags[1]) * cell_mm, return_inverse=True)
        coupling = self.cell_weight[:, None] * self._green(radii[1:]).T
        own_cell = -0.5j * np.pi * ka * special.hankel2(1, ka) - 1
        self._spectrum = fft.fft2(np.column_stack([own_cell, coupling])[:, where])

    def with_medium(self, medium: np.ndarray) -> "Solver":
        return Solver(self.body, self.cell_mm, self.frequencies_hz, medium)

    def direct(self, receivers_mm: np.ndarray, antennas_mm: np.ndarray) -> np.ndarray:
        """The antennas' fields at the receivers, with no body there."""
        return np.moveaxis(self._green(np.maximum(cdist(receivers_mm, antennas_mm), _WIRE_RADIUS_MM)), -1, 0)

    def incident(self, antennas_mm: np.ndarray) -> np.ndarray:
        """Each antenna's field in each cell."""
        distances = cdist(antennas_mm, self.points_mm)
        # A spline over log distance is good to 1e-9, and many times as fast as the Hankel function.
        if distances.max() > self._reach_mm:
            self._reach_mm = 1.2 * distances.max()
            count = 500 + int(40 * self._reach_mm * np.abs(self.wavenumber).max())
            knots = np.linspace(np.log(self.cell_mm / 4), np.log(self._reach_mm), count)
            self._spline = CubicSpline(knots, self._green(np.exp(knots)))
        values = self._spline(np.log(np.maximum(distances, self.cell_mm / 4)))
        return np.ascontiguousarray(np.moveaxis(values, -1, 0))

    def radiate(self, currents: np.ndarray) -> np.ndarray:
        """G times `currents`, at every frequency."""
        return np.array([self._convolve(*pair) for pair in zip(self._spectrum, currents, strict=True)])

    def solve(
        self, contrast: np.ndarray, sources: np.ndarray, start: np.ndarray | None = None, tolerance: float = 1e-4
    ) -> tuple[np.ndarray, np.ndarray]:
        """The fields in the cells, and the residual that they leave: under `tolerance` times the sources."""
        fields = (sources if start is None else start).astype(complex)
        residuals = np.empty_like(fields)
        for spectrum, chi, source, field, residual in zip(
            self._spectrum, contrast, sources, fields, residuals, strict=True
        ):
            goal = tolerance * np.linalg.norm(source)
            for _ in range(10):
                residual[:] = source - field + self._convolve(spectrum, chi * field)
                size = np.linalg.norm(residual)
                if size <= goal:
                    break
                step = max(0.9 * goal / size, _SINGLE_PRECISION_STEP)
                field += size * self._iterate(spectrum, chi, residual / size, step)
            else:
                raise InputError(
                    "The field solver did not converge. Use a coupling medium nearer to tissue, or lower frequencies."
                )
        return fields, residuals

    def _green(self, distances_mm: np.ndarray) -> np.ndarray:
        return -0.25j * special.hankel2(0, distances_mm[..., None] * self.wavenumber)

    def _convolve(self, spectrum: np.ndarray, currents: np.ndarray) -> np.ndarray:
        """A few sources at a time, so that their FFTs stay in the processor's cache."""
        count = max(_CACHE_BYTES // spectrum.nbytes, 1)
        groups = np.split(currents, range(count, len(currents), count))
        return np.concatenate([self._convolve_together(spectrum, group) for group in groups])

    def _convolve_together(self, spectrum: np.ndarray, currents: np.ndarray) -> np.ndarray:
        rows, columns = self.body.shape
        image = np.zeros((len(currents), rows * columns), currents.dtype)
        image[:, self._cells] = currents
        # One axis at a time skips the rows that are only padding.
        waves = fft.fft(fft.fft(image.reshape(-1, rows, columns), spectrum.shape[0], axis=1), spectrum.shape[1])
        waves *= spectrum
        waves = fft.ifft(fft.ifft(waves, overwrite_x=True)[:, :, :columns], axis=1, overwrite_x=True)
        return waves[:, :rows].reshape(len(currents), -1).take(self._cells, axis=1)

    def _iterate(self, spectrum: np.ndarray, chi: np.ndarray, residual: np.ndarray, reduction: float) -> np.ndarray:
        """A correction in single precision, which is twice as fast; `solve` checks it in double."""
        spectrum, chi = spectrum.astype(np.complex64), chi.astype(np.complex64)

        def apply(fields: np.ndarray) -> np.ndarray:
            return fields - self._convolve(spectrum, chi * fields.reshape(residual.shape)).ravel()

        system = LinearOperator((residual.size,) * 2, apply, dtype=np.complex64)
        correction, _ = bicgstab(system, residual.astype(np.complex64).ravel(), rtol=reduction, maxiter=200)
        return np.asarray(correction).reshape(residual.shape)
