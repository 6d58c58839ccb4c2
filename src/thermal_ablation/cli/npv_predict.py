"""`npv predict COHORT.csv --model M`."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from thermal_ablation.cli.flags import add_settings, settings_from
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.npv.cohort import FOLLOW_UP, cohort_rows, read_case
from thermal_ablation.io.npv.model_file import read_model
from thermal_ablation.progress import Progress, part_of
from thermal_ablation.report import Report
from thermal_ablation.report.npv.cohort import cohort_report
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.npv.predict import Prediction, PredictionSettings, predict
from thermal_ablation.workflows.publish import write_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cohort", type=Path, metavar="COHORT.csv", help="a row for each case; no npv is needed")
    parser.add_argument("--model", type=Path, required=True, help="the model.safetensors that 'npv train' wrote")
    add_settings(parser, PredictionSettings)
    add_settings(parser, MarginSettings, skip=["safe_distance_mm"])


def write_prediction(folder: Path, prediction: Prediction) -> None:
    volumes = {name: getattr(prediction, name) for name in ("probability", "npv", "disagreement", "dose_lesion")}
    for name, volume in volumes.items():
        if volume is not None:
            write_volume(folder / f"{name}.nii.gz", volume)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    settings, margins = settings_from(arguments, PredictionSettings), settings_from(arguments, MarginSettings)
    model, rows = read_model(arguments.model), cohort_rows(arguments.cohort)
    summaries = []
    for index, row in enumerate(rows):
        case = read_case(row, skip=FOLLOW_UP)
        prediction = predict(case, model, settings, part_of(progress, index / len(rows), (index + 1) / len(rows)))
        report = prediction.report(prediction.assess(case.tumor, settings=margins))
        name = re.sub(r"[^A-Za-z0-9_-]", "_", case.subject)[:60]
        while (folder / name).exists():
            name += "_"
        (folder / name).mkdir()
        write_prediction(folder / name, prediction)
        if len(rows) > 1:  # A lone case's report is the command's own.
            write_results(folder / name, report)
            report = replace(report, pictures=())  # They hold the case's volumes.
        summaries.append((case.subject, name, report))
    return cohort_report(model, summaries)
