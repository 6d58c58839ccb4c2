"""Whether a model can be trusted on a case."""

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.npv.case import Case
from thermal_ablation.npv.inputs import INPUTS, MAPS
from thermal_ablation.npv.model import Model
from thermal_ablation.npv.preparation import Features

_MOST_LEVEL_RATIO = 4.0
_MOST_UNCOVERED_SHARE = 0.1
_LEAST_UNANIMOUS_SHARE = 0.5
_MOST_VOLUME_RATIO = 2.0
_MOST_VOXEL_RATIO = 1.25


def check_tissue_levels(case: Case, features: Features, model: Model) -> None:
    """T1 and T2 differ twentyfold, so this catches one map given as the other."""
    for name in (name for name in MAPS if name in features.tissue_levels):
        level = features.tissue_levels[name]
        known = [subject.tissue_levels.get(name, level) for subject in model.subjects]
        if not min(known) / _MOST_LEVEL_RATIO <= level <= max(known) * _MOST_LEVEL_RATIO:
            raise InputError(
                f"{case.subject}: {name} ({case.images[name].name}) is typically {level:.4g}, where the model's cohort "
                f"had {np.median(known):.4g}. Give the {INPUTS[name].split(',')[0]}, in the cohort's unit."
            )


def doubts_about(case: Case, features: Features, model: Model, lesion: np.ndarray, votes: np.ndarray) -> list[str]:
    """`lesion` is the ensemble's mask and `votes` each member's, on the features' grid."""
    doubts = model.weaknesses
    if model.simulated and not case.simulated:
        doubts.append("The model has seen only simulations. Its result on these images means nothing clinically.")
    fingerprints = {case.fingerprints[name] for name in model.settings.input_names}
    if any(fingerprints == set(subject.fingerprints) for subject in model.subjects):
        doubts.append("The model was trained on this case, so the result flatters it.")
    if case.region is None and any(subject.had_region for subject in model.subjects):
        doubts.append("The model was trained inside regions, and this case has none. Noise may be taken for a lesion.")
    known_mm = [subject.voxel_diagonal_mm for subject in model.subjects]
    if not min(known_mm) / _MOST_VOXEL_RATIO <= features.voxel_diagonal_mm <= max(known_mm) * _MOST_VOXEL_RATIO:
        doubts.append("The model's fixed matrix shows this case at another scale than its cohort. Give a like region.")
    if not lesion.any():
        return doubts
    if (uncovered := 1 - features.covered[lesion].mean()) > _MOST_UNCOVERED_SHARE:
        doubts.append(f"{uncovered:.0%} of the predicted lesion lies where an input has no data.")
    if (unanimous := votes.min(axis=0)[lesion].mean()) < _LEAST_UNANIMOUS_SHARE:
        doubts.append(f"The folds all agree on only {unanimous:.0%} of the predicted lesion.")
    lesion_ml, largest_ml = lesion.sum() * features.grid.voxel_ml, max(subject.npv_ml for subject in model.subjects)
    if lesion_ml > _MOST_VOLUME_RATIO * largest_ml:
        doubts.append(f"The lesion of {lesion_ml:.1f} mL is far beyond the model's largest, of {largest_ml:.1f} mL.")
    return doubts
