"""Predicting one case's non-perfused volume, and saying how far to believe it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.measure.agreement import volume_ml
from thermal_ablation.npv import Case, Model
from thermal_ablation.npv.alignment import reference_image
from thermal_ablation.npv.doubts import check_tissue_levels, doubts_about
from thermal_ablation.npv.model import SIMULATED_LABEL
from thermal_ablation.npv.preparation import prepare_features
from thermal_ablation.npv.scores import BASELINES, dose_lesion
from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.report import Answer, Number, Picture, Report, Status, slices
from thermal_ablation.settings import Settings, setting
from thermal_ablation.workflows.assessment import Assessment, MarginSettings, assess

DOSE_COLOR = "#ff8c1a"
DISAGREEMENT_COLOR = "#ff5fa2"
_ERROR_SOURCE = "model's held-out boundary"
_NOTABLE_BIAS_MM = 0.5


@dataclass(frozen=True)
class PredictionSettings(Settings):
    allow_simulated_model: bool = setting(
        False,
        "Allow a simulated model",
        "Apply a model that was trained on simulations to other images. The result means nothing clinically.",
        advanced=True,
    )


@dataclass(frozen=True, eq=False)
class Prediction:
    """The volumes lie on the grid of `background`, the first of the model's inputs from after ablation.

    `disagreement` is where some folds predict a lesion and others do not. `unseen` is where an input has no data.
    Any of `doubts` rules out a verdict of "covered".
    """

    model: Model
    background: Volume
    probability: Volume
    npv: Volume
    disagreement: Volume
    unseen: Volume
    dose_lesion: Volume | None
    doubts: list[str]
    device: str

    def assess(
        self, tumor: Volume | None, structures: Sequence[Volume] = (), settings: MarginSettings | None = None
    ) -> Assessment:
        error_mm = self.model.boundary_error_mm
        assessment = assess(
            tumor, self.npv, structures, settings, error_mm=error_mm, error_source=_ERROR_SOURCE, unknown=self.unseen
        )
        answer = assessment.answer
        if self.doubts and answer.status in (Status.GOOD, Status.INFO):
            answer = answer.doubted("Uncertain, see the warnings. If the prediction holds:")
        headline = f"{answer.headline} ({SIMULATED_LABEL}.)" if self.model.simulated else answer.headline
        numbers = [
            *answer.numbers,
            *([Number(BASELINES["dose"], volume_ml(self.dose_lesion), "mL", 2)] if self.dose_lesion else []),
            Number("Folds disagree", volume_ml(self.disagreement), "mL", 2),
            Number("Boundary error", error_mm, "mm"),
        ]
        warnings = [*self.doubts, *answer.warnings]
        if assessment.margin and (bias_mm := self.model.margin_bias_mm or 0) >= _NOTABLE_BIAS_MM:
            warnings.append(f"On held-out subjects, this model overstated the margin by {bias_mm:.1f} mm on average.")
        return replace(assessment, answer=Answer(headline, answer.status, numbers, warnings))

    def report(self, assessment: Assessment) -> Report:
        values: dict[str, Any] = {
            **assessment.values,
            "dose_lesion_ml": volume_ml(self.dose_lesion) if self.dose_lesion else None,
            "disagreement_ml": volume_ml(self.disagreement),
            "device": self.device,
            "model": self.model.summary,
        }
        settings = [assessment.settings, self.model.settings]
        title = "Predicted non-perfused volume"
        return Report(title, assessment.answer, values, self.pictures(assessment), assessment.tables, settings)

    def pictures(self, assessment: Assessment) -> list[Picture]:
        outlines = [slices.Outline("Predicted NPV", self.npv, slices.ZONE_COLOR)]
        outlines.append(slices.Outline("Folds disagree", self.disagreement, DISAGREEMENT_COLOR, dashed=True))
        if self.dose_lesion:
            outlines.append(slices.Outline(self.dose_lesion.name, self.dose_lesion, DOSE_COLOR))
        overlay = slices.Overlay("Probability", self.probability, 0.2, 1.0, "Purples")
        picture = slices.slice_picture(self.model.description, self.background, outlines, overlay=overlay)
        return [picture, *(assessment.pictures(self.background) if assessment.margin else [])]


def predict(
    case: Case, model: Model, settings: PredictionSettings | None = None, progress: Progress = no_progress
) -> Prediction:
    """It reads the case's images, region and `pre_transform`, and nothing from a follow-up."""
    from thermal_ablation.npv.ensemble import member_probabilities, on_grid

    if model.simulated and not case.simulated and not (settings or PredictionSettings()).allow_simulated_model:
        raise InputError(
            f"{model.name} was trained on simulations, and {case.subject} is not simulated. Train a model on your own "
            "cohort. To try this one anyway, allow a simulated model (--allow-simulated-model)."
        )
    progress(0, "Aligning the inputs")
    features = prepare_features(case, model.settings)
    check_tissue_levels(case, features, model)
    maps, device = member_probabilities(model.members, features, model.settings, part_of(progress, 0.2, 0.9))
    background = reference_image(case, model.settings.input_names)
    grid = background.grid
    inside = True if case.region is None else resample(case.region, grid).array
    mean, votes = maps.mean(axis=0), maps >= 0.5
    disputed = votes.max(axis=0) & ~votes.min(axis=0)
    probability = on_grid(mean, features, grid).array * inside
    dose = dose_lesion(case, grid) if "dose" in case.images else None
    suffix = " (simulated model)" if model.simulated else ""
    return Prediction(
        model,
        background,
        Volume(probability, grid, f"NPV probability{suffix}"),
        Volume(probability >= 0.5, grid, f"Predicted NPV{suffix}"),
        Volume(on_grid(disputed, features, grid).array & inside, grid, "Folds disagree"),
        Volume(np.logical_not(on_grid(features.covered, features, grid).array), grid, "Not seen"),
        dose and dose.with_array(dose.array & inside),
        doubts_about(case, features, model, mean >= 0.5, votes),
        device,
    )
