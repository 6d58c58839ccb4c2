"""`npv evaluate COHORT.csv`."""

import argparse
from pathlib import Path

from thermal_ablation.cli.flags import settings_from
from thermal_ablation.cli.npv_train import add_cohort_arguments, training_settings
from thermal_ablation.io.npv.checkpoint import CHECKPOINTS
from thermal_ablation.io.npv.cohort import read_cohort
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.evaluate import COMPARISONS, evaluate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cohort_arguments(parser)
    parser.add_argument("--compare", nargs="+", choices=COMPARISONS, default=(), help="also vary each of these in turn")


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    settings, cluster = training_settings(arguments), settings_from(arguments, ClusterSettings)
    return evaluate(
        read_cohort(arguments.cohort),
        settings,
        compare=arguments.compare,
        cluster=cluster,
        checkpoints=arguments.out / CHECKPOINTS,
        progress=progress,
    ).report()
