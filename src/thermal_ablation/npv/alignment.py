"""Bringing a case's images onto one grid, in the frame of the day of treatment."""

from collections.abc import Sequence

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.geometry.resample import resample
from thermal_ablation.npv.case import Case
from thermal_ablation.npv.settings import TrainingSettings

MAX_WORKING_VOXELS = 2**24
DOSE_RANGE_MIN = (1e-2, 1e12)
_CONTEXT_MM = 8.0
REFERENCE_ORDER = ("t1w_post", "t2w_post", "t1_post", "t2_post", "dose", "max_temperature")


def reference_image(case: Case, names: Sequence[str]) -> Volume:
    """The image on whose grid results are given: the first of those in `names` that was taken after ablation."""
    for name in REFERENCE_ORDER:
        if name in names:
            return case.images[name]
    raise InputError(f"{case.subject}: prediction needs an image from during or after ablation, such as dose.")


def analysed_region(case: Case, names: Sequence[str]) -> Volume:
    """The case's region on the reference grid, cropped with some context. Without one, all of that grid."""
    grid = reference_image(case, names).grid
    if case.region is None:
        return Volume(np.ones(grid.shape, bool), grid, "region")
    region = resample(case.region, grid)
    box = bounding_box(region.array, np.ceil(_CONTEXT_MM / grid.spacing_mm))
    if box is None:
        raise InputError(f"{case.subject}: the region ({case.region.name}) is empty, or lies outside the images.")
    return region.crop(box)


def working_grid(subject: str, field: Grid, settings: TrainingSettings) -> Grid:
    """The grid that the network sees: the axes and extent of `field`, at the settings' resolution."""
    extent_mm = field.spacing_mm * field.shape
    if settings.matrix_voxels:
        shape = np.full(3, settings.matrix_voxels)
        spacing_mm = extent_mm / shape
    else:
        shape = np.maximum(np.ceil(extent_mm / settings.voxel_mm - 1e-3), 1)
        spacing_mm = np.full(3, settings.voxel_mm)
    if shape.prod() > MAX_WORKING_VOXELS:
        raise InputError(
            f"{subject} needs {shape.prod():,.0f} voxels of {settings.voxel_mm:g} mm, and the limit is "
            f"{MAX_WORKING_VOXELS:,}. Give a region around the treatment."
        )
    affine = field.affine * [*(spacing_mm / field.spacing_mm), 1]
    affine[:3, 3] = field.center_ras - affine[:3, :3] @ (shape - 1) / 2
    return Grid(tuple(int(size) for size in shape), affine)


def aligned_input(case: Case, name: str, grid: Grid) -> np.ndarray:
    """One input on `grid`, with NaN where it was not measured."""
    image, transform = case.images[name], case.transform_of(name)
    if transform is None and image.array[box := image.grid.box_around(grid.corners_ras)].size:
        image = image.crop(box)  # A region is often a small part of its scan.
    values = image.array.astype(np.float32)
    if name == "dose":
        # Infinity is an overflow, so a high dose. Dose spans decades: it is interpolated in its logarithm.
        measured = values > -np.inf
        values = np.log10(np.clip(values, *DOSE_RANGE_MIN))
    else:
        # Scanners and resamplers write zero where there is no data.
        measured = np.isfinite(values) & (values > 0)
    # Dividing by the resampled coverage keeps gaps from bleeding into their neighbours.
    total, coverage = (
        resample(image.with_array(array), grid, transform=transform).array
        for array in (np.where(measured, values, np.float32(0)), measured.astype(np.float32))
    )
    aligned = np.divide(total, coverage, out=np.full_like(total, np.nan), where=coverage >= 0.5)
    return 10**aligned if name == "dose" else aligned
