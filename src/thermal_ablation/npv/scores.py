"""Agreement with the final non-perfused volume, for networks and for what they must beat."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.measure.agreement import compare
from thermal_ablation.measure.margin import measure_margin
from thermal_ablation.npv.alignment import aligned_input
from thermal_ablation.npv.case import Case
from thermal_ablation.npv.preparation import Reference

LETHAL_CEM43_MIN = 240.0
BASELINES = {"dose": "CEM43 ≥ 240", "day0_npv": "Day-0 NPV", "second_reader": "Second reader"}


@dataclass(frozen=True)
class Score:
    """On the full volume, and on the part that all images cover. None is undefined, because a mask is empty."""

    dice: float | None
    mda_mm: float | None
    hausdorff95_mm: float | None
    reduced_dice: float | None
    reduced_mda_mm: float | None


def score(predicted: np.ndarray, reference: Reference) -> Score:
    """`predicted` is a mask on the reference's grid. Distances are the paper's, between boundary voxels."""
    npv = reference.npv
    full, reduced = (
        compare(npv.with_array(predicted & where), npv.with_array(npv.array & where), voxel_centers=True)
        for where in (reference.region, reference.reduced)
    )
    return Score(full.dice, full.mda_mm, full.hausdorff95_mm, reduced.dice, reduced.mda_mm)


def overstated_margin_mm(predicted: np.ndarray, reference: Reference) -> float | None:
    """The predicted minimal margin minus the true one. None without a tumour, or if either is unknown."""
    tumor, npv = reference.tumor, reference.npv
    if tumor is None or not tumor.array.any():
        return None
    found_mm, true_mm = (
        measure_margin(tumor, npv.with_array(zone & reference.region)).minimal_margin_mm
        for zone in (predicted, npv.array)
    )
    return None if found_mm is None or true_mm is None else found_mm - true_mm


def dose_lesion(case: Case, grid: Grid) -> Volume:
    lesion, box = np.zeros(grid.shape, bool), grid.box_around(case.images["dose"].grid.corners_ras)
    if lesion[box].size:
        # The slack keeps a dose of exactly 240 inside, after its logarithm was taken and undone.
        lesion[box] = aligned_input(case, "dose", grid.crop(box)) >= LETHAL_CEM43_MIN * (1 - 1e-5)
    return Volume(lesion, grid, BASELINES["dose"])


def baseline_scores(case: Case, reference: Reference) -> dict[str, Score]:
    """The score of each of `BASELINES` that the case has."""
    grid = reference.npv.grid
    masks = {
        "dose": dose_lesion(case, grid) if "dose" in case.images else None,
        "day0_npv": case.day0_npv and resample(case.day0_npv, grid),
        "second_reader": case.second_reader and resample(case.second_reader, grid, transform=case.npv_transform),
    }
    return {name: score(mask.array, reference) for name, mask in masks.items() if mask is not None}


def mean_of(values: Iterable[float | None]) -> float | None:
    """The mean of those that are defined."""
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def mean_score(scores: Iterable[Score]) -> Score:
    rows = [vars(each) for each in scores]
    return Score(**{name: mean_of(row[name] for row in rows) for name in Score.__annotations__})
