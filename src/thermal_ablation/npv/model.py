"""A trained model: the networks of its folds, and the record of how far to trust them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermal_ablation.npv.scores import Score, mean_of
from thermal_ablation.npv.settings import TrainingSettings
from thermal_ablation.npv.state import Arrays

SIMULATED_LABEL = "Trained on simulations: not for real images"
_LEAST_USEFUL_DICE = 0.5


@dataclass(frozen=True, eq=False)
class Member:
    """Its probability is sigmoid(sharpness × (logits - logit(threshold))), so that 0.5 is its outline."""

    weights: Arrays
    threshold: float
    sharpness: float


@dataclass(frozen=True)
class SubjectRecord:
    """One subject of the cohort, without its name. `held_out` comes from the fold that never saw it.

    The voxel is the network's. With a fixed matrix, it follows from the size of the subject's images.
    """

    fingerprints: list[str]
    npv_ml: float
    voxel_diagonal_mm: float
    tissue_levels: dict[str, float]
    had_region: bool
    simulated: bool
    held_out: Score
    overstated_margin_mm: float | None
    dose_threshold_dice: float | None


@dataclass(frozen=True, eq=False)
class Model:
    settings: TrainingSettings
    members: list[Member]
    subjects: list[SubjectRecord]
    name: str = "model"

    @property
    def simulated(self) -> bool:
        return any(subject.simulated for subject in self.subjects)

    @property
    def held_out_dice(self) -> float | None:
        return mean_of(subject.held_out.dice for subject in self.subjects)

    @property
    def dose_threshold_dice(self) -> float | None:
        return mean_of(subject.dose_threshold_dice for subject in self.subjects)

    @property
    def margin_bias_mm(self) -> float | None:
        """By how much held-out margins were overstated on average. An outline that is too smooth does that."""
        return mean_of(subject.overstated_margin_mm for subject in self.subjects)

    @property
    def boundary_error_mm(self) -> float:
        """The 95th-percentile surface distance that nine in ten held-out subjects stayed within, plus half a voxel.

        A margin is the worst point of a surface, so the mean distance would flatter it, and the network smooths over
        what is smaller than its voxel's diagonal. A lesion that was missed or invented counts as infinite.
        A narrow gap in a lesion can escape the percentile, so a subject's overstated margin counts if it is larger.
        """
        errors_mm = [
            max(math.inf if (mm := each.held_out.hausdorff95_mm) is None else mm, each.overstated_margin_mm or 0)
            for each in self.subjects
            if each.held_out.dice is not None
        ]
        held_out_mm = float(np.percentile(errors_mm, 90, method="inverted_cdf")) if errors_mm else math.inf
        return held_out_mm + max(subject.voxel_diagonal_mm for subject in self.subjects) / 2

    @property
    def weaknesses(self) -> list[str]:
        dice, dose_dice = self.held_out_dice or 0.0, self.dose_threshold_dice
        found = []
        if dice < _LEAST_USEFUL_DICE:
            found.append(f"The model is weak: its held-out Dice is {dice:.2f}.")
        if dose_dice is not None and dice <= dose_dice:
            found.append(f"The model did no better than the dose threshold, whose Dice was {dose_dice:.2f}.")
        if math.isinf(self.boundary_error_mm):
            found.append("The model missed or invented whole lesions when held out, so its boundary error is unknown.")
        return found

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "description": self.description,
            "simulated": self.simulated,
            "inputs": self.settings.input_names,
            "held_out_dice": self.held_out_dice,
            "dose_threshold_dice": self.dose_threshold_dice,
            "margin_bias_mm": self.margin_bias_mm,
            "boundary_error_mm": self.boundary_error_mm,
        }

    @property
    def description(self) -> str:
        dice, error_mm = self.held_out_dice, self.boundary_error_mm
        return (
            f"{SIMULATED_LABEL + '. ' if self.simulated else ''}{len(self.members)} × {self.settings.network}, "
            f"from {len(self.subjects)} subjects. Held out: Dice {'unknown' if dice is None else f'{dice:.2f}'}, "
            f"boundary error {f'{error_mm:.1f} mm' if math.isfinite(error_mm) else 'unknown'}."
        )
