"""`npv train COHORT.csv`."""

import argparse
from pathlib import Path

from thermal_ablation.cli.flags import add_settings, settings_from
from thermal_ablation.errors import InputError
from thermal_ablation.io.json_file import read_json
from thermal_ablation.io.npv.checkpoint import CHECKPOINTS
from thermal_ablation.io.npv.cohort import read_cohort
from thermal_ablation.io.npv.curves import CURVES_FILE, write_curves
from thermal_ablation.io.npv.model_file import MODEL_FILE, write_model
from thermal_ablation.npv import PRESETS, TrainingSettings
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.train import EnsembleSettings, train


def add_cohort_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cohort", type=Path, metavar="COHORT.csv", help="a row for each subject, with its npv")
    parser.add_argument("--preset", choices=PRESETS, default="default", help="the recipe that other flags change")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="take settings from an earlier result.json")
    add_settings(parser, TrainingSettings)
    add_settings(parser, ClusterSettings)


def training_settings(arguments: argparse.Namespace) -> TrainingSettings:
    stored = read_json(arguments.settings).get("settings") if arguments.settings else {}
    if not isinstance(stored, dict):
        raise InputError(f"{arguments.settings} has no settings. Give the result.json of a training or evaluation.")
    return TrainingSettings.from_dict(PRESETS[arguments.preset].to_dict() | stored | vars(arguments))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cohort_arguments(parser)
    add_settings(parser, EnsembleSettings)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    settings, ensemble = training_settings(arguments), settings_from(arguments, EnsembleSettings)
    checkpoints = arguments.out / CHECKPOINTS
    training = train(
        read_cohort(arguments.cohort),
        settings,
        ensemble,
        cluster=settings_from(arguments, ClusterSettings),
        checkpoints=checkpoints,
        watcher=lambda states: write_curves(checkpoints / CURVES_FILE, states),
        progress=progress,
    )
    write_model(folder / MODEL_FILE, training.model)
    write_curves(folder / CURVES_FILE, {fold.split.fold: fold.state for fold in training.trial.folds})
    return training.report()
