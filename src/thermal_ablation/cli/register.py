"""`register FIXED MOVING`"""

import argparse
import math
from pathlib import Path

from thermal_ablation.cli.flags import MASK_HELP, add_settings, settings_from
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.landmarks import COLUMNS, read_landmark_lists, read_landmark_table
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.transform import write_transform
from thermal_ablation.progress import Progress
from thermal_ablation.registration import Landmarks, RegistrationSettings, register
from thermal_ablation.registration.nonperfused import NonperfusedSettings, segment_nonperfused
from thermal_ablation.registration.quality import UNKNOWN_ERROR_MM
from thermal_ablation.report import Report
from thermal_ablation.report.registration import checkerboard
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.registration import assess_registered, lesion_hint


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fixed", metavar="FIXED", help="the scan that stays, usually the latest")
    parser.add_argument("moving", metavar="MOVING", help="the scan that is brought onto it")
    parser.add_argument(
        "--landmarks",
        nargs="+",
        metavar="FILE",
        help=f"FIXED.mrk.json MOVING.mrk.json, or one CSV file with the columns {','.join(COLUMNS)} in mm",
    )
    for scan in ("fixed", "moving"):
        parser.add_argument(f"--{scan}-mask", metavar="MASK", help=f"match only inside this; {MASK_HELP}")
        parser.add_argument(f"--{scan}-lesion", metavar="MASK", help="not matched, and keeps its volume")
    for flag, metavar, text in (
        ("--carry", "IMAGE", "further images of the moving visit, interpolated linearly"),
        ("--carry-map", "IMAGE", "quantitative maps or labels of the moving visit, which keep their exact values"),
        ("--carry-mask", "MASK", "masks of the moving visit"),
        ("--structure", "MASK", "structures at risk, drawn on the moving scan"),
    ):
        parser.add_argument(flag, metavar=metavar, help=text, action="extend", nargs="+", default=[])
    parser.add_argument("--tumor", metavar="MASK", help="drawn on the moving scan; with a zone, gives the margin")
    zone = parser.add_mutually_exclusive_group()
    zone.add_argument("--zone", metavar="MASK", help="the treated zone, on the fixed scan")
    zone.add_argument(
        "--zone-at",
        nargs=3,
        type=float,
        metavar=("R", "A", "S"),
        help="segment the non-perfused volume around this point of the fixed scan, and use it as the zone",
    )
    for settings_type in (RegistrationSettings, MarginSettings, NonperfusedSettings):
        add_settings(parser, settings_type)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    settings, margin_settings = settings_from(arguments, RegistrationSettings), settings_from(arguments, MarginSettings)
    fixed, moving = read_volume(arguments.fixed), read_volume(arguments.moving)
    tumor, zone = _mask(arguments.tumor), _mask(arguments.zone)
    structures = [read_mask(path) for path in arguments.structure]
    if arguments.zone_at:
        zone = segment_nonperfused(fixed, arguments.zone_at, settings_from(arguments, NonperfusedSettings)).mask
        write_volume(folder / "zone.nii.gz", zone)
    if structures and zone is None:
        raise InputError("--structure needs a treated zone. Give --zone or --zone-at.")
    carried = [(read_volume(path), False) for path in arguments.carry]
    carried += [(read_volume(path), True) for path in arguments.carry_map]
    carried += [(read_mask(path), False) for path in arguments.carry_mask]

    registration = register(
        fixed,
        moving,
        settings,
        landmarks=_landmarks(arguments.landmarks),
        fixed_mask=_mask(arguments.fixed_mask),
        moving_mask=_mask(arguments.moving_mask),
        fixed_lesion=_mask(arguments.fixed_lesion) or lesion_hint(zone, fixed),
        moving_lesion=_mask(arguments.moving_lesion) or lesion_hint(tumor, moving),
        progress=progress,
    )
    aligned = registration.carry(moving)
    write_transform(folder / "transform.h5", registration.transform)
    write_transform(folder / "inverse_transform.h5", registration.inverse)
    write_volume(folder / "registered.nii.gz", aligned)
    error_map = resample(registration.quality.error_map, fixed.grid, nearest=True, fill=UNKNOWN_ERROR_MM)
    write_volume(folder / "error_mm.nii.gz", error_map)
    if tumor:
        write_volume(folder / "tumor.nii.gz", registration.carry(tumor))
    for number, (volume, is_map) in enumerate(carried, start=1):
        fill = math.nan if is_map and volume.array.dtype.kind == "f" else 0
        write_volume(folder / f"carried_{number}.nii.gz", registration.carry(volume, nearest=is_map, fill=fill))
    comparison = assess_registered(registration, tumor, zone, structures, margin_settings)
    return comparison.report(fixed, [checkerboard(fixed, aligned)], [registration.settings])


def _mask(path: str | None) -> Volume | None:
    return read_mask(path) if path else None


def _landmarks(paths: list[str] | None) -> Landmarks | None:
    if not paths:
        return None
    if len(paths) == 2:
        return read_landmark_lists(*paths)
    if len(paths) > 2 or paths[0].lower().endswith(".json"):
        raise InputError("--landmarks takes two .mrk.json files, the fixed scan's first, or one CSV file.")
    return read_landmark_table(paths[0])
