"""How well predicted regions agree with the segments, and with each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from thermal_ablation.dose.fit.cases import Patch
from thermal_ablation.dose.models import DoseModel
from thermal_ablation.measure.agreement import compare


@dataclass(frozen=True)
class Score:
    """Means over planes. Distances leave out the `empty_planes`, in which one of the two regions is empty."""

    dice: float | None
    mda_mm: float | None
    hausdorff_mm: float | None
    empty_planes: int


def score(
    patches: Sequence[Patch], boundary: str, model_for: Callable[[str], DoseModel], against: DoseModel | None = None
) -> Score:
    """Of each subject's model against the segments, or against another model's region."""
    found = []
    for patch in patches:
        segmented = patch.labels[boundary].inside

        def region(model: DoseModel | None, patch: Patch = patch, segmented: np.ndarray = segmented) -> np.ndarray:
            # Without a reading, as in the fibre, a model cannot be wrong; a hole there would add a false boundary.
            return segmented if model is None else np.where(patch.readable, patch.histories.is_lethal(model), segmented)

        predicted, truth = region(model_for(patch.subject)), region(against)
        agreement = compare(patch.volume(predicted), patch.volume(truth), voxel_centers=True)
        sizes = np.count_nonzero(predicted & patch.readable) + np.count_nonzero(truth & patch.readable)
        dice = 2 * np.count_nonzero(predicted & truth & patch.readable) / sizes if sizes else None
        found.append((dice, agreement.mda_mm, agreement.hausdorff_mm))
    columns = [[value for value in column if value is not None] for column in zip(*found, strict=True)]
    mean_dice, mda_mm, hausdorff_mm = (float(np.mean(column)) if column else None for column in columns)
    return Score(mean_dice, mda_mm, hausdorff_mm, len(found) - len(columns[1]))
