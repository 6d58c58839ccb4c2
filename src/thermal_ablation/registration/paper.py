"""The paper's second and third steps: a landmark flow, then an intensity flow that resists change of volume."""

import numpy as np
from scipy import fft

from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.registration.calculus import slopes
from thermal_ablation.registration.landmarks import Landmarks
from thermal_ablation.registration.lattice import Lattice, apply_affine, frame_to_ras
from thermal_ablation.registration.pyramid import Level, level_steps_mm
from thermal_ablation.registration.sampling import Sampler
from thermal_ablation.registration.scan import Scan
from thermal_ablation.registration.separable import along_axes
from thermal_ablation.registration.warp import Warp

_FLOW_STEPS = 10
_KERNEL_WIDTH = 0.2  # Of the scan's size.
_KERNEL_RIDGE = 0.02
_ITERATIONS = 50
_SCREENING = 0.05
_COMPRESSION_DAMPING = 0.9
_VARIANCE_WINDOW_VOXELS = 5


def flow(fixed: Scan, moving: Scan, rigid: np.ndarray, landmarks: Landmarks, progress: Progress = no_progress) -> Warp:
    steps_mm = level_steps_mm(fixed.lattice)[-2:]
    lattice, to_frame = fixed.lattice.coarser(fixed.lattice.at_most(30_000)), np.linalg.inv(frame_to_ras(fixed.grid))
    displacements_mm = landmark_flow(
        lattice,
        apply_affine(to_frame, landmarks.fixed_ras),
        apply_affine(to_frame @ np.linalg.inv(rigid), landmarks.moving_ras),
    )
    for number, step_mm in enumerate(steps_mm):
        level = Level(fixed, moving, step_mm)
        displacements_mm = along_axes(displacements_mm, lattice.interpolating_to(level.lattice))
        lattice = level.lattice
        share = part_of(progress, *((0.15, 1.0) if number else (0.0, 0.15)))
        displacements_mm = _intensity_flow(level, rigid, displacements_mm, share)
    return Warp.of(rigid, lattice.grid(fixed.grid), displacements_mm)


def landmark_flow(lattice: Lattice, starts_mm: np.ndarray, targets_mm: np.ndarray) -> np.ndarray:
    """Displacements on `lattice` from a divergence-free flow that carries each start to its target."""
    free = lattice.free_axes
    points_mm = np.concatenate([starts_mm, lattice.points_mm().reshape(3, -1).T])[:, free]
    count, dimensions, width_mm = len(starts_mm), int(free.sum()), _KERNEL_WIDTH * lattice.size_mm

    def velocities(at_mm: np.ndarray, wanted_mm: np.ndarray) -> np.ndarray:
        offsets = (at_mm[:count, None] - at_mm[:count]) / width_mm
        outer, along = _kernel(offsets)
        matrix = np.einsum("ab,ij->aibj", along, np.eye(dimensions))
        matrix += np.einsum("ab,abi,abj->aibj", outer, offsets, offsets)
        matrix = matrix.reshape(wanted_mm.size, -1) + _KERNEL_RIDGE * np.eye(wanted_mm.size)
        forces = np.linalg.solve(matrix, wanted_mm.ravel()).reshape(wanted_mm.shape)
        total = np.zeros_like(at_mm)
        for center_mm, force in zip(at_mm[:count], forces, strict=True):
            offsets = (at_mm - center_mm) / width_mm
            outer, along = _kernel(offsets)
            total += along[:, None] * force + (outer * (offsets @ force))[:, None] * offsets
        return total

    moved_mm = points_mm.copy()
    for steps_left in range(_FLOW_STEPS if count else 0, 0, -1):
        wanted_mm = (targets_mm[:, free] - moved_mm[:count]) / steps_left
        moved_mm += velocities(moved_mm + velocities(moved_mm, wanted_mm) / 2, wanted_mm)
    displacements_mm = np.zeros((3, *lattice.shape), np.float32)
    displacements_mm[free] = (moved_mm - points_mm)[count:].T.reshape(-1, *lattice.shape)
    return displacements_mm


def _kernel(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factors of r r^T and of the identity in the divergence-free Gaussian kernel."""
    squared = (offsets**2).sum(axis=-1)
    bell, others = np.exp(-squared / 2), offsets.shape[-1] - 1
    return bell / others, bell * (1 - squared / others)


def _intensity_flow(level: Level, rigid: np.ndarray, displacements_mm: np.ndarray, progress: Progress) -> np.ndarray:
    lattice = level.lattice
    steps_mm = lattice.step_mm.astype(np.float32)[:, None, None, None]
    target, smooth = _equalised(level.fixed, lattice), _FluidOperator(lattice)
    indices = np.indices(lattice.shape, np.float32)
    largest_mm, last_cost = lattice.mean_step_mm / 2, np.inf
    for iteration in range(_ITERATIONS):
        progress(iteration / _ITERATIONS, "Intensity flow")
        warped = _equalised(level.moving_at(rigid, level.points_mm + displacements_mm), lattice)
        residual = np.nan_to_num(warped - target)
        cost = float((residual**2).mean())
        largest_mm, last_cost = largest_mm / 2 if cost > last_cost else largest_mm, cost
        velocity = smooth(np.nan_to_num(slopes(warped, lattice.step_mm)) * residual)
        velocity *= largest_mm / (float(np.linalg.norm(velocity, axis=0).max()) + 1e-12)
        sources = indices - velocity / steps_mm
        displacements_mm = np.array([Sampler(part, extend=True)(sources) for part in displacements_mm]) - velocity
    return displacements_mm


def _equalised(image: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Zero mean and unit variance in each neighbourhood; NaN stays NaN."""
    seen, values = np.isfinite(image), np.nan_to_num(image)
    window = lattice.blurring_to(lattice, _VARIANCE_WINDOW_VOXELS * lattice.mean_step_mm)
    share, total, squares = along_axes(np.array([seen, values, values**2], np.float32), window)
    mean = total / (share + 1e-6)
    return (image - mean) / np.sqrt(np.maximum(squares / (share + 1e-6) - mean**2, 0) + 0.05**2)


class _FluidOperator:
    """Turns a force into a smooth velocity, and takes out most of the part that compresses."""

    def __init__(self, lattice: Lattice) -> None:
        self._shape = lattice.shape
        self._padded = [fft.next_fast_len(size + 12, real=True) if size > 1 else 1 for size in lattice.shape]
        cycles = [*map(fft.fftfreq, self._padded[:2]), fft.rfftfreq(self._padded[2])]
        angles = 2 * np.pi * np.array(np.meshgrid(*cycles, indexing="ij"))
        steps = (lattice.step_mm / lattice.mean_step_mm)[:, None, None, None]
        self._gain = ((_SCREENING + ((2 - 2 * np.cos(angles)) / steps**2).sum(axis=0)) ** -2).astype(np.float32)
        sines = np.sin(angles).round(12) / steps  # Exactly zero at the Nyquist frequency.
        self._directions = (sines / np.maximum(np.linalg.norm(sines, axis=0), 1e-12)).astype(np.float32)

    def __call__(self, force: np.ndarray) -> np.ndarray:
        spectrum = fft.rfftn(force, self._padded, axes=(1, 2, 3)) * self._gain
        spectrum -= _COMPRESSION_DAMPING * self._directions * (self._directions * spectrum).sum(axis=0)
        return fft.irfftn(spectrum, self._padded, axes=(1, 2, 3))[(slice(None), *map(slice, self._shape))]
