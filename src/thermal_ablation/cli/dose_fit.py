"""`dose-fit COHORT.csv`"""

import argparse
from pathlib import Path

from thermal_ablation.cli.flags import add_settings, settings_from
from thermal_ablation.io.dose_cohort import DoseCohort
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.workflows.dose_fit import FitSettings, fit_dose_models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cohort",
        metavar="COHORT.csv",
        help="one row for each plane: subject, temperature, core, ring; optionally tumor, exclude, transform, frame_s",
    )
    add_settings(parser, FitSettings)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    result = fit_dose_models(DoseCohort(arguments.cohort), settings_from(arguments, FitSettings), progress)
    result.write_models(folder)
    return result.report
