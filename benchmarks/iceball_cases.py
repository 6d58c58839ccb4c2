"""Simulated freezes in real images, for the iceball benchmarks. THERMAL_ABLATION_DATA holds the images.

The tuning set and the held-out set share no patient and no seed.
"""

import functools
import os
import pickle
import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.iceball.simulation.case import HARD, USUAL, Case, Conditions, freeze_at, scan_freeze
from thermal_ablation.io.images import read_volume

CONDITIONS = {
    "usual": USUAL,
    "hard": HARD,
    "shifted": Conditions(shift_mm=10),
    "hard, shifted, turned": Conditions(7.5, 6, "always", shift_mm=10, turn_degrees=3),
    "late gas": Conditions(gas="late"),
    "deformed": Conditions(shift_mm=5),
}
SETS = {"tuning": ((1, 2), 0), "held-out": ((3, 5), 1000)}
CACHE = Path(tempfile.gettempdir()) / "thermal-ablation-iceball-cases"


def data(name: str) -> Path:
    return Path(os.environ["THERMAL_ABLATION_DATA"]) / name


@functools.cache
def _patient(number: int) -> tuple[Volume, Volume]:
    image, labels = (read_volume(data(f"abdomen_t2_chaos/{kind}_{number}.nii.gz")) for kind in ("image", "label"))
    kidney_level = np.median(image.array[np.isin(labels.array, (2, 3))])
    return image.with_array(image.array.astype(np.float32) * np.float32(110 / kidney_level)), labels


def patient(patients: tuple[int, int], case_number: int) -> tuple[Volume, Volume]:
    return _patient(patients[case_number // 8 % 2 ^ case_number % 2])


def cached(name: str, make):
    path = CACHE / f"{name}.pickle"
    if not path.exists():
        CACHE.mkdir(mode=0o700, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def make_case(set_name: str, number: int, condition: str) -> Case:
    """2 to 5 probes of either type, from the side or the back, aimed anywhere in either kidney."""
    patients, first_seed = SETS[set_name]
    anatomy, labels = patient(patients, number)
    rng = np.random.default_rng(first_seed + number)
    kidney = ndimage.binary_erosion(labels.array == rng.integers(2, 4), np.ones((3, 5, 5)))
    target = labels.grid.to_ras(rng.choice(np.argwhere(kidney)))
    middle = anatomy.grid.to_ras(ndimage.center_of_mass(anatomy.array))
    backwards = np.sign(labels.grid.to_ras(np.argwhere(np.isin(labels.array, (2, 3))).mean(axis=0)) - middle)[1]
    angle = rng.uniform(-0.2, 1.2)
    towards_skin = np.array(
        [np.sign(target - middle)[0] * np.cos(angle), backwards * np.sin(angle), rng.normal(0, 0.15)]
    )
    grid = Grid.regular((18, 272, 320), (4, 1.0625, 1.0625), center_ras=(*middle[:2], target[2] + rng.uniform(-3, 3)))
    probe_type = ("IceRod", "IceSeed")[number // 4 % 2]
    freeze = cached(f"{set_name}-{number}", lambda: freeze_at(target, towards_skin, 2 + number % 4, probe_type, rng))
    scan_rng = np.random.default_rng([first_seed + number, list(CONDITIONS).index(condition)])
    case = cached(
        f"{set_name}-{number}-{condition}", lambda: scan_freeze(freeze, anatomy, grid, CONDITIONS[condition], scan_rng)
    )
    return _deformed(case, np.random.default_rng(number)) if condition == "deformed" else case


def _deformed(case: Case, rng: np.random.Generator) -> Case:
    """Each scan bent by its own smooth field: 2 mm SD along each axis in the slice, with knots 45 mm apart."""
    for scan, ice in zip(case.scans, case.true_ice, strict=True):
        shape = np.array(scan.grid.shape[1:])
        field = [ndimage.zoom(rng.normal(0, 2, (7, 8)), shape / (7, 8)) for _ in range(2)]
        rows, columns = np.clip((np.indices(shape) + np.array(field) / 1.0625).round().T, 0, shape - 1).T.astype(int)
        for volume in (scan, ice):
            volume.array[:] = volume.array[:, rows, columns]
    return case


def prostate() -> Volume:
    """Without the two labels that its source adds to the intensities."""
    image = read_volume(data("cryo_prostate_mri/PC001-Input.nii.gz"))
    values = image.array
    return image.with_array(np.where(values > 1900, values - 2000, np.where(values < 0, values + 2550, values)))


def other_image_case(name: str, number: int, condition: str) -> Case:
    """On the image's own grid: an oblique coronal kidney, or a prostate with probes that cross the slices."""
    rng = np.random.default_rng(2000 + number)
    if name == "prostate":
        image, index, level = prostate(), (11, 104, 126), 60
        towards_skin = -image.grid.affine[:3, 0]
    else:
        image, level = read_volume(data("kidney_t2_coronal/test_sub_01.nii.gz")), 110
        brightness = ndimage.uniform_filter(image.array, (3, 25, 25))[6, 60:180, :100]
        index = np.add((6, 60, 0), (0, *np.unravel_index(brightness.argmax(), brightness.shape)))
        towards_skin = -image.grid.affine[:3, 2]
    scale = level / ndimage.median_filter(image.array[index[0]], 11)[index[1], index[2]]
    probe_type = ("IceRod", "IceSeed")[number // 4 % 2]
    freeze = freeze_at(image.grid.to_ras(index), towards_skin, 2 + number % 4, probe_type, rng)
    return scan_freeze(freeze, image.with_array(image.array * scale), image.grid, CONDITIONS[condition], rng)
