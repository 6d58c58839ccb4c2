"""Accuracy and speed of registration, beside greedy and ANTs SyN.

    python benchmarks/registration.py warps|pairs|contrasts|margins|large [--peers PYTHON]

THERMAL_ABLATION_DATA names the outside data. PYTHON is the interpreter of an environment with picsl-greedy,
antspyx and SimpleITK. Times are CPU seconds with one thread, without reading or writing files.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1")

import argparse
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from registration_cases import data, hands, knee, known_warp
from scipy import ndimage

from thermal_ablation.geometry import Grid, Volume, flip_ras_lps
from thermal_ablation.geometry.itk import to_itk
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.transform import read_transform
from thermal_ablation.registration import Quality, RegistrationSettings, error_around, register, simulate
from thermal_ablation.registration.nonperfused import segment_nonperfused
from thermal_ablation.workflows.registration import assess_registered

# None of these seeds was used to choose the method's constants.
WARPS = [
    ("knee", "curl", 101),
    ("knee", "flow", 102),
    ("knee", "waves", 103),
    ("bent knee", "curl", 104),
    ("bent knee", "rough", 105),
    ("brain", "flow", 106),
    ("abdomen", "curl", 107),
    ("kidney", "waves", 108),
    ("knee", "pushes", 109),
]
RABBITS = ("18_044", "18_047", "18_048", "18_054", "18_060")


class Result(NamedTuple):
    name: str
    transform: sitk.Transform
    seconds: float
    quality: Quality | None = None

    def points_ras(self, grid: Grid) -> np.ndarray:
        sampler = sitk.TransformToDisplacementFieldFilter()
        sampler.SetReferenceImage(to_itk(Volume(np.zeros(grid.shape, np.uint8), grid)))
        return grid.points_ras() + flip_ras_lps(sitk.GetArrayFromImage(sampler.Execute(self.transform)))

    def move(self, points_ras: np.ndarray) -> np.ndarray:
        return flip_ras_lps([self.transform.TransformPoint(point) for point in flip_ras_lps(points_ras).tolist()])


def results(fixed: Volume, moving: Volume, methods: tuple[str, ...], peers: str | None) -> Iterator[Result]:
    for method in methods:
        start = time.process_time()
        found = register(fixed, moving, RegistrationSettings(method=method))
        yield Result(method, found.transform, time.process_time() - start, found.quality)
    for peer in ("greedy", "greedy-smooth", "syn") if peers else ():
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/fixed.nii", f"{folder}/moving.nii"]
            for path, volume in zip(paths, (fixed, moving), strict=True):
                write_volume(path, volume.with_array(np.nan_to_num(volume.array.astype(np.float32))))
            script = Path(__file__).with_name("registration_peers.py")
            subprocess.run([peers, script, peer, *paths, folder], check=True, stdout=subprocess.DEVNULL)
            yield Result(peer, read_transform(f"{folder}/field.mha"), float(Path(folder, "seconds.txt").read_text()))


def jacobian(points_ras: np.ndarray, grid: Grid) -> np.ndarray:
    slopes = np.stack(np.gradient(points_ras.astype(np.float32), axis=(0, 1, 2)), axis=-1)
    return np.linalg.det(slopes) / np.linalg.det(grid.affine[:3, :3])


def warps(peers: str | None) -> None:
    for image, kind, seed in WARPS:
        case = known_warp(image, kind, seed)
        grid = case.fixed.grid
        print(
            f"{image}, {kind}: true change of the lesion {jacobian(case.true_ras, grid)[case.lesion].mean() - 1:+.1%}"
        )
        for result in results(case.fixed, case.moving, ("deformable", "paper"), peers):
            points_ras = result.points_ras(grid)
            errors_mm, volumes = np.linalg.norm(points_ras - case.true_ras, axis=-1), jacobian(points_ras, grid)
            line = (
                f"  {result.name:14}{errors_mm[case.tissue].mean():6.2f} mm {result.seconds:5.1f} s, "
                f"lesion {volumes[case.lesion].mean() - 1:+.1%}, least Jacobian {volumes[case.tissue].min():.2f}"
            )
            if result.quality:
                stated_mm = error_around(result.quality.error_map, case.fixed.with_array(case.lesion))
                line += f"; in the lesion: largest error {errors_mm[case.lesion].max():.2f}, stated {stated_mm:.2f} mm"
            print(line, flush=True)


def pairs(peers: str | None) -> None:
    folder = data("brain_longitudinal")
    brains = [read_volume(folder / f"study{study}_T1W.nii.gz") for study in (1, 2)]
    first, second = (
        Result("authors", sitk.CompositeTransform([read_transform(path) for path in paths]), 0).move(
            np.random.default_rng(0).uniform(-45, 45, (1000, 3)) + np.array([0, -13, -10])
        )
        for paths in (sorted(folder.glob(f"study{study}_*.txt"), reverse=True) for study in (1, 2))
    )
    fixed_hand, moving_hand, marks = hands()
    for name, fixed, moving, reference in (
        ("brain", *brains, (first, second)),
        ("knee", knee("dataR"), knee("dataT"), None),
        ("hands", fixed_hand, moving_hand, (marks.fixed_ras, marks.moving_ras)),
    ):
        print(name)
        tissue = fixed.array > 0.12 * np.percentile(fixed.array, 99)
        for result in results(fixed, moving, ("rigid", "deformable", "paper"), peers):
            aligned = resample(moving, fixed.grid, transform=result.transform).array
            line = f"  {result.name:14}correlation {np.corrcoef(fixed.array[tissue], aligned[tissue])[0, 1]:.3f}"
            if reference:
                line += f", {np.linalg.norm(result.move(reference[0]) - reference[1], axis=1).mean():.2f} mm off"
            if 1 not in fixed.grid.shape:
                low, high = np.percentile(jacobian(result.points_ras(fixed.grid), fixed.grid)[tissue], [1, 99])
                line += f", Jacobian {low:.2f} to {high:.2f} (1 to 99%)"
            print(f"{line}, {result.seconds:.1f} s", "FAILED" if result.quality and result.quality.failed else "")


def contrasts(peers: str | None) -> None:
    """T1- against T2-weighted scans of one sitting, turned by 10 degrees and shifted by 10 mm; then wrong pairs."""
    turn = np.array([[0.985, -0.1726, 0, 6], [0.1726, 0.985, 0, -8], [0, 0, 1, 2], [0, 0, 0, 1]])
    t1, t2 = (
        [read_volume(data(f"mrgfus_rabbit_utah/{each}/{name}_pre.nrrd")) for each in RABBITS] for name in ("t1w", "t2w")
    )
    for rabbit, fixed, moving in zip(RABBITS, t1, t2, strict=True):
        moving = Volume(moving.array, moving.grid.moved(turn))
        for result in results(fixed, moving, ("rigid", "deformable"), None):
            errors_mm = np.linalg.norm(result.points_ras(fixed.grid) - moving.grid.points_ras(), axis=-1)
            print(
                f"{rabbit} {result.name:11}{errors_mm[np.isfinite(fixed.array)].mean():.2f} mm", result.quality.failures
            )
    abdomens = [read_volume(data(f"abdomen_t2_chaos/image_{number}.nii.gz")) for number in (1, 2, 3, 5)]
    wrong = [
        (group[at], other[at - 1]) for group, other in ((t1, t1), (t1, t2), (abdomens,) * 2) for at in range(len(group))
    ]
    failed = [register(*pair).quality.failed for pair in wrong]
    print(f"Pairs of different subjects reported as failed: {sum(failed)} of {len(failed)}")


def margins(peers: str | None) -> None:
    """The whole chain on the simulated limb: one click, registration without landmarks, margin."""
    for spacing_mm in (0.8, 1.25, 2.0):
        for seed in (1, 2, 3):
            case = simulate.simulate_visits(spacing_mm, seed)
            zone = segment_nonperfused(case.after, case.nonperfused_center_ras).mask
            found = assess_registered(register(case.after, case.before), case.tumor, zone)
            off_mm = found.assessment.margin.minimal_margin_mm - simulate.true_margin_mm()
            print(f"{spacing_mm} mm voxels: margin off by {off_mm:+.2f} mm, stated error {found.error_mm:.2f} mm")


def large(peers: str | None) -> None:
    case = known_warp("knee", "curl", 101)
    zoom = 256 / np.array(case.fixed.grid.shape)
    grid = Grid.regular((256,) * 3, 1 / zoom, center_ras=case.fixed.grid.center_ras)
    scans = [
        Volume(ndimage.zoom(scan.array, zoom, order=1, grid_mode=True, mode="nearest"), grid)
        for scan in (case.fixed, case.moving)
    ]
    result = next(results(*scans, ("deformable",), None))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    errors_mm = np.linalg.norm(result.points_ras(case.fixed.grid) - case.true_ras, axis=-1)
    print(f"256^3: {result.seconds:.1f} s, peak memory {peak_gb:.2f} GB, error {errors_mm[case.tissue].mean():.2f} mm")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (warps, pairs, contrasts, margins, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--peers", metavar="PYTHON")
    arguments = parser.parse_args()
    studies[arguments.study](arguments.peers)
