"""Scoring the default method and the paper's on the neck phantom."""

import importlib.util
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermal_ablation.microwave.datasets import PlannedSampler
from thermal_ablation.microwave.model import Model
from thermal_ablation.microwave.paper import PaperMethod
from thermal_ablation.microwave.patient import HARSH, Conditions
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.scores import Scores
from thermal_ablation.microwave.settings import EvaluationSettings, MonitorSettings
from thermal_ablation.microwave.trials import Trials, patient_trials, planned_trials
from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.report import Answer, Number, Report, Status, Table
from thermal_ablation.report.microwave.curves import errors_picture, loss_picture

_CONDITIONS = {"mismatch": Conditions(), "harsh": HARSH}
_SAMPLES = {"paper": 1500, "literal": 1500, "mismatch": 960, "harsh": 480}
_DEFAULT, _PAPER = "Default method", "Paper's method"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`scores` is by method, then region. `safety` is empty for presets without patients."""

    settings: EvaluationSettings
    trials: Trials
    safety: dict[str, Trials]
    paper: PaperMethod | None
    scores: dict[str, list[Scores]]

    def values(self) -> dict[str, Any]:
        names = [region.name.lower() for region in self.trials.setup.regions]
        values: dict[str, Any] = {"preset": self.settings.preset, "samples": len(self.trials.readings)}
        for index, name in enumerate(names):
            values[name] = _score_values(self.scores[_DEFAULT][index]) | self.trials.figures(index)
            values[name] |= self.trials.without_provisional(index)
        values["paper_method"] = self.paper and {
            name: _score_values(scores) for name, scores in zip(names, self.scores[_PAPER], strict=True)
        }
        values["hot_cord_called_unheated"] = {
            name: dict(zip(("count", "of"), trials.missed(names.index("cord")), strict=True))
            for name, trials in self.safety.items()
            if trials.readings
        }
        return values

    def report(self) -> Report:
        values, regions = self.values(), self.trials.setup.regions
        everything = [(method, scores) for method, listed in self.scores.items() for scores in listed]
        warnings = ["All data are simulated."]
        if self.settings.preset == "paper":
            warnings.append(
                "This preset's noise and perturbation are kinder than the paper's text; 'literal' follows it."
            )
        if (cord := values["cord"])["provisional"]:
            warnings.append(
                f"The cord was only 'probably unheated' in {cord['provisional']:.0%} of sweeps. "
                f"If those count as wrong too, its accuracy is {cord['confirmed_accuracy']:.3f}."
            )
        if self.settings.paper_method and not self.paper:
            warnings.append("The paper's method was not scored, because PyTorch is not installed.")
        answer = Answer(
            f"Share of right statuses in the {self.settings.preset} preset; 'unreliable' counts as wrong.",
            Status.INFO,
            [Number(f"{method}, {scores.region.name}", scores.accuracy, "", 3) for method, scores in everything],
            warnings,
        )
        pictures = [
            errors_picture(
                {
                    region.name: {method: listed[index].errors_by_rise for method, listed in self.scores.items()}
                    for index, region in enumerate(regions)
                }
            )
        ]
        if self.paper:
            folds = zip(regions, self.paper.folds, strict=True)
            pictures.append(loss_picture({region.name: (f.training_loss, f.validation_loss) for region, f in folds}))
        tables = [
            Table(
                "Default method: temperatures",
                [
                    "Region",
                    "RMS error (°C)",
                    "95% intervals that hold",
                    "Half-width (°C)",
                    "Accuracy if forced to answer",
                ],
                [[region.name, *self.trials.figures(index).values()] for index, region in enumerate(regions)],
            ),
            Table(
                "A cord at +3 °C called unheated",
                ["Condition", "Times", "Of"],
                [[name.replace("_", " "), *row.values()] for name, row in values["hot_cord_called_unheated"].items()],
            ),
            *(_confusion_table(method, scores) for method, scores in everything),
        ]
        return Report("Microwave monitoring: evaluation", answer, values, pictures, tables, [self.settings])


def evaluate(settings: EvaluationSettings | None = None, progress: Progress = no_progress) -> Evaluation:
    """Under the paper's two readings its networks are scored as it does, on their folds; otherwise on the patients."""
    settings = settings or EvaluationSettings()
    setup, random = neck_phantom(), np.random.default_rng(settings.seed)
    planned = Model.planned(setup).solve(tolerance=1e-6)
    sampler = PlannedSampler(setup, planned, random)
    conditions, literal = _CONDITIONS.get(settings.preset), settings.preset == "literal"
    count, share = settings.samples or _SAMPLES[settings.preset], 0.75 if conditions else 0.3
    monitoring, reading = MonitorSettings.from_dict(settings.to_dict()), part_of(progress, 0, share)
    if conditions:
        trials, safety = patient_trials(setup, planned, conditions, count, random, monitoring, reading)
    else:
        trials, safety = planned_trials(setup, planned, sampler, count, literal, monitoring, reading), {}
    scores, paper = {_DEFAULT: [trials.scores(index) for index in range(len(setup.regions))]}, None
    if settings.paper_method and importlib.util.find_spec("torch"):
        paper = PaperMethod(
            setup,
            planned,
            sampler,
            literal=literal,
            conditions=conditions,
            epochs=settings.epochs,
            seed=settings.seed,
            progress=part_of(progress, share, 1),
        )
        scores[_PAPER] = paper.validation_scores
        if conditions:
            classes = paper.classify(np.array(trials.changes)).T
            scores[_PAPER] = [Scores(region, trials.truth(at), classes[at]) for at, region in enumerate(setup.regions)]
    return Evaluation(settings, trials, safety, paper, scores)


def _score_values(scores: Scores) -> dict[str, Any]:
    return {
        "accuracy": scores.accuracy,
        "unreliable": scores.unreliable,
        "dice": dict(zip(scores.region.classes, scores.dice, strict=True)),
        "matthews": dict(zip(scores.region.classes, scores.matthews, strict=True)),
        "confusion": scores.confusion,
        "errors_by_rise_c": {f"{rise:g}": share for rise, share in scores.errors_by_rise.items()},
    }


def _confusion_table(method: str, scores: Scores) -> Table:
    rows = zip(scores.region.classes, scores.confusion.tolist(), scores.dice, scores.matthews, strict=True)
    columns = ["Truth", *(f"Called {name}" for name in scores.columns), "Dice", "Matthews"]
    return Table(f"{method}: {scores.region.name}", columns, [[name, *counts, *rest] for name, counts, *rest in rows])
