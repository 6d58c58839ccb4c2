"""Millimetres as voxels, on grids whose slices are thicker than their pixels."""

import numpy as np
from numpy.typing import ArrayLike

from thermal_ablation.geometry import Grid, Volume


def window(grid: Grid, radius_mm: float) -> np.ndarray:
    """The size of a filter that reaches `radius_mm` along each axis."""
    return 2 * (radius_mm // grid.spacing_mm).astype(int) + 1


def slices_first(volume: Volume) -> Volume:
    """The same voxels, with the axis across the slices first."""
    order = sorted(range(3), key=lambda axis: axis != volume.grid.slice_axis)
    array = volume.array.transpose(order)
    return Volume(array, Grid(array.shape, volume.grid.affine[:, [*order, 3]]), volume.name)


def binned(volume: Volume, coarsest_mm: ArrayLike) -> Volume:
    """As float32, with as many voxels averaged along each axis as fit into `coarsest_mm`."""
    steps = np.clip(coarsest_mm / volume.grid.spacing_mm + 1e-3, 1, np.maximum(np.array(volume.grid.shape) // 8, 1))
    steps = steps.astype(int)
    shape = volume.grid.shape // steps
    array = np.zeros(shape, np.float32)
    for start in np.ndindex(*steps):
        array += volume.array[tuple(map(slice, start, shape * steps, steps))]
    affine = volume.grid.affine * [*steps, 1]
    affine[:3, 3] = volume.grid.to_ras((steps - 1) / 2)
    return Volume(array / np.float32(steps.prod()), Grid(array.shape, affine), volume.name)
