"""Rigid alignment: several starts, refined by Gauss-Newton steps from coarse to fine."""

from typing import NamedTuple

import numpy as np

from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.registration.landmarks import Landmarks
from thermal_ablation.registration.lattice import frame_to_ras, shift_by, turn_about
from thermal_ablation.registration.matching import Match, match
from thermal_ablation.registration.pyramid import Level, level_steps_mm
from thermal_ablation.registration.scan import Scan
from thermal_ablation.registration.search import ShiftSearch, wide_turns

_STEP_NAME = "Rigid alignment"
_SURE_LIKENESS = 0.7
_ONE_CONTRAST = 0.85
_TRIAL_VOXELS = 35_000
_OVERSHOOT = 1.5  # Robust weights and noise both make the plain step too short.


class Start(NamedTuple):
    """A rough RAS matrix from fixed to moving, and whether the scans differ in contrast."""

    rigid: np.ndarray
    contrasts_differ: bool


def find_start(fixed: Scan, moving: Scan, landmarks: Landmarks, progress: Progress = no_progress) -> Start:
    if _is_much_smaller(moving, fixed):
        reverse = find_start(moving, fixed, landmarks.swapped(), progress)
        return reverse._replace(rigid=np.linalg.inv(reverse.rigid))
    first_guess = _first_guess(fixed, moving, landmarks)
    by_values = _Trials(fixed, moving, first_guess, part_of(progress, 0, 0.5))
    rigid = by_values.best(search=len(landmarks) < 3)
    found = by_values.match(rigid)
    if found.likeness < _SURE_LIKENESS or found.same_sign < _ONE_CONTRAST:
        by_edges = _Trials(fixed.edges(), moving.edges(), first_guess, part_of(progress, 0.5, 1))
        rigid = max(
            (rigid, by_edges.best(search=len(landmarks) < 3)),
            key=lambda each: by_edges.match(each).evidence * by_values.match(each).evidence,
        )
        found = by_values.match(rigid)
    return Start(rigid, found.same_sign < _ONE_CONTRAST)


def polish(fixed: Scan, moving: Scan, start: Start, progress: Progress = no_progress) -> np.ndarray:
    """The start, refined on the finer levels."""
    if _is_much_smaller(moving, fixed):
        return np.linalg.inv(polish(moving, fixed, start._replace(rigid=np.linalg.inv(start.rigid)), progress))
    rigid, steps_mm = start.rigid, level_steps_mm(fixed.lattice)[-2:]
    for number, step_mm in enumerate(steps_mm):
        progress(number / 4, _STEP_NAME)
        level = Level(fixed, moving, step_mm)
        rigid = _refine(level, rigid, 6 if level.lattice.size > 300_000 else 20)
    return rigid


def _is_much_smaller(moving: Scan, fixed: Scan) -> bool:
    """Samples are best taken over the smaller scan, where most of them count."""
    return not fixed.is_flat and moving.usable_ml < fixed.usable_ml / 2


def _first_guess(fixed: Scan, moving: Scan, landmarks: Landmarks) -> np.ndarray:
    normal = frame_to_ras(fixed.grid)[:3, fixed.grid.shape.index(1)] if fixed.is_flat else None
    if len(landmarks):
        return landmarks.rigid_fit(normal)
    if normal is not None:
        depths_mm = (moving.grid.corners_ras - fixed.grid.center_ras) @ normal
        if moving.is_flat or depths_mm.min() * depths_mm.max() > 0:
            return shift_by(normal * depths_mm.mean())  # A slice that misses the other scan goes to its middle.
    return np.eye(4)


class _Trials:
    """Refines starts on the coarse levels, and keeps the one with most evidence."""

    def __init__(self, fixed: Scan, moving: Scan, first_guess: np.ndarray, progress: Progress) -> None:
        self._scans, self._first_guess, self._progress = (fixed, moving), first_guess, progress
        steps_mm = level_steps_mm(fixed.lattice)
        self._steps_mm = [mm for mm in steps_mm[:3] if fixed.lattice.coarser(mm).size <= _TRIAL_VOXELS] or steps_mm[:1]
        self._levels = [Level(fixed, moving, step_mm) for step_mm in self._steps_mm]
        self._tried: list[tuple[float, np.ndarray]] = []

    def match(self, rigid: np.ndarray) -> Match:
        level = self._levels[-1]
        return match(level, level.moving_at(rigid, level.points_mm))

    def best(self, *, search: bool) -> np.ndarray:
        rigid = self._attempt(self._first_guess, preference=1.05)
        if search:
            shifts = ShiftSearch(*self._scans, self._first_guess, 0.7 * self._steps_mm[0])
            rigid = self._attempt(shifts.best(np.zeros(3))[1])
            if self.match(rigid).likeness < _SURE_LIKENESS:
                found = map(shifts.best, wide_turns(self._scans[0].lattice.free_axes))
                for _, turned in sorted(found, key=lambda trial: -trial[0])[:3]:
                    rigid = self._attempt(turned)
        return rigid

    def _attempt(self, rigid: np.ndarray, preference: float = 1.0) -> np.ndarray:
        self._progress(len(self._tried) / 5, _STEP_NAME)
        for level in self._levels:
            rigid = _refine(level, rigid, 20 if level is self._levels[0] else 10)
        self._tried.append((preference * self.match(rigid).evidence, rigid))
        return max(self._tried, key=lambda trial: trial[0])[1]


def _refine(level: Level, rigid: np.ndarray, steps: int) -> np.ndarray:
    center_mm, frame = level.lattice.center_mm, level.frame_to_ras
    reach_mm = float(np.linalg.norm(level.lattice.extent_mm)) / 4
    arms = ((level.points_mm.reshape(3, -1) - center_mm[:, None]) / reach_mm).astype(np.float32)
    free = level.lattice.free_axes
    allowed = np.concatenate([free if free.all() else ~free, free])
    for _ in range(steps):
        found = match(level, level.moving_at(rigid, level.points_mm))
        gradient = found.gradient.reshape(3, -1)
        rows = np.concatenate([np.cross(arms, gradient, axis=0), gradient])
        weighted = rows * found.weight.ravel()
        normal = (weighted @ rows.T).astype(float)
        normal += (1e-5 * normal.trace() + 1e-9) * np.eye(6)
        step = _OVERSHOOT * allowed * np.linalg.solve(normal, weighted @ found.residual.ravel())
        length = np.linalg.norm(step) / level.lattice.mean_step_mm
        step /= max(length, 1)
        rigid = rigid @ frame @ shift_by(step[3:]) @ turn_about(center_mm, step[:3] / reach_mm) @ np.linalg.inv(frame)
        if length < 0.01:
            break
    return rigid
