"""`demo mwi`"""

import argparse
from dataclasses import replace
from pathlib import Path

from thermal_ablation.io.microwave.setup_file import SETUP_FILE, write_setup
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.treatment import DEMO, simulate_treatment
from thermal_ablation.progress import Progress, part_of
from thermal_ablation.report import Report
from thermal_ablation.workflows.microwave.files import write_monitoring, write_treatment
from thermal_ablation.workflows.microwave.monitor import monitor_sweeps
from thermal_ablation.workflows.microwave.monitor_report import monitor_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="another number gives another case")


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    setup = neck_phantom()
    treatment = simulate_treatment(setup, replace(DEMO, seed=arguments.seed), part_of(progress, 0, 0.5))
    write_setup(folder / SETUP_FILE, setup)
    write_treatment(folder, setup, treatment)
    monitor = monitor_sweeps(setup, [treatment.baseline], treatment.sweeps, progress=part_of(progress, 0.5, 1))
    write_monitoring(folder, monitor)
    report = monitor_report(monitor)
    truth = {region.name: rise_c for region, rise_c in zip(setup.regions, treatment.rises_c[-1], strict=True)}
    return replace(report, title=f"{report.title}: a simulated case", values={**report.values, "true_rise_c": truth})
