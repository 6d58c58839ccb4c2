"""`compare A B`"""

import argparse
from dataclasses import asdict
from pathlib import Path

from thermal_ablation.cli.flags import MASK_HELP
from thermal_ablation.io.masks import read_mask
from thermal_ablation.measure.agreement import compare
from thermal_ablation.progress import Progress
from thermal_ablation.report import Answer, Number, Report, Status, slices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=f"a mask; {MASK_HELP}")
    parser.add_argument("b", metavar="B", help="another, on any grid")
    parser.add_argument(
        "--voxel-centers", action="store_true", help="measure between boundary voxels' centres, as MONAI does"
    )


def run(arguments: argparse.Namespace, folder: Path, progress: Progress) -> Report:
    a, b = read_mask(arguments.a), read_mask(arguments.b)
    agreement = compare(a, b, voxel_centers=arguments.voxel_centers)
    warnings = [f"{mask.name} is empty, so there is no distance." for mask in (a, b) if not mask.array.any()]
    answer = Answer(
        f"{a.name} against {b.name}.",
        Status.UNCERTAIN if warnings else Status.INFO,
        [
            Number("Dice", agreement.dice, decimals=3),
            Number("Mean distance", agreement.mda_mm, "mm", 2),
            Number("Hausdorff", agreement.hausdorff_mm, "mm", 2),
            Number("Hausdorff 95%", agreement.hausdorff95_mm, "mm", 2),
            Number("Volume of A", agreement.volume_a_ml, "mL", 2),
            Number("Volume of B", agreement.volume_b_ml, "mL", 2),
        ],
        warnings,
    )
    outlines = [slices.Outline(a.name, a, slices.TUMOR_COLOR, True), slices.Outline(b.name, b, slices.ZONE_COLOR)]
    return Report("Agreement", answer, asdict(agreement), [slices.slice_picture("Both outlines.", None, outlines)])
