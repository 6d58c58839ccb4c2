"""Volumes as SimpleITK images."""

import numpy as np
import SimpleITK as sitk

from thermal_ablation.geometry.grid import Grid
from thermal_ablation.geometry.volume import Volume


def itk_geometry(grid: Grid) -> tuple[list[float], list[float], list[float]]:
    """Origin, spacing and direction, as ITK wants them."""
    spacing_mm = grid.spacing_mm[::-1]
    matrix = grid.ijk_to_lps
    return matrix[:3, 3].tolist(), spacing_mm.tolist(), (matrix[:3, :3] / spacing_mm).ravel().tolist()


def grid_of(image: sitk.Image) -> Grid:
    """The spatial grid of a 2D, 3D or 4D image."""
    dimension = image.GetDimension()
    spatial = min(dimension, 3)
    axes = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    matrix = np.eye(4)
    matrix[:spatial, :spatial] = axes[:spatial, :spatial]
    matrix[:spatial, 3] = image.GetOrigin()[:spatial]
    return Grid.from_ijk_to_lps((*image.GetSize(), 1)[2::-1], matrix)


def image_on(array: np.ndarray, grid: Grid) -> sitk.Image:
    """An ITK image of `array`. A fourth, last axis becomes vector components."""
    image = sitk.GetImageFromArray(array.view(np.uint8) if array.dtype == bool else array, isVector=array.ndim == 4)
    origin, spacing, direction = itk_geometry(grid)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    image.SetDirection(direction)
    return image


def to_itk(volume: Volume) -> sitk.Image:
    return image_on(volume.array, volume.grid)
