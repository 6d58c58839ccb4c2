"""Regular points in an image's own frame: millimetres along its array axes, from its first voxel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from thermal_ablation.geometry import Grid
from thermal_ablation.registration.separable import blurring, interpolating


def frame_to_ras(grid: Grid) -> np.ndarray:
    return grid.affine / [*grid.spacing_mm, 1]


def turn_about(center: np.ndarray, rotation_vector: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(rotation_vector).as_matrix()
    matrix[:3, 3] = center - matrix[:3, :3] @ center
    return matrix


def shift_by(vector: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = vector
    return matrix


def apply_affine(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False)
class Lattice:
    shape: tuple[int, ...]
    step_mm: np.ndarray
    start_mm: np.ndarray

    @classmethod
    def of(cls, grid: Grid) -> Self:
        return cls(grid.shape, grid.spacing_mm, np.zeros(3))

    @cached_property
    def axes_mm(self) -> list[np.ndarray]:
        return [self.start_mm[axis] + self.step_mm[axis] * np.arange(self.shape[axis]) for axis in range(3)]

    @property
    def extent_mm(self) -> np.ndarray:
        return self.step_mm * self.shape

    @property
    def center_mm(self) -> np.ndarray:
        return self.start_mm + (self.extent_mm - self.step_mm) / 2

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def size_mm(self) -> float:
        """The middle one of the three extents: the scale of the anatomy, even in a thin slab."""
        return float(np.sort(self.extent_mm * self.free_axes)[1])

    @property
    def free_axes(self) -> np.ndarray:
        """False across a single slice, where no motion can be seen."""
        return np.array(self.shape) > 1

    @property
    def mean_step_mm(self) -> float:
        return float(np.exp(np.log(self.step_mm[self.free_axes]).mean()))

    @property
    def index_to_frame(self) -> np.ndarray:
        matrix = np.diag([*self.step_mm, 1.0])
        matrix[:3, 3] = self.start_mm
        return matrix

    def points_mm(self) -> np.ndarray:
        """With shape (3, *self.shape)."""
        return np.array(np.meshgrid(*self.axes_mm, indexing="ij", copy=False), np.float32)

    def coarser(self, step_mm: float, least: int = 4) -> "Lattice":
        """The same block at about `step_mm`. An axis keeps `least` points, or all if it would lose only a few."""
        shape = np.maximum(np.round(self.extent_mm / step_mm), least)
        shape = np.where(shape > 0.85 * np.array(self.shape), self.shape, shape).astype(int)
        steps_mm = self.extent_mm / shape
        return Lattice(tuple(shape.tolist()), steps_mm, self.start_mm + (steps_mm - self.step_mm) / 2)

    def at_most(self, points: int) -> float:
        """The finest step for `coarser` that leaves no more than `points`."""
        step_mm = float(self.step_mm[self.free_axes].min())
        while self.coarser(step_mm).size > points:
            step_mm *= 1.05
        return step_mm

    def grid(self, parent: Grid) -> Grid:
        return Grid(self.shape, frame_to_ras(parent) @ self.index_to_frame)

    def padded(self, points: np.ndarray) -> "Lattice":
        return Lattice(tuple((self.shape + 2 * points).tolist()), self.step_mm, self.start_mm - points * self.step_mm)

    def blurring_to(self, other: "Lattice", sigma_mm: np.ndarray | float) -> list[np.ndarray]:
        return list(map(blurring, other.axes_mm, self.axes_mm, np.broadcast_to(sigma_mm, 3)))

    def interpolating_to(self, other: "Lattice") -> list[np.ndarray]:
        return list(map(interpolating, other.axes_mm, self.axes_mm))
