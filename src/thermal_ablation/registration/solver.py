"""One Gauss-Newton step for a deformation, under images, landmarks, smoothness and volume together."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from thermal_ablation.registration.basis import Basis
from thermal_ablation.registration.calculus import IDENTITY, determinant, inverse_transposed
from thermal_ablation.registration.lattice import Lattice
from thermal_ablation.registration.prior import Prior
from thermal_ablation.registration.separable import along_axes, transposed

_SOLVER_STEPS = 30
_LESION_VOLUME_SIGMA = 0.006
_LARGE_LOG_CHANGE = 0.5  # Beyond this, resistance to a change of volume rises steeply.


class Pins:
    """Landmarks in the fixed frame, and the displacement that each asks for."""

    def __init__(self, basis: Basis, points_mm: np.ndarray, wanted_mm: np.ndarray, sigma_mm: float) -> None:
        self._waves = basis.matrices(list(points_mm.T))
        self.wanted_mm = wanted_mm.T.astype(np.float32)
        self.weight = 1 / sigma_mm**2

    def displacements(self, coefficients: np.ndarray) -> np.ndarray:
        first, second, third = self._waves
        return np.einsum("cijp,cpi,cpj->cp", coefficients @ third.swapaxes(1, 2)[:, None], first, second)

    def pull(self, forces: np.ndarray) -> np.ndarray:
        first, second, third = self._waves
        return np.einsum("cp,cpi,cpj->cijp", forces * self.weight, first, second) @ third[:, None]


class Solver:
    """Holds the deformation at one level. Every term is summed over `cells`."""

    def __init__(self, basis: Basis, cells: Lattice, prior: Prior, pins: Pins, coefficients: np.ndarray) -> None:
        self._basis, self._prior, self._pins = basis, prior, pins
        self.coefficients = basis.resized(coefficients)
        stacks = zip(*(basis.matrices(cells.axes_mm, derivative) for derivative in (None, 0, 1, 2)), strict=True)
        self._to_cells = [np.array(stack) for stack in stacks]  # Gives the displacement, then its three slopes.
        self._from_cells = [matrix.copy() for matrix in transposed(self._to_cells)]
        self._cubes_per_cell = float((cells.mean_step_mm * 16 / basis.size_mm) ** basis.free_axes.sum())
        self._cubes = self._cubes_per_cell * cells.size
        self._on_cells = along_axes(self.coefficients, self._to_cells)

    @property
    def cell_displacements_mm(self) -> np.ndarray:
        return self._on_cells[0]

    def step(self, stiffness: np.ndarray, force: np.ndarray, lesion: np.ndarray, *, learn: bool) -> None:
        """`stiffness` (3, 3, ...) and `force` (3, ...) are the images' normal equations in the warped scan's axes."""
        jacobian = self._on_cells[1:] + IDENTITY
        volumes, inverse = determinant(jacobian), inverse_transposed(jacobian)
        stiffness = np.einsum("ji...,jl...->il...", inverse, np.einsum("jk...,kl...->jl...", stiffness, inverse))
        force = np.einsum("ji...,j...->i...", inverse, force)
        information = np.trace(stiffness) / float(self._basis.free_axes.sum())
        log_volumes = np.log(np.maximum(volumes, 0.01))
        sigma = np.where(lesion, _LESION_VOLUME_SIGMA, self._prior.volume_sigma).astype(np.float32)
        resistance = self._cubes_per_cell / sigma**2
        steepening = (log_volumes / _LARGE_LOG_CHANGE) ** 4
        pressure, resistance = resistance * log_volumes * (1 + steepening), resistance * (1 + 5 * steepening)
        variances, pins, shape = self._prior.variances(self._basis), self._pins, self.coefficients.shape

        def curvature(flat: np.ndarray) -> np.ndarray:
            waves = flat.reshape(shape)
            fields = along_axes(waves, self._to_cells)
            fields[0] = np.einsum("ij...,j...->i...", stiffness, fields[0])
            np.multiply(inverse, np.einsum("ij...,ij...->...", inverse, fields[1:]) * resistance, out=fields[1:])
            total = along_axes(fields, self._from_cells).sum(axis=0) + waves / variances
            return (total + pins.pull(pins.displacements(waves)) if pins.wanted_mm.size else total).ravel()

        descent = along_axes(np.concatenate([force[None], -inverse * pressure]), self._from_cells).sum(axis=0)
        descent += pins.pull(pins.wanted_mm - pins.displacements(self.coefficients)) - self.coefficients / variances
        flat, _ = cg(
            LinearOperator((descent.size,) * 2, curvature, dtype=np.float32),
            descent.ravel(),
            rtol=0.01,
            maxiter=_SOLVER_STEPS,
            M=self._preconditioner(variances, float(information.sum())),
        )
        log_volumes = np.log(np.maximum(self._advance(flat.reshape(shape), volumes), 0.01))
        if learn:
            energy = self._cubes_per_cell * float((log_volumes[~lesion] ** 2).sum())
            self._prior.learn(self._basis, self.coefficients, information, self._cubes, energy)

    def _preconditioner(self, variances: np.ndarray, information: float) -> LinearOperator:
        """The exact inverse for images that are equally informative everywhere, by Sherman and Morrison."""
        vectors = self._basis.wave_vectors
        compliance = 1 / (1 / variances + information / 2)
        resistance = compliance * self._cubes / self._prior.volume_sigma**2
        damping = resistance / (1 + resistance * self._basis.wave_numbers**2)

        def solve(flat: np.ndarray) -> np.ndarray:
            waves = flat.reshape(vectors.shape)
            return (compliance * (waves - vectors * (damping * (vectors * waves).sum(axis=0)))).ravel()

        return LinearOperator((vectors.size,) * 2, solve, dtype=np.float32)

    def _advance(self, change: np.ndarray, volumes: np.ndarray) -> np.ndarray:
        """Take as much of the step as leaves each cell at least half its volume. Returns the new volumes."""
        on_cells = along_axes(change, self._to_cells)
        least = np.minimum(volumes - np.abs(volumes) / 2, 0.5)
        for share in 0.6 ** np.arange(8, dtype=np.float32):
            reached = determinant(self._on_cells[1:] + share * on_cells[1:] + IDENTITY)
            if (reached >= least).all():
                self.coefficients += share * change
                self._on_cells += share * on_cells
                return reached
        return volumes
