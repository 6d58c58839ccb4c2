"""Each feature's simulated input at three sizes, as files. A writer returns the commands that process them."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import lumpy_ball

from thermal_ablation.dose.fit.simulate import simulate_cohort
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.simulation import demo as ice
from thermal_ablation.iceball.simulation.case import Conditions, freeze_at, scan_freeze
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.microwave.setup_file import SETUP_FILE, write_setup
from thermal_ablation.io.npv.cohort import write_cohort
from thermal_ablation.io.npv.model_file import MODEL_FILE, write_model
from thermal_ablation.io.probes import write_probes
from thermal_ablation.io.series import write_series
from thermal_ablation.io.table import write_table
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.treatment import DEMO, simulate_treatment
from thermal_ablation.npv import simulate as npv_simulation
from thermal_ablation.progress import no_progress
from thermal_ablation.registration.simulate import simulate_visits
from thermal_ablation.thermometry.simulate import simulate_laser
from thermal_ablation.workflows.microwave.files import write_treatment
from thermal_ablation.workflows.npv import demo as npv_demo

sys.path.insert(0, str(Path(__file__).parents[1] / "Testing"))
from dicom_files import write_export

SEED = 77


def write_volumes(folder: Path, **volumes: Volume) -> None:
    for name, volume in volumes.items():
        write_volume(folder / f"{name}.nii.gz", volume)


def dose(folder: Path, size: tuple[int, int, int, int]) -> list[str]:
    case = simulate_laser(SEED, shape=size[1:], frame_count=size[0], frame_s=4)
    write_export(folder / "dicom", case.phase, case.magnitude)
    write_volumes(folder, tumor=case.tumor)
    return ["thermometry dicom", "dose out/temperature.nii.gz --tumor tumor.nii.gz"]


def margin(folder: Path, shape: tuple[int, int, int]) -> list[str]:
    grid = Grid.regular(shape, (2, 0.8, 0.8))
    scan = Volume(np.random.default_rng(SEED).integers(0, 200, shape, np.int16), grid)
    write_volumes(folder, tumor=lumpy_ball(grid, 10, 1), zone=lumpy_ball(grid, 17, 1), scan=scan)
    return ["margin tumor.nii.gz zone.nii.gz"]


def fit(folder: Path, subject_count: int) -> list[str]:
    rows = []
    for index, case in enumerate(simulate_cohort(SEED, subject_count)):
        write_volumes(folder, **{f"core{index}": case.core, f"ring{index}": case.ring})
        for number, plane in enumerate(case.planes):
            write_series(folder / f"heat{index}_{number}.nii.gz", plane)
            rows.append([case.subject, f"heat{index}_{number}.nii.gz", f"core{index}.nii.gz", f"ring{index}.nii.gz"])
    write_table(folder / "cohort.csv", ["subject", "temperature", "core", "ring"], rows)
    return ["dose-fit cohort.csv"]


def iceball(folder: Path, shape: tuple[int, int, int]) -> list[str]:
    rng, grid = np.random.default_rng(SEED), Grid.regular(shape, np.divide((72, 212, 289), shape), center_ras=(0, 0, 0))
    freeze = freeze_at(ice.TUMOR_RAS, ice.TOWARDS_SKIN, 3, "IceRod", rng)
    case = scan_freeze(freeze, ice.drawn_abdomen(rng), grid, Conditions(shift_mm=3.0), rng)
    scans = {f"scan{number}": scan for number, scan in enumerate(case.scans)}
    tumor = Volume(np.linalg.norm(grid.points_ras() - ice.TUMOR_RAS, axis=-1) < 10, grid)
    write_volumes(folder, baseline=case.baseline, tumor=tumor, **scans)
    write_probes(folder / "probes.mrk.json", freeze.probes)
    return [
        f"iceball {' '.join(f'{name}.nii.gz' for name in scans)} --minutes 3 6 9 12 15 --probe-type IceRod "
        "--baseline baseline.nii.gz --probes probes.mrk.json --tumor tumor.nii.gz"
    ]


def probes(folder: Path, shape: tuple[int, int, int]) -> list[str]:
    iceball(folder, shape)
    return ["probes baseline.nii.gz --count 3"]


def register(folder: Path, spacing_mm: float) -> list[str]:
    case = simulate_visits(spacing_mm, SEED)
    write_volumes(folder, after=case.after, before=case.before)
    return ["register after.nii.gz before.nii.gz"]


def npv(folder: Path, voxels_per_voxel: float) -> list[str]:
    def finer(image: Volume) -> Volume:
        affine = image.grid.affine / [*[voxels_per_voxel ** (1 / 3)] * 3, 1]
        return resample(image, Grid(tuple(int(n * voxels_per_voxel ** (1 / 3)) for n in image.grid.shape), affine))

    case = npv_simulation.simulate_case(SEED)
    write_cohort(folder / "case.csv", [replace(case, images={name: finer(each) for name, each in case.images.items()})])
    write_model(folder / MODEL_FILE, npv_demo.train_on(npv_simulation.simulate_cohort(3), no_progress).model)
    return [f"npv predict case.csv --model {MODEL_FILE}"]


def microwave(folder: Path, sweep_count: int) -> list[str]:
    setup = neck_phantom()
    write_setup(folder / SETUP_FILE, setup)
    write_treatment(folder, setup, simulate_treatment(setup, replace(DEMO, sweeps=sweep_count, seed=SEED)))
    return [f"mwi monitor {SETUP_FILE} sweeps"]


# Small, usual, and ten times the usual.
SIZES = {
    dose: ((30, 1, 128, 128), (60, 3, 256, 256), (110, 16, 256, 256)),
    margin: ((20, 128, 128), (60, 320, 320), (240, 512, 512)),
    fit: (3, 5, 50),
    probes: ((12, 100, 136), (18, 200, 272), (48, 388, 528)),
    iceball: ((12, 100, 136), (18, 200, 272), (48, 388, 528)),
    register: (2.5, 1.25, 0.58),
    npv: (1, 8, 80),
    microwave: (4, 40, 400),
}
