"""`mwi prepare`"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from thermal_ablation.cli.flags import add_settings, settings_from
from thermal_ablation.errors import InputError
from thermal_ablation.io.markups import read_markups
from thermal_ablation.io.microwave.segments import read_segments
from thermal_ablation.io.microwave.setup_file import SETUP_FILE, write_setup
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.settings import ForecastSettings, SetupSettings
from thermal_ablation.microwave.setup import Region
from thermal_ablation.microwave.slicing import slice_setup
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.workflows.microwave.prepare import forecast


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "segmentation",
        type=Path,
        nargs="*",
        help="a .seg.nrrd, a label image, or one mask for each tissue; without any, the neck phantom",
    )
    parser.add_argument("--antennas", type=Path, metavar="F.mrk.json", help="points in port order; they fix the slice")
    for flag, metavar, text in (
        ("--target", "NAME[=LOW,HIGH]", "a segment to heat, and the rises in °C between which it is therapeutic (3,7)"),
        ("--protect", "NAME[=LIMIT]", "a segment to protect, and the rise in °C from which it is hot (2)"),
        ("--tissue", "NAME=TISSUE", "a segment's or label's tissue, where its name does not say; 'none' leaves it out"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{text}; may be repeated")
    add_settings(parser, ForecastSettings)
    add_settings(parser, SetupSettings)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    settings, noise = settings_from(arguments, SetupSettings), settings_from(arguments, ForecastSettings)
    regions = [_region(text, is_target=True) for text in arguments.target]
    regions += [_region(text, is_target=False) for text in arguments.protect]
    if arguments.segmentation:
        if not arguments.antennas:
            raise InputError("A segmentation needs --antennas: a markups file with one point for each port.")
        segments = [segment for path in arguments.segmentation for segment in read_segments(path)]
        setup = slice_setup(
            segments, _antennas(arguments.antennas), regions, settings, dict(map(_tissue, arguments.tissue))
        )
    elif arguments.tissue:
        raise InputError("--tissue needs a segmentation. The neck phantom's tissues are fixed.")
    else:
        setup = neck_phantom(settings)
        antennas_ras = _antennas(arguments.antennas) if arguments.antennas else setup.antennas_ras
        setup = replace(setup, antennas_ras=antennas_ras, regions=tuple(regions) or setup.regions)
    write_setup(folder / SETUP_FILE, setup)
    return forecast(setup, noise, progress).report()


def _antennas(path: Path) -> np.ndarray:
    points_ras = np.concatenate([np.empty((0, 3)), *(markup.points_ras for markup in read_markups(path))])
    if not np.isfinite(points_ras).all():
        raise InputError(f"{path} has a point that is not placed. Place one antenna for each port.")
    return points_ras


def _region(text: str, is_target: bool) -> Region:
    if "=" not in text:
        return Region.target(text) if is_target else Region.protected(text)
    name, limits = text.rsplit("=", 1)
    return Region.parse(name, limits, is_target)


def _tissue(text: str) -> tuple[str, str]:
    name, _, tissue = text.rpartition("=")
    if not name or not tissue:
        raise InputError(f"--tissue takes NAME=TISSUE, as in 'Segment_1=muscle', not '{text}'.")
    return name, tissue
