"""Where an array's voxels lie in the patient."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

Box = tuple[slice, ...]

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_SWAP_INDEX_ORDER = [2, 1, 0, 3]
_SAME_PLACE_MM = 1e-3


def flip_ras_lps(points: ArrayLike) -> np.ndarray:
    """RAS points or vectors as LPS, or the reverse."""
    return np.asarray(points, float) * RAS_TO_LPS.diagonal()[:3]


def bounding_box(mask: np.ndarray, pad_voxels: ArrayLike = 0) -> Box | None:
    """The smallest box around a 3D mask, grown within the array; None for an empty mask."""
    filled_slices = np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1))
    if not filled_slices.size:
        return None
    shadow: Any = mask[filled_slices[0] : filled_slices[-1] + 1].any(axis=0)
    filled = filled_slices, np.flatnonzero(shadow.any(axis=1)), np.flatnonzero(shadow.any(axis=0))
    return tuple(
        slice(max(int(along[0] - pad), 0), min(int(along[-1] + pad) + 1, size))
        for along, pad, size in zip(filled, np.broadcast_to(pad_voxels, 3), mask.shape, strict=True)
    )


@dataclass(frozen=True, eq=False)
class Grid:
    """An array's shape, and the affine from its (slice, row, column) index to RAS millimetres.

    >>> Grid.regular((10, 20, 30), spacing_mm=(4, 1, 1)).to_ras([1, 0, 2]).tolist()
    [2.0, 0.0, 4.0]
    """

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def regular(
        cls,
        shape: Sequence[int],
        spacing_mm: ArrayLike = 1.0,
        *,
        center_ras: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
    ) -> Self:
        """Axial slices with spacing in array order, then turned by a 3 x 3 `rotation`."""
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[::-1] * np.asarray(spacing_mm, float)
        if rotation is not None:
            affine[:3, :3] = np.asarray(rotation) @ affine[:3, :3]
        if center_ras is not None:
            affine[:3, 3] = np.asarray(center_ras) - affine[:3, :3] @ (np.asarray(shape) - 1) / 2
        return cls(tuple(int(size) for size in shape), affine)

    @classmethod
    def from_ijk_to_ras(cls, shape: Sequence[int], ijk_to_ras: np.ndarray) -> Self:
        """From the (column, row, slice) matrix of Slicer and NIfTI; `shape` is in array order."""
        return cls(tuple(int(size) for size in shape), np.array(ijk_to_ras, float)[:, _SWAP_INDEX_ORDER])

    @classmethod
    def from_ijk_to_lps(cls, shape: Sequence[int], ijk_to_lps: np.ndarray) -> Self:
        """From the (column, row, slice) matrix of ITK and DICOM; `shape` is in array order."""
        return cls.from_ijk_to_ras(shape, RAS_TO_LPS @ ijk_to_lps)

    @property
    def ijk_to_ras(self) -> np.ndarray:
        return self.affine[:, _SWAP_INDEX_ORDER]

    @property
    def ijk_to_lps(self) -> np.ndarray:
        return RAS_TO_LPS @ self.ijk_to_ras

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.affine)

    @cached_property
    def spacing_mm(self) -> np.ndarray:
        """In array order."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def slice_axis(self) -> int:
        """The axis across the slices: the one of a single slice, or else the thickest."""
        return self.shape.index(1) if 1 in self.shape else int(np.argmax(self.spacing_mm.round(3)))

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def center_ras(self) -> np.ndarray:
        return self.to_ras((np.array(self.shape) - 1) / 2)

    @property
    def corners_ras(self) -> np.ndarray:
        """The eight outer corners of the scanned block."""
        return self.to_ras(list(itertools.product(*[(-0.5, size - 0.5) for size in self.shape])))

    def to_ras(self, indices: ArrayLike) -> np.ndarray:
        return np.asarray(indices) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_index(self, points_ras: ArrayLike) -> np.ndarray:
        return np.asarray(points_ras) @ self.inverse[:3, :3].T + self.inverse[:3, 3]

    def points_ras(self) -> np.ndarray:
        """Every voxel's centre, with shape (*self.shape, 3)."""
        return self.to_ras(np.moveaxis(np.indices(self.shape), 0, -1))

    def contains(self, points_ras: ArrayLike) -> np.ndarray:
        indices = self.to_index(points_ras)
        return ((indices >= -0.5 - 1e-6) & (indices <= np.array(self.shape) - 0.5 + 1e-6)).all(axis=-1)

    def crop(self, box: Box) -> "Grid":
        """The grid of `array[box]`. A box may also reach outside, with a negative start."""
        starts = [along.start or 0 for along in box]
        steps = [along.step or 1 for along in box]
        stops = [size if along.stop is None else along.stop for along, size in zip(box, self.shape, strict=True)]
        affine = self.affine * [*steps, 1]
        affine[:3, 3] = self.to_ras(starts)
        return Grid(tuple(len(range(*limits)) for limits in zip(starts, stops, steps, strict=True)), affine)

    def box_around(self, points_ras: ArrayLike, pad_mm: float = 0.0) -> Box:
        """The part of this grid within `pad_mm` of the points' bounds. It may be empty."""
        indices = self.to_index(points_ras).reshape(-1, 3)
        starts = np.clip(np.floor(indices.min(axis=0) - pad_mm / self.spacing_mm), 0, self.shape)
        stops = np.clip(np.ceil(indices.max(axis=0) + pad_mm / self.spacing_mm) + 1, starts, self.shape)
        return tuple(slice(int(start), int(stop)) for start, stop in zip(starts, stops, strict=True))

    def moved(self, ras_to_ras: np.ndarray) -> "Grid":
        return Grid(self.shape, ras_to_ras @ self.affine)

    def same_as(self, other: "Grid") -> bool:
        return self.shape == other.shape and np.allclose(self.corners_ras, other.corners_ras, 0, _SAME_PLACE_MM)
