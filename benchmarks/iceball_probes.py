"""Accuracy of probe finding, on simulated needles in real images and on two real images of needles.

python benchmarks/iceball_probes.py [--set tuning]
"""

import argparse

import numpy as np
from iceball_cases import SETS, data, make_case, prostate
from iceball_needles import VIEWS, needle_case
from scipy import optimize

from thermal_ablation.iceball.detection.find import find_probes
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.io.images import read_volume


def outcomes(baseline, true):
    """For each true probe: the tip's error, whether the found line is a probe's shaft, and whether it is in doubt."""
    found = find_probes(baseline, len(true))
    errors_mm = np.array([[np.linalg.norm(each.probe.tip_ras - p.tip_ras) for p in true] for each in found])
    errors_mm = errors_mm.reshape(len(found), len(true))
    rows = [(np.inf, False, True)] * (len(true) - len(found))
    for mine, its in zip(*optimize.linear_sum_assignment(np.sqrt(errors_mm)), strict=True):
        line = found[mine].probe
        on_shaft = any(
            p.along_and_across_mm(line.point_at(15))[1] < 3 and p.direction @ line.direction > 0.98 for p in true
        )
        rows.append((errors_mm[mine, its], on_shaft, bool(found[mine].doubt)))
    return rows


def summary(cases):
    error_mm, on_shaft, doubted = np.transpose([row for case in cases for row in outcomes(*case)])
    hit = error_mm <= 4
    return (
        f"{len(hit)} | {on_shaft.mean():.0%} | {hit.mean():.0%} | {np.median(error_mm):.1f} mm | "
        f"{doubted[~hit].sum():.0f} of {(~hit).sum()} | {doubted[hit].sum():.0f} of {hit.sum()}"
    )


def real_cases():
    """Tips and entries as (slice, row, column).

    The prostate's tips are the ends of its source's labels. The rest is model-labelled: the entries are the voids in
    the first slice or row, and the phantom's tip is its largest loss of signal against a scan before the insertion.
    """
    phantom = read_volume(data("needle_gre_phantom/SRC Image M 0.nrrd"))
    for image, lines in (
        (prostate(), [((17, 91.5, 122.3), (0, 87, 116.5)), ((17, 94.3, 116.5), (0, 93.3, 116.8))]),
        (phantom, [((1, 96, 128), (1.4, 185, 126.7))]),
    ):
        yield image, [Probe(*image.grid.to_ras(line)) for line in lines]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="held-out")
    name = parser.parse_args().set
    print("Baselines | Probes | On a shaft | Tips within 4 mm | Median error | Misses in doubt | Hits in doubt")
    for condition in ("usual", "hard"):
        cases = (make_case(name, number, condition) for number in range(16 if name == "tuning" else 24))
        print(condition, "|", summary((case.baseline, case.freeze.probes) for case in cases), flush=True)
    for view in VIEWS[name]:
        print(view, "|", summary(needle_case(name, view, number) for number in range(18)), flush=True)
    for image, true in real_cases():
        for error_mm, on_shaft, doubted in outcomes(image, true):
            print(f"Real, {image.name}: tip {error_mm:.1f} mm off, on a shaft: {on_shaft}, in doubt: {doubted}")
