"""The default deformation: landmarks first, then images, from coarse to fine."""

import itertools

import numpy as np
from scipy import ndimage

from thermal_ablation.progress import Progress, no_progress
from thermal_ablation.registration.basis import Basis
from thermal_ablation.registration.landmarks import Landmarks
from thermal_ablation.registration.lattice import apply_affine
from thermal_ablation.registration.matching import Match, match
from thermal_ablation.registration.prior import Prior
from thermal_ablation.registration.pyramid import Level, level_steps_mm
from thermal_ablation.registration.scan import Scan
from thermal_ablation.registration.separable import along_axes
from thermal_ablation.registration.solver import Pins, Solver
from thermal_ablation.registration.warp import Warp

_WAVE_CELLS = 3.0
_FIELD_POINTS_PER_WAVE = 4.5
_SETTLED_VOXELS = 0.025
_LANDMARK_STEPS = 8
_LARGE_VOXELS = 300_000
_INDEPENDENT_SHARE = 0.55  # Of neighbouring residuals along one axis, after blurring.
_SIGNAL_SHARE = 0.7  # Of the squared gradient. The rest is noise, which would shorten every step.


def deform(
    fixed: Scan,
    moving: Scan,
    rigid: np.ndarray,
    landmarks: Landmarks,
    *,
    quick: bool = False,
    progress: Progress = no_progress,
) -> Warp:
    """`quick` leaves out the finest level of a large scan."""
    steps_mm = level_steps_mm(fixed.lattice)
    if quick and fixed.lattice.size > _LARGE_VOXELS:
        steps_mm = steps_mm[:-1] or steps_mm
    prior, coefficients = Prior(fixed.is_flat), np.zeros((3, 1, 1, 1), np.float32)
    cells, change = None, np.zeros(0)
    for number, step_mm in enumerate(steps_mm):
        level = Level(fixed, moving, step_mm)
        shortest_wave_mm = _WAVE_CELLS * level.cells.mean_step_mm
        basis = Basis(fixed.lattice, shortest_wave_mm, coefficients.shape[1:])
        solver = Solver(basis, level.cells, prior, _pins(basis, level, fixed, rigid, landmarks), coefficients)
        if cells is None:
            change = np.zeros(level.cells.shape, np.float32)
            for _ in range(_LANDMARK_STEPS if len(landmarks) else 0):
                nothing = np.zeros((3, 3, *change.shape), np.float32)
                solver.step(nothing, nothing[0], change > 1, learn=False)
        else:
            change = along_axes(change, cells.interpolating_to(level.cells))
        cells, to_voxels = level.cells, basis.matrices(level.lattice.axes_mm)
        iterations = 7 if level.lattice.size > _LARGE_VOXELS else 18
        for iteration in range(iterations):
            progress(((number + iteration / iterations) / len(steps_mm)) ** 3, "Deformable alignment")
            points_mm = along_axes(solver.coefficients, to_voxels)
            points_mm += level.points_mm
            found = match(level, level.moving_at(rigid, points_mm), change)
            change = found.change
            lesion = drawn_lesion(level, fixed, moving, _moved_cells_ras(level, rigid, solver))
            if number >= len(steps_mm) - 2:
                lesion |= change > 1
            # An edge that only one contrast shows is no random noise, and does not average out.
            belief = found.likeness**2 if fixed.is_edges else 1.0
            before_mm = solver.cell_displacements_mm.copy()
            solver.step(*_normal_equations(level, found, belief), lesion, learn=number > 0)
            moved_mm = np.linalg.norm(solver.cell_displacements_mm - before_mm, axis=0)
            if iteration >= 3 and (moved_mm * found.telling).sum() <= _SETTLED_VOXELS * step_mm * found.telling.sum():
                break
        coefficients = solver.coefficients
    field = fixed.lattice.coarser(shortest_wave_mm / _FIELD_POINTS_PER_WAVE)
    return Warp.of(rigid, field.grid(fixed.grid), along_axes(coefficients, basis.matrices(field.axes_mm)))


def _pins(basis: Basis, level: Level, fixed: Scan, rigid: np.ndarray, landmarks: Landmarks) -> Pins:
    points_mm = apply_affine(np.linalg.inv(level.frame_to_ras), landmarks.fixed_ras)
    targets_mm = apply_affine(np.linalg.inv(rigid @ level.frame_to_ras), landmarks.moving_ras)
    return Pins(basis, points_mm, targets_mm - points_mm, sigma_mm=fixed.lattice.mean_step_mm / 2)


def _moved_cells_ras(level: Level, rigid: np.ndarray, solver: Solver) -> np.ndarray:
    points_mm = level.cells.points_mm() + solver.cell_displacements_mm
    return apply_affine(rigid @ level.frame_to_ras, np.moveaxis(points_mm, 0, -1))


def drawn_lesion(level: Level, fixed: Scan, moving: Scan, moved_cells_ras: np.ndarray) -> np.ndarray:
    """The cells that hold part of a lesion drawn on either scan."""
    found = moving.lesion_at(moved_cells_ras)
    if fixed.lesion is not None:
        found |= fixed.lesion_at(level.cells.grid(fixed.grid).points_ras())
    return ndimage.binary_dilation(found) if found.any() else found


def _normal_equations(level: Level, found: Match, belief: float) -> tuple[np.ndarray, np.ndarray]:
    independent = _INDEPENDENT_SHARE ** int(level.lattice.free_axes.sum()) * level.lattice.size / level.cells.size
    weighted = found.gradient * (found.weight * (independent * belief))
    stiffness = np.empty((3, 3, *level.cells.shape), np.float32)
    for i, j in itertools.combinations_with_replacement(range(3), 2):
        stiffness[i, j] = stiffness[j, i] = _SIGNAL_SHARE * level.cell_means(weighted[i] * found.gradient[j])
    return stiffness, level.cell_means(weighted * found.residual)
