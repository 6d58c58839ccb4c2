"""The smooth body that a mask samples, and distances to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import KDTree

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.measure.field import PAD_VOXELS, even_field
from thermal_ablation.measure.thick_slices import thick_field

_THICK_RATIO = 1.5
_MOST_PLANES_PER_SLICE = 8


@dataclass(frozen=True)
class Surface:
    """Points on a boundary, each standing for a small patch of it."""

    points_ras: np.ndarray
    normals_ras: np.ndarray
    areas_mm2: np.ndarray
    on_image_edge: np.ndarray


class Shape:
    """A non-empty mask as a body with a sub-voxel surface. Every voxel centre stays on its own side of it.

    The body is closed where the image ends; `is_cut` says so. With `in_plane`, a single slice is an outline.

    >>> grid = Grid.regular((11, 41, 41), (4, 1, 1), center_ras=(0, 0, 0))
    >>> ball = Shape(Volume(np.linalg.norm(grid.points_ras(), axis=-1) < 15, grid))
    >>> round(float(ball.signed_distance_mm([[0, 0, 20]])[0]))
    5
    """

    def __init__(self, mask: Volume, *, in_plane: bool = False) -> None:
        box = bounding_box(mask.array)
        if box is None:
            raise InputError(f"{mask.name} is empty.")
        self.image_grid = mask.grid
        self.mask = Volume(mask.array[box] != 0, mask.grid.crop(box), mask.name)
        self._solid_axes = [axis for axis, size in enumerate(mask.grid.shape) if size > 1 or not in_plane]
        self._cut_ends = {axis: (box[axis].start == 0, box[axis].stop == mask.grid.shape[axis]) for axis in range(3)}
        self.is_cut = any(any(self._cut_ends[axis]) for axis in self._solid_axes)
        self.volume_ml = np.count_nonzero(self.mask.array) * mask.grid.voxel_ml

    @cached_property
    def field(self) -> Volume:
        """Positive inside, on a cropped grid with nearly cubic voxels."""
        spacing_mm = self.mask.grid.spacing_mm
        thick = self.image_grid.slice_axis
        ratio = spacing_mm[thick] / np.delete(spacing_mm, thick).max()
        is_thick = ratio >= _THICK_RATIO and len(self._solid_axes) == 3
        pads = [(1 if is_thick and axis == thick else PAD_VOXELS) * (axis in self._solid_axes) for axis in range(3)]
        padded = np.pad(self.mask.array, [(pad, pad) for pad in pads])
        grid = self.mask.grid.crop(
            tuple(slice(-pad, size + pad) for pad, size in zip(pads, self.mask.grid.shape, strict=True))
        )
        if not is_thick:
            return Volume(even_field(padded), grid)
        factor = min(max(round(ratio), 3), _MOST_PLANES_PER_SLICE)
        order = [thick, *(axis for axis in range(3) if axis != thick)]
        field = thick_field(padded.transpose(order), spacing_mm[order], factor, self._cut_ends[thick])
        field = np.ascontiguousarray(np.moveaxis(field, 0, thick))
        affine = grid.affine.copy()
        affine[:, thick] /= factor
        return Volume(field, Grid(field.shape, affine))

    @cached_property
    def surface(self) -> Surface:
        """One point wherever the field changes sign between two neighbouring samples."""
        grid, values = self.field.grid, self.field.array.ravel()
        inside = values > 0
        strides = [grid.shape[1] * grid.shape[2], grid.shape[2], 1]
        parts = []
        for axis in self._solid_axes:
            # The field is negative all round its border, so nothing is found where rows wrap.
            first = np.flatnonzero(inside[: -strides[axis]] != inside[strides[axis] :])
            second = first + strides[axis]
            step = values[second] - values[first]
            share = -values[first] / step
            indices = np.stack(np.unravel_index(first, grid.shape), axis=1).astype(float)
            indices[:, axis] += share
            nearer = np.where(share < 0.5, first, second)
            slopes = np.zeros(indices.shape)
            for other in self._solid_axes:
                ahead, behind = (values.take(nearer + side * strides[other], mode="clip") for side in (1, -1))
                slopes[:, other] = step if other == axis else (ahead - behind) / 2
            normals = -slopes @ grid.inverse[:3, :3]
            normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]
            facing = np.abs(normals @ grid.affine[:3, axis]) / grid.spacing_mm[axis]
            parts.append((grid.to_ras(indices), normals, facing * 1000 * grid.voxel_ml / grid.spacing_mm[axis]))
        points_ras, normals_ras, areas_mm2 = (np.concatenate(part) for part in zip(*parts, strict=True))
        on_edge = np.zeros(len(points_ras), bool)
        if self.is_cut:
            indices = self.image_grid.to_index(points_ras)
            on_edge = ((indices < -1e-6) | (indices > np.array(self.image_grid.shape) - 1 + 1e-6)).any(axis=1)
        return Surface(points_ras, normals_ras, areas_mm2, on_edge)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.surface.points_ras, leafsize=32, balanced_tree=False, compact_nodes=False)

    def contains(self, points_ras: ArrayLike) -> np.ndarray:
        indices = self.field.grid.to_index(points_ras)
        return ndimage.map_coordinates(self.field.array, np.moveaxis(indices, -1, 0), order=1, mode="nearest") > 0

    def nearest(self, points_ras: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """For (n, 3) points: the distance in mm to the surface, and the index of the nearest surface point."""
        points = np.asarray(points_ras, float)
        point_mm, index = self._tree.query(points, workers=-1 if len(points) > 5000 else 1)
        # Each surface point stands for a small disc: otherwise the gaps between points would add to the distance.
        across_mm = np.einsum("ij,ij->i", points - self.surface.points_ras[index], self.surface.normals_ras[index])
        along_mm = np.sqrt(np.maximum(point_mm**2 - across_mm**2, 0))
        disc_mm = 0.7 * self.field.grid.spacing_mm[self._solid_axes].max()
        return np.hypot(across_mm, np.maximum(along_mm - disc_mm, 0)), index

    def signed_distance_mm(self, points_ras: ArrayLike) -> np.ndarray:
        """For (n, 3) points: positive outside the body, negative inside."""
        return np.where(self.contains(points_ras), -1, 1) * self.nearest(points_ras)[0]

    def voxels_inside(self, other: "Shape") -> np.ndarray:
        """Which voxels of `self.mask` have their centre inside `other`."""
        box = self.mask.grid.box_around(other.mask.grid.corners_ras, other.mask.grid.spacing_mm.max())
        near = self.mask.crop(box)
        shared = np.zeros_like(self.mask.array)
        if self.image_grid.same_as(other.image_grid):
            start = np.rint(other.mask.grid.to_index(near.grid.to_ras([0, 0, 0]))).astype(int)
            shared[box] = near.array & _window(other.mask.array, start, near.grid.shape)
        else:
            shared[box][near.array] = other.contains(near.grid.to_ras(np.argwhere(near.array)))
        return shared


def shapes_of(first: Volume, second: Volume) -> tuple[Shape, Shape]:
    """Two masks as bodies, or as outlines if both are the same single slice."""
    in_plane = share_a_plane(first.grid, second.grid)
    return Shape(first, in_plane=in_plane), Shape(second, in_plane=in_plane)


def share_a_plane(first: Grid, second: Grid) -> bool:
    if first.shape.count(1) != 1 or second.shape.count(1) != 1:
        return False
    axis = first.shape.index(1)
    far_corner = np.array(second.shape) - 1
    corners = second.to_ras([np.zeros(3), *np.diag(far_corner), far_corner])
    return bool(np.abs(first.to_index(corners)[:, axis] * first.spacing_mm[axis]).max() < 0.1)


def _window(array: np.ndarray, start: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`shape` voxels of `array` from `start` on, with zeros beyond its ends."""
    window = np.zeros(shape, array.dtype)
    low = np.maximum(start, 0)
    high = np.maximum(np.minimum(start + shape, array.shape), low)
    window[tuple(map(slice, low - start, high - start))] = array[tuple(map(slice, low, high))]
    return window
