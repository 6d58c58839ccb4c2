"""`thermal-ablation demo iceball`."""

import argparse
from dataclasses import replace
from pathlib import Path

from thermal_ablation.progress import Progress, part_of
from thermal_ablation.report import Report
from thermal_ablation.workflows.iceball.procedure import write_procedure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo takes none."""


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    from thermal_ablation.iceball.detection.find import find_probes
    from thermal_ablation.iceball.simulation.demo import simulate_demo
    from thermal_ablation.io.images import write_volume
    from thermal_ablation.io.probes import write_probes
    from thermal_ablation.measure.agreement import compare
    from thermal_ablation.workflows.iceball import IceballMonitor, segment_procedure

    progress(0.0, "Simulating a freeze")
    demo = simulate_demo()
    case = demo.case
    probes = [each.probe for each in find_probes(case.baseline, len(case.freeze.probes), part_of(progress, 0.5, 0.7))]
    monitor = IceballMonitor(probes, case.baseline, tumors=[demo.tumor], structures=[demo.colon])
    procedure = segment_procedure(monitor, case.scans, case.freeze.minutes, (), part_of(progress, 0.7, 0.9))

    inputs = {"baseline": case.baseline, "tumor": demo.tumor, "colon": demo.colon}
    for minutes, scan, ice in zip(case.freeze.minutes, case.scans, case.true_ice, strict=True):
        inputs |= {f"freeze_{minutes:02.0f}min": scan, f"true_ice_{minutes:02.0f}min": ice}
    (folder / "case").mkdir()
    for name, volume in inputs.items():
        write_volume(folder / "case" / f"{name}.nii.gz", volume)
    write_probes(folder / "case" / "probes.mrk.json", probes)
    report = write_procedure(procedure, folder)
    dice = [compare(scan.ice, ice).dice for scan, ice in zip(procedure.scans, case.true_ice, strict=True)]
    return replace(report, title="Iceball (simulated case)", values={**report.values, "dice_against_truth": dice})
