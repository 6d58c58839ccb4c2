"""`thermal-ablation probes`."""

import argparse
from pathlib import Path

from thermal_ablation.progress import Progress
from thermal_ablation.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE", help="the scan with the probes in place and no ice")
    parser.add_argument("--count", type=int, required=True, metavar="N", help="the number of probes")


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    from thermal_ablation.iceball.detection.find import find_probes
    from thermal_ablation.io.images import read_volume
    from thermal_ablation.io.probes import write_probes
    from thermal_ablation.workflows.iceball.probes import probe_report

    baseline = read_volume(arguments.baseline)
    found = find_probes(baseline, arguments.count, progress)
    write_probes(folder / "probes.mrk.json", [each.probe for each in found])
    return probe_report(baseline, found, arguments.count)
