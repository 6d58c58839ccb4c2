"""CPU seconds of iceball segmentation at 320 x 272 x 18, against a literal whole-image implementation of the paper.

OMP_NUM_THREADS=1 ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS=1 python benchmarks/iceball_speed.py
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from iceball_cases import make_case
from timing import best_cpu_s

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.detection.find import find_probes
from thermal_ablation.iceball.graph_cut import FACE_STEPS
from thermal_ablation.iceball.paper.fuzzy import fuzzy_centroids, normalize_slices
from thermal_ablation.iceball.paper.segment import cut_with_prior, segment_as_paper
from thermal_ablation.iceball.probe_type import PROBE_TYPES
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.probes import write_probes
from thermal_ablation.measure.agreement import compare
from thermal_ablation.workflows.iceball import IceballMonitor

# From a small process between, since a child starts with its parent's peak of memory.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "thermal_ablation", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def cpu_s(work, *arguments):
    return best_cpu_s(lambda: work(*arguments), repeats=1)[0]


def literal(scan, probes, size):
    """With 6 neighbours, the quicker reading of the paper, so that the ratios are not flattered."""
    normalized = scan.with_array(normalize_slices(scan.array))
    return cut_with_prior(normalized, fuzzy_centroids(normalized.array), probes, size, steps=FACE_STEPS)


def ball(case, along_mm, radius_mm):
    grid = case.baseline.grid
    center_ras = np.mean([probe.point_at(along_mm) for probe in case.freeze.probes], axis=0)
    box, inside = grid.box_around(center_ras, radius_mm), np.zeros(grid.shape, bool)
    inside[box] = np.linalg.norm(grid.crop(box).points_ras() - center_ras, axis=-1) < radius_mm
    return Volume(inside, grid)


def command_line(case):
    """CPU seconds, and the most megabytes held."""
    with tempfile.TemporaryDirectory() as scratch:
        volumes = {"baseline": case.baseline, "tumor": ball(case, 15, 9), **dict(enumerate(case.scans))}
        for name, volume in volumes.items():
            write_volume(Path(scratch) / f"{name}.nii.gz", volume)
        write_probes(Path(scratch) / "probes.mrk.json", case.marked_probes)
        words = (
            "iceball 0.nii.gz 1.nii.gz 2.nii.gz 3.nii.gz 4.nii.gz --minutes 3 6 9 12 15 --probes probes.mrk.json "
            "--baseline baseline.nii.gz --tumor tumor.nii.gz --out out"
        )
        before = os.times()
        done = subprocess.run(
            [sys.executable, "-c", MEASURED, *words.split()], cwd=scratch, check=True, capture_output=True, text=True
        )
        return sum(os.times()[2:4]) - sum(before[2:4]), int(done.stdout.split()[-1]) / 1024


def main():
    seconds = {}
    for number in range(8):
        case = make_case("held-out", number, "shifted")
        probes, settings = case.marked_probes, IceballSettings(case.freeze.probe_type)
        bare = IceballMonitor(probes, case.baseline, settings)
        full = IceballMonitor(
            probes, case.baseline, settings, tumors=[ball(case, 15, 9)], structures=[ball(case, -25, 12)]
        )
        size = PROBE_TYPES[settings.probe_type].size_at(9)
        timed = {
            "Literal whole-image method": [cpu_s(literal, case.scans[2], probes, size)],
            "--method paper": [cpu_s(segment_as_paper, case.scans[2], probes, size)],
            "Default, with movement": [
                cpu_s(bare.add_scan, *each) for each in zip(case.scans, case.freeze.minutes, strict=True)
            ],
            "The same, with a tumour and a structure": [
                cpu_s(full.add_scan, *each) for each in zip(case.scans, case.freeze.minutes, strict=True)
            ],
            "Finding the probes": [cpu_s(find_probes, case.baseline, len(probes))],
        }
        for name, each in timed.items():
            seconds.setdefault(name, []).extend(each)
    for name, each in seconds.items():
        print(f"{name}: {np.mean(each):.3f} s, {np.mean(seconds['Literal whole-image method']) / np.mean(each):.0f} x")
    case = make_case("held-out", 1, "shifted")
    print("Five scans through the command line: {:.1f} s, {:.0f} MB".format(*command_line(case)))


def ten_times():
    """The same field of view at 640 x 544 x 45, which makes the ice ten times as many voxels too."""
    case, rng = make_case("held-out", 1, "shifted"), np.random.default_rng(0)
    grid = Grid.regular((45, 544, 640), (1.6, 0.53125, 0.53125), center_ras=case.baseline.grid.center_ras)

    def finer(scan):
        noise = 3 * rng.standard_normal(grid.shape, np.float32)
        return Volume(np.abs(resample(scan, grid).array + noise).round().astype(np.uint16), grid)

    case = replace(case, baseline=finer(case.baseline), scans=[finer(scan) for scan in case.scans])
    masks = {"tumors": [ball(case, 15, 9)], "structures": [ball(case, -25, 12)]}
    monitor = IceballMonitor(case.marked_probes, case.baseline, IceballSettings(case.freeze.probe_type), **masks)
    seconds = [cpu_s(monitor.add_scan, *each) for each in zip(case.scans, case.freeze.minutes, strict=True)]
    dice = compare(monitor.latest.ice, case.true_ice[-1]).dice
    print(f"Ten times the voxels, with a tumour and a structure: {np.mean(seconds):.2f} s, last Dice {dice:.3f}")
    print(f"Finding the probes: {cpu_s(find_probes, case.baseline, len(case.marked_probes)):.1f} s")
    print("Five scans through the command line: {:.1f} s, {:.0f} MB".format(*command_line(case)))


if __name__ == "__main__":
    main()
    ten_times()
