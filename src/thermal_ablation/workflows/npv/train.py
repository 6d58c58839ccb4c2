"""Training a model for use: an ensemble of folds, each scored on the subjects that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from thermal_ablation.measure.agreement import volume_ml
from thermal_ablation.npv import Case, Model, TrainingSettings
from thermal_ablation.npv.folds import split_subjects
from thermal_ablation.npv.model import SubjectRecord
from thermal_ablation.npv.preparation import Subject
from thermal_ablation.npv.trial import Trial
from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.report import Report
from thermal_ablation.report.npv.evaluation import training_report
from thermal_ablation.settings import Settings, setting
from thermal_ablation.workflows.npv.cluster import ClusterSettings, open_workers
from thermal_ablation.workflows.npv.cohort import check_cohort
from thermal_ablation.workflows.npv.cross_validation import Watcher, cross_validate, member_of


@dataclass(frozen=True)
class EnsembleSettings(Settings):
    folds: int = setting(
        5, "Folds", "Networks in the model. Each is tested on its own share of the subjects.", minimum=2, maximum=50
    )


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    trial: Trial
    warnings: list[str]

    def report(self) -> Report:
        return training_report(self.model, self.trial, self.warnings)


def train(
    cases: Sequence[Case],
    settings: TrainingSettings | None = None,
    ensemble: EnsembleSettings | None = None,
    *,
    cluster: ClusterSettings | None = None,
    checkpoints: Path | None = None,
    watcher: Watcher | None = None,
    progress: Progress = no_progress,
) -> Training:
    """With `checkpoints`, a folder, the same call goes on from where an earlier one was stopped."""
    settings = settings or TrainingSettings()
    splits = split_subjects([case.subject for case in cases], (ensemble or EnsembleSettings()).folds, settings.seed)
    cohort = check_cohort(cases, part_of(progress, 0, 0.03))
    warnings = cohort.warnings(settings)
    settings = cohort.with_inputs(settings)
    subjects = cohort.prepare(settings)
    with open_workers(cluster or ClusterSettings(), len(splits)) as workers:
        folds = cross_validate(
            subjects, splits, settings, workers, checkpoints, part_of(progress, 0.03, 1), watcher=watcher
        )
    trial = Trial(settings, folds, cohort.baselines, cohort.simulated)
    records = [_record(cohort.cases[subject.name], subject, trial) for subject in subjects]
    return Training(Model(settings, [member_of(fold.state) for fold in folds], records), trial, warnings)


def _record(case: Case, subject: Subject, trial: Trial) -> SubjectRecord:
    dose = trial.baselines[case.subject].get("dose")
    return SubjectRecord(
        [case.fingerprints[name] for name in trial.settings.input_names],
        volume_ml(subject.reference.npv),
        subject.features.voxel_diagonal_mm,
        subject.features.tissue_levels,
        case.region is not None,
        case.simulated,
        trial.held_out[case.subject],
        trial.overstated_margins_mm[case.subject],
        dose.dice if dose else None,
    )
