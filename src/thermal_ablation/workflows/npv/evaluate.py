"""Scoring models on subjects that they never saw, and comparing them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from thermal_ablation.errors import InputError
from thermal_ablation.npv import PRESETS, Case, TrainingSettings
from thermal_ablation.npv.folds import split_subjects
from thermal_ablation.npv.inputs import COMBINATIONS
from thermal_ablation.npv.settings import AUGMENTATIONS, NETWORKS
from thermal_ablation.npv.trial import Trial
from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.report import Report
from thermal_ablation.report.npv.evaluation import evaluation_report
from thermal_ablation.workflows.npv.cluster import ClusterSettings, open_workers
from thermal_ablation.workflows.npv.cohort import Cohort, check_cohort
from thermal_ablation.workflows.npv.cross_validation import cross_validate

COMPARISONS = ("networks", "inputs", "augmentations", "presets")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`main` has the settings that were asked for. `comparisons` has each comparison's models, by name."""

    main: Trial
    comparisons: dict[str, dict[str, Trial]]
    warnings: list[str]

    def report(self) -> Report:
        return evaluation_report(self.main, self.comparisons, self.warnings)


def evaluate(
    cases: Sequence[Case],
    settings: TrainingSettings | None = None,
    *,
    compare: Collection[str] = (),
    cluster: ClusterSettings | None = None,
    checkpoints: Path | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Leave one subject out. Each of `compare` (see `COMPARISONS`) varies one thing in `settings`."""
    settings = settings or TrainingSettings()
    splits = split_subjects([case.subject for case in cases], len(cases), settings.seed)
    cohort = check_cohort(cases, part_of(progress, 0, 0.02))
    warnings = cohort.warnings(settings)
    settings = cohort.with_inputs(settings)
    groups = {name: _variants(name, settings, cohort, warnings) for name in compare}
    distinct = list(dict.fromkeys([settings, *(each for group in groups.values() for each in group.values())]))
    trials = {}
    subjects = cohort.prepare(settings)
    with open_workers(cluster or ClusterSettings(), len(splits)) as workers:
        for index, variant in enumerate(distinct):
            part = part_of(progress, 0.02 + 0.98 * index / len(distinct), 0.02 + 0.98 * (index + 1) / len(distinct))
            subjects = cohort.prepare(variant) if index else subjects
            folds = cross_validate(subjects, splits, variant, workers, checkpoints, part, keep_weights=False)
            trials[variant] = Trial(variant, folds, cohort.baselines, cohort.simulated)
    named = {name: {label: trials[each] for label, each in group.items()} for name, group in groups.items()}
    return Evaluation(trials[settings], named, warnings)


def _variants(
    name: str, settings: TrainingSettings, cohort: Cohort, warnings: list[str]
) -> dict[str, TrainingSettings]:
    if name == "networks":
        return {network: replace(settings, network=network) for network in NETWORKS}
    if name == "presets":
        return {label: replace(each, inputs=settings.inputs, seed=settings.seed) for label, each in PRESETS.items()}
    if name == "augmentations":
        variants = {level: replace(settings, augmentation=level) for level in AUGMENTATIONS}
        if not any(subject.deformations_mm for subject in cohort.prepare(settings)):
            warnings.append(
                "Deformations were not compared: the cohort has no non-rigid transforms to learn them from."
            )
            del variants["all"]
        return variants
    if name == "inputs":
        possible = [number for number, inputs in COMBINATIONS.items() if set(inputs) <= set(cohort.inputs)]
        if lacking := [number for number in COMBINATIONS if number not in possible]:
            warnings.append(f"Input combinations {', '.join(lacking)} were not compared: subjects lack their images.")
        return {number: cohort.with_inputs(replace(settings, inputs=number)) for number in possible}
    raise InputError(f"'{name}' is not a comparison. Choose from: {', '.join(COMPARISONS)}.")
