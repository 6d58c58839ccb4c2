"""Values of a volume on another grid."""

import numpy as np
import SimpleITK as sitk

from thermal_ablation.geometry.grid import Grid
from thermal_ablation.geometry.itk import itk_geometry, to_itk
from thermal_ablation.geometry.volume import Volume


def resample(
    volume: Volume, grid: Grid, *, transform: sitk.Transform | None = None, nearest: bool = False, fill: float = 0.0
) -> Volume:
    """`volume` on `grid`, with `fill` where it does not reach.

    `transform` is ITK's: it takes LPS points of `grid` to LPS points of `volume`.
    Masks come back as masks, cut at one half. Other images come back as float32, unless `nearest`.
    """
    if transform is None and volume.grid.same_as(grid):
        array = volume.array if nearest or volume.array.dtype == bool else volume.array.astype(np.float32, copy=False)
        return Volume(array, grid, volume.name)
    source = to_itk(volume)
    origin, spacing, direction = itk_geometry(grid)
    resampled = sitk.Resample(
        source,
        grid.shape[::-1],
        transform or sitk.Transform(3, sitk.sitkIdentity),
        sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
        origin,
        spacing,
        direction,
        fill,
        source.GetPixelID() if nearest else sitk.sitkFloat32,
    )
    array = sitk.GetArrayFromImage(resampled)
    return Volume(array >= 0.5 if volume.array.dtype == bool else array, grid, volume.name)
