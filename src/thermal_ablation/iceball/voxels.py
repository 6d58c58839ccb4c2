"""Millimetres as voxels, on grids whose slices are thicker than their pixels."""

import numpy as np

from thermal_ablation.geometry import Grid


def window(grid: Grid, radius_mm: float) -> np.ndarray:
    """The size of a filter that reaches `radius_mm` along each axis."""
    return 2 * (radius_mm // grid.spacing_mm).astype(int) + 1


def slices_first(grid: Grid) -> np.ndarray:
    """The axes in an order that begins with the one across the slices."""
    return np.lexsort((-grid.spacing_mm.round(2), np.array(grid.shape) > 1))
