"""`thermometry PHASE`"""

import argparse
import dataclasses
from pathlib import Path

from thermal_ablation.cli.flags import MASK_HELP, add_settings, settings_from
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.phase_series import read_phase
from thermal_ablation.io.series import write_sequence, write_series
from thermal_ablation.progress import Progress, part_of
from thermal_ablation.report import Report
from thermal_ablation.report.combine import combine
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.workflows.thermometry import ThermometryResult, compute_temperature


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("phase", metavar="PHASE", help="a 4D image of phase, a Slicer sequence or a DICOM folder")
    parser.add_argument("--magnitude", metavar="IMAGE", help="shows where there is signal, and movement")
    add_masks(parser)
    add_settings(parser, ThermometrySettings)


def add_masks(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reference", metavar="MASK", help=f"unheated tissue; found if not given. {MASK_HELP}")
    parser.add_argument("--fat", metavar="MASK", help="fat, which reads cold while it burns; it becomes unknown")


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    reference, fat = (read_mask(path) if path else None for path in (arguments.reference, arguments.fat))
    settings = settings_from(arguments, ThermometrySettings)
    planes = read_phase(arguments.phase, arguments.magnitude, settings, part_of(progress, 0, 0.3))
    reports = {}
    for number, plane in enumerate(planes, start=1):
        step = part_of(progress, 0.3 + 0.7 * (number - 1) / len(planes), 0.3 + 0.7 * number / len(planes))
        result = compute_temperature(
            plane.phase, plane.magnitude, plane.settings, reference=reference, fat=fat, progress=step
        )
        result = dataclasses.replace(result, warnings=[*plane.warnings, *result.warnings])
        write_temperature(folder, result, f"_{number}" if len(planes) > 1 else "")
        reports[f"Plane {number}"] = result.report
    return combine(reports, "planes")


def write_temperature(folder: Path, result: ThermometryResult, suffix: str = "") -> None:
    write_series(folder / f"temperature{suffix}.nii.gz", result.temperature)
    write_sequence(folder / f"temperature{suffix}.seq.nrrd", result.temperature)
    write_volume(folder / f"peak_temperature{suffix}.nii.gz", result.peak)
    write_volume(folder / f"uncertainty{suffix}.nii.gz", result.uncertainty)
