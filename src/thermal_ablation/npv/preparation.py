"""A case as a network reads it, and as it is trained on and scored."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.npv.alignment import aligned_input, analysed_region, working_grid
from thermal_ablation.npv.case import Case
from thermal_ablation.npv.checks import check_present, check_values
from thermal_ablation.npv.deformations import nonrigid_field_mm
from thermal_ablation.npv.inputs import THERMAL
from thermal_ablation.npv.scaling import scaled_channels, tissue_level
from thermal_ablation.npv.settings import TrainingSettings


@dataclass(frozen=True, eq=False)
class Features:
    """Made only of what exists on the day of treatment. The arrays lie on `grid`.

    `seen` is the part of the region in which any input has data, and `covered` that in which all have.
    """

    grid: Grid
    channels: np.ndarray
    seen: np.ndarray
    covered: np.ndarray
    tissue_levels: dict[str, float]

    @property
    def voxel_diagonal_mm(self) -> float:
        return float(np.linalg.norm(self.grid.spacing_mm))


@dataclass(frozen=True, eq=False)
class Reference:
    """What predictions are scored against, on the grid of the case's own images.

    The full volume is `region`. The `reduced` one is its part that all of the case's images cover.
    """

    npv: Volume
    region: np.ndarray
    reduced: np.ndarray
    tumor: Volume | None


@dataclass(frozen=True, eq=False)
class Subject:
    """A labelled case. `label` lies on the features' grid, and is between 0 and 1 at the lesion's edge."""

    name: str
    features: Features
    label: np.ndarray
    deformations_mm: list[np.ndarray]
    reference: Reference


def prepare_features(case: Case, settings: TrainingSettings) -> Features:
    names = settings.input_names
    check_present(case, names)
    region = analysed_region(case, names)
    grid = working_grid(case.subject, region.grid, settings)
    inside = resample(region, grid).array
    images = {name: aligned_input(case, name, grid) for name in names}
    measured = np.stack([np.isfinite(image) & inside for image in images.values()])
    levels = {}
    for name, where in zip(names, measured, strict=True):
        values = images[name][where]
        check_values(case, name, values)
        if name not in THERMAL:
            levels[name] = tissue_level(values)
    return Features(grid, scaled_channels(images, levels, settings), measured.max(axis=0), measured.min(axis=0), levels)


def prepare_reference(case: Case) -> Reference:
    """It does not depend on the settings, so that all models are scored on the same voxels."""
    if case.npv is None:
        raise InputError(f"{case.subject} has no npv. Training and scoring need the final non-perfused volume.")
    region = analysed_region(case, list(case.images))
    npv = resample(case.npv, region.grid, transform=case.npv_transform)
    if case.npv.array.any() and not (npv.array & region.array).any():
        raise InputError(
            f"{case.subject}: the npv ({case.npv.name}) lies outside the images or the region. "
            "Register the follow-up scan, and give the result as npv_transform."
        )
    covered = np.logical_and.reduce([np.isfinite(aligned_input(case, name, region.grid)) for name in case.images])
    return Reference(npv, region.array, region.array & covered, case.tumor)


def prepare_subject(case: Case, reference: Reference, settings: TrainingSettings) -> Subject:
    features = prepare_features(case, settings)
    # Cut at one half, the many voxels that a coarser grid splits evenly would all join the lesion.
    npv = reference.npv.with_array(reference.npv.array.astype(np.float32))
    label = resample(npv, features.grid).array * features.seen
    transforms = [each for each in (case.pre_transform, case.npv_transform, *case.deformations) if each is not None]
    fields_mm = [nonrigid_field_mm(transform, features.grid) for transform in transforms]
    return Subject(case.subject, features, label, [field for field in fields_mm if field is not None], reference)
