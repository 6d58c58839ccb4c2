"""`margin TUMOR ZONE`"""

import argparse
from pathlib import Path

from thermal_ablation.cli.flags import MASK_HELP, add_settings, settings_from
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.workflows.assessment import MarginSettings, assess


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tumor", metavar="TUMOR", help=f"the tumour's mask; {MASK_HELP}")
    parser.add_argument("zone", metavar="ZONE", help="the treated zone's mask, on any grid")
    parser.add_argument("--structure", action="append", default=[], metavar="MASK", help="at risk; may be repeated")
    parser.add_argument("--image", metavar="IMAGE", help="background for the report's pictures")
    add_settings(parser, MarginSettings)


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    assessment = assess(
        read_mask(arguments.tumor),
        read_mask(arguments.zone),
        [read_mask(path) for path in arguments.structure],
        settings_from(arguments, MarginSettings),
    )
    return assessment.report(read_volume(arguments.image) if arguments.image else None)
