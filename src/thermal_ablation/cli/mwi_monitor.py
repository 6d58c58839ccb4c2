"""`mwi monitor`"""

import argparse
from pathlib import Path

from thermal_ablation.cli.flags import add_settings, settings_from
from thermal_ablation.io.microwave.setup_file import read_setup
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.progress import Progress, part_of
from thermal_ablation.report import Report
from thermal_ablation.workflows.microwave.files import read_sweeps, write_monitoring
from thermal_ablation.workflows.microwave.monitor import monitor_sweeps
from thermal_ablation.workflows.microwave.monitor_report import monitor_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("setup", type=Path, help="the file from 'mwi prepare', or its folder")
    parser.add_argument("sweeps", type=Path, nargs="+", help="Touchstone files, or folders of them")
    parser.add_argument(
        "--baseline",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="sweeps from before the heating, which are averaged; by default those named baseline*, or else the first",
    )
    add_settings(parser, MonitorSettings)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    settings, setup = settings_from(arguments, MonitorSettings), read_setup(arguments.setup)
    baselines, sweeps = read_sweeps(setup, arguments.baseline, arguments.sweeps, part_of(progress, 0, 0.2))
    monitor = monitor_sweeps(setup, baselines, sweeps, settings, part_of(progress, 0.2, 1))
    write_monitoring(folder, monitor)
    return monitor_report(monitor)
