"""CPU seconds of iceball segmentation at 320 x 272 x 18, against a literal whole-image implementation of the paper.

OMP_NUM_THREADS=1 ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS=1 python benchmarks/iceball_speed.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from iceball_cases import make_case
from timing import best_cpu_s

from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.detection.find import find_probes
from thermal_ablation.iceball.graph_cut import FACE_STEPS
from thermal_ablation.iceball.paper.fuzzy import fuzzy_centroids, normalize_slices
from thermal_ablation.iceball.paper.segment import cut_with_prior, segment_as_paper
from thermal_ablation.iceball.probe_type import PROBE_TYPES
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.probes import write_probes
from thermal_ablation.workflows.iceball import IceballMonitor


def cpu_s(work, *arguments):
    return best_cpu_s(lambda: work(*arguments), repeats=1)[0]


def literal(scan, probes, size):
    """With 6 neighbours, the quicker reading of the paper, so that the ratios are not flattered."""
    normalized = scan.with_array(normalize_slices(scan.array))
    return cut_with_prior(normalized, fuzzy_centroids(normalized.array), probes, size, steps=FACE_STEPS)


def ball(case, along_mm, radius_mm):
    grid = case.baseline.grid
    center_ras = np.mean([probe.point_at(along_mm) for probe in case.freeze.probes], axis=0)
    return Volume(np.linalg.norm(grid.points_ras() - center_ras, axis=-1) < radius_mm, grid)


def command_line_s(case):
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
        subprocess.run(
            [sys.executable, "-m", "thermal_ablation", *words.split()], cwd=scratch, check=True, capture_output=True
        )
        return sum(os.times()[2:4]) - sum(before[2:4])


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
    print(f"Five scans through the command line: {command_line_s(make_case('held-out', 1, 'shifted')):.1f} s")


if __name__ == "__main__":
    main()
