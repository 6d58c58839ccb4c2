"""Bringing a mask to the fixed scan for measurement: whole, and without adding a staircase to its surface."""

import numpy as np
import SimpleITK as sitk
from scipy import optimize

from thermal_ablation.geometry import Grid, Volume, bounding_box, flip_ras_lps
from thermal_ablation.geometry.resample import resample
from thermal_ablation.measure.shape import Shape

_MOST_VOXELS = 1_500_000
_SLACK_MM = 5.0


def carry_mask(mask: Volume, transform: sitk.Transform, fixed: Grid) -> Volume:
    """`mask` on a fine grid of its own, which may reach beyond `fixed`. `transform` goes from fixed to moving."""
    if not mask.array.any() or mask.grid.shape.count(1) == fixed.shape.count(1) == 1:
        return resample(mask, fixed, transform=transform)
    shape = Shape(mask)

    def miss_mm(point_lps: np.ndarray, target_lps: np.ndarray) -> np.ndarray:
        return np.subtract(transform.TransformPoint(point_lps.tolist()), target_lps)

    start_lps = flip_ras_lps(fixed.center_ras)
    targets_lps = flip_ras_lps([shape.mask.grid.center_ras, *shape.mask.grid.corners_ras])
    bounds_ras = flip_ras_lps([optimize.root(miss_mm, start_lps, (each,), "lm").x for each in targets_lps])
    extent_mm = np.ptp(bounds_ras, axis=0) + 2 * _SLACK_MM
    spacing_mm = max(mask.grid.spacing_mm.min() / 2, (extent_mm.prod() / _MOST_VOXELS) ** (1 / 3))
    center_ras = (bounds_ras.min(axis=0) + bounds_ras.max(axis=0)) / 2
    grid = Grid.regular(np.ceil(extent_mm[::-1] / spacing_mm), spacing_mm, center_ras=center_ras)
    carried = Volume(resample(shape.field, grid, transform=transform, fill=-1).array > 0, grid, mask.name)
    # A mask that its image cut off must still touch the edge of its grid, or its margin would seem known.
    return carried.crop(box) if shape.is_cut and (box := bounding_box(carried.array)) else carried
