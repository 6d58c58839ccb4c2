"""`demo dose`"""

import argparse
from dataclasses import replace
from pathlib import Path

from thermal_ablation.cli.thermometry import write_temperature
from thermal_ablation.dose.models import MODELS
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.series import write_series
from thermal_ablation.measure.agreement import compare
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.thermometry import simulate
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.workflows.dose import compute_dose
from thermal_ablation.workflows.dose_result import Targets
from thermal_ablation.workflows.thermometry import compute_temperature


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="another number gives another case")


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    case = simulate.simulate_laser(abs(arguments.seed))
    write_series(folder / "phase.nii.gz", case.phase)
    write_series(folder / "magnitude.nii.gz", case.magnitude)
    write_volume(folder / "tumor.nii.gz", case.tumor)
    write_volume(folder / "nerve.nii.gz", case.structure)
    settings = ThermometrySettings(te_ms=simulate.TE_MS, field_t=simulate.FIELD_T)
    measured = compute_temperature(case.phase, case.magnitude, settings, progress=progress)
    others = [MODELS[name] for name in ("henriques", "inner", "outer")]
    result = compute_dose(measured.temperature, targets=Targets(case.tumor, [case.structure]), compare_with=others)
    write_temperature(folder, measured)
    result.write(folder)
    report = result.after(measured).report()
    dice = compare(result.lesion.zone, compute_dose(case.true_temperature).lesion.zone).dice
    return replace(report, title="Thermal dose: a simulated case", values={**report.values, "dice_with_truth": dice})
