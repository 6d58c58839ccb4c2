"""`dose TEMPERATURE` and `dose --dose-map CEM43`"""

import argparse
from pathlib import Path

from thermal_ablation.cli.flags import MASK_HELP, add_settings, settings_from
from thermal_ablation.errors import InputError
from thermal_ablation.io.dose_model import find_model
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.series import read_series
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.dose import DoseSettings, assess_dose_map, compute_dose
from thermal_ablation.workflows.dose_result import Targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("temperature", nargs="?", metavar="TEMPERATURE", help="a 4D image or sequence, in °C")
    parser.add_argument("--dose-map", metavar="CEM43", help="another program's dose map, in place of TEMPERATURE")
    parser.add_argument("--frame-s", type=float, help="time between frames, in place of the recorded times")
    parser.add_argument("--compare", nargs="+", default=[], metavar="MODEL", help="models to set beside --model")
    parser.add_argument("--image", metavar="IMAGE", help="background for the report's pictures")
    add_targets(parser)
    add_settings(parser, DoseSettings)


def add_targets(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--region", metavar="MASK", help="look for the lesion only here")
    parser.add_argument("--tumor", metavar="MASK", help=f"gives the margin. {MASK_HELP}")
    parser.add_argument("--structure", action="append", default=[], metavar="MASK", help="at risk; may be repeated")
    add_settings(parser, MarginSettings)


def targets_from(arguments: argparse.Namespace) -> Targets:
    tumor, region = (read_mask(path) if path else None for path in (arguments.tumor, arguments.region))
    return Targets(
        tumor, [read_mask(path) for path in arguments.structure], region, settings_from(arguments, MarginSettings)
    )


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    if bool(arguments.temperature) == bool(arguments.dose_map):
        raise InputError("Give either a temperature series or --dose-map.")
    settings, targets = settings_from(arguments, DoseSettings), targets_from(arguments)
    if arguments.dose_map:
        if arguments.compare:
            raise InputError("Other models (--compare) need the temperature series; a dose map holds only one.")
        result = assess_dose_map(read_volume(arguments.dose_map), settings, targets)
    else:
        result = compute_dose(
            read_series(arguments.temperature),
            settings,
            targets,
            compare_with=[find_model(name) for name in arguments.compare],
            frame_s=ThermometrySettings(frame_s=arguments.frame_s).frame_s,
            progress=progress,
        )
    result.write(folder)
    return result.report(read_volume(arguments.image) if arguments.image else None)
