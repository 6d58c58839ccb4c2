"""`thermal-ablation iceball`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from thermal_ablation.cli.flags import MASK_HELP, add_settings, settings_from
from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report

if TYPE_CHECKING:
    from thermal_ablation.workflows.iceball import IceballMonitor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", type=Path, nargs="+", metavar="IMAGE", help="the scans, in the order of their taking")
    parser.add_argument(
        "--minutes", type=float, nargs="+", metavar="M", help="of freezing, for each scan. Default: from DICOM times"
    )
    add_monitor_arguments(parser)


def add_monitor_arguments(parser: argparse.ArgumentParser) -> None:
    several = {"nargs": "+", "action": "extend", "default": []}
    for flag, options in {
        "--probes": {"type": Path, "required": True, "metavar": "F.mrk.json", "help": "lines, tip first", **several},
        "--baseline": {"type": Path, "help": "the scan with the probes in place and no ice"},
        "--tumor": {"metavar": "MASK", "help": f"drawn on the baseline. {MASK_HELP}", **several},
        "--structure": {"metavar": "MASK", "help": "a structure at risk, drawn on the baseline", **several},
        "--probe-table": {"type": Path, "metavar": "CSV", "help": "minutes, length_mm, width_mm, beyond_tip_mm"},
    }.items():
        parser.add_argument(flag, **options)  # type: ignore[arg-type]
    add_settings(parser, IceballSettings)


def monitor_from(arguments: argparse.Namespace, baseline: Volume | None) -> "IceballMonitor":
    from thermal_ablation.io.masks import read_mask
    from thermal_ablation.io.probes import read_probe_table, read_probes
    from thermal_ablation.workflows.iceball import IceballMonitor

    return IceballMonitor(
        [probe for path in arguments.probes for probe in read_probes(path)],
        baseline,
        settings_from(arguments, IceballSettings),
        tumors=[read_mask(path) for path in arguments.tumor],
        structures=[read_mask(path) for path in arguments.structure],
        probe_table=arguments.probe_table and read_probe_table(arguments.probe_table),
    )


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    from thermal_ablation.io.iceball import read_scans
    from thermal_ablation.workflows.iceball import segment_procedure
    from thermal_ablation.workflows.iceball.procedure import write_procedure
    from thermal_ablation.workflows.iceball.times import COUNTED_FROM_BASELINE, minutes_since

    scans, times_s = read_scans([*arguments.images, *filter(None, [arguments.baseline])])
    baseline, baseline_s = (scans.pop(), times_s.pop()) if arguments.baseline else (None, None)
    minutes = arguments.minutes or minutes_since(baseline_s, times_s)
    report = write_procedure(segment_procedure(monitor_from(arguments, baseline), scans, minutes, (), progress), folder)
    if arguments.minutes:
        return report
    return replace(report, answer=replace(report.answer, warnings=[*report.answer.warnings, COUNTED_FROM_BASELINE]))
