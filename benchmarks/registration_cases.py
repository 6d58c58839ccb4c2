"""Real MRI under known warps. None of these warps comes from the model that the registration fits."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import io, ndimage
from scipy.spatial.transform import Rotation

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.io.images import read_volume
from thermal_ablation.registration import Landmarks

MEAN_WARP_MM = 3.0
TURN_DEGREES = 7.0
BIAS = 0.2
NOISE = 0.03  # Of the 99th percentile, in each image.


def data(name: str) -> Path:
    return Path(os.environ["THERMAL_ABLATION_DATA"]) / name


def knee(which: str) -> Volume:
    array = io.loadmat(data("registration_pairs/knee/knee3D.mat"))[which].astype(np.float32)
    return Volume(np.ascontiguousarray(array), Grid.regular(array.shape), "knee")


def hands() -> tuple[Volume, Volume, Landmarks]:
    """Two people's hands and seven landmarks. The source's unit is taken as a centimetre."""
    folder, grid = (
        data("registration_pairs/hands"),
        Grid.regular((1, 128, 128), (1, 250 / 128, 200 / 128), center_ras=(100, 125, 0)),
    )
    fixed, moving = (
        Volume(np.array(Image.open(folder / f"hands-{name}.jpg").convert("L"), np.float32)[None, ::-1].copy(), grid)
        for name in "RT"
    )
    points_mm = 10 * np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1)
    return fixed, moving, Landmarks(*(np.pad(part, [(0, 0), (0, 1)]) for part in (points_mm[:, 2:], points_mm[:, :2])))


IMAGES: dict[str, Callable[[], Volume]] = {
    "knee": lambda: knee("dataR"),
    "bent knee": lambda: knee("dataT"),
    "brain": lambda: read_volume(data("brain_longitudinal/study2_T1W.nii.gz")),
    "abdomen": lambda: read_volume(data("abdomen_t2_chaos/image_2.nii.gz")),
    "kidney": lambda: read_volume(data("kidney_t2_coronal/test_sub_01.nii.gz")),
}


@dataclass(frozen=True)
class Case:
    """`true_ras` is where each voxel of `fixed` lies in `moving`. Both masks are on the fixed grid."""

    fixed: Volume
    moving: Volume
    true_ras: np.ndarray
    tissue: np.ndarray
    lesion: np.ndarray


def _curl(random: np.random.Generator, shape: np.ndarray, step_mm: float, widths_mm: list[float]) -> np.ndarray:
    """A divergence-free field: the curl of blurred noise."""
    potential = sum(
        ndimage.gaussian_filter(random.normal(size=(3, *shape)), (0, *[width / step_mm] * 3), mode="wrap") * width**3.2
        for width in widths_mm
    )
    slopes = [np.gradient(component) for component in potential]
    return np.array([slopes[j][i] - slopes[i][j] for i, j in ((1, 2), (2, 0), (0, 1))])


def _displacement(kind: str, grid: Grid, tissue: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Millimetres along the array's axes, with shape (3, *grid.shape)."""
    extent_mm = np.array(grid.shape) * grid.spacing_mm
    step_mm, size_mm = extent_mm.max() / 64, np.sort(extent_mm)[1]
    shape = np.ceil(extent_mm / step_mm).astype(int) + 24
    nodes = (np.indices(shape) - 12.0) * step_mm
    voxels = np.indices(grid.shape) * grid.spacing_mm[:, None, None, None] / step_mm + 12

    def at(field: np.ndarray, indices: np.ndarray, order: int = 1) -> np.ndarray:
        return np.array([ndimage.map_coordinates(part, indices, order=order, mode="nearest") for part in field])

    if kind == "waves":
        wavelengths, phases = random.uniform(0.4, 0.9, (3, 2)) * size_mm, random.uniform(0, 6.3, (3, 2))
        angles = [[6.283 * nodes[(i + j + 1) % 3] / wavelengths[i, j] + phases[i, j] for j in (0, 1)] for i in range(3)]
        field = np.sin(angles).prod(axis=1)
    elif kind == "pushes":
        field = np.zeros_like(nodes)
        for center in random.permutation(np.argwhere(tissue))[:12] * grid.spacing_mm:
            squared = ((nodes - center[:, None, None, None]) ** 2).sum(axis=0)
            field += random.normal(size=(3, 1, 1, 1)) * np.exp(-squared / (2 * (0.18 * size_mm) ** 2))
    else:
        shares = {"curl": [0.11], "flow": [0.08], "rough": [0.04, 0.08, 0.16]}[kind]
        field = _curl(random, shape, step_mm, [share * size_mm for share in shares])
    field *= MEAN_WARP_MM / np.linalg.norm(at(field, voxels[:, tissue][:, ::50]), axis=0).mean()
    if kind in ("flow", "rough"):
        moved = nodes.copy()
        for _ in range(6):
            halfway = moved + at(field, moved / step_mm + 12) / 12
            moved += at(field, halfway / step_mm + 12) / 6
        field = moved - nodes
    return at(field, voxels, order=2)


def known_warp(image: str, kind: str, seed: int) -> Case:
    """Odd seeds put the bias field and the new lesion in the fixed image, even seeds in the moving one."""
    random, source = np.random.default_rng(seed), IMAGES[image]()
    grid = source.grid
    clean = source.array.astype(np.float32) / np.percentile(source.array, 99)
    body = ndimage.gaussian_filter(clean, 2 / grid.spacing_mm) > 0.12
    spacing = grid.spacing_mm[:, None, None, None]
    positions = np.indices(grid.shape) * spacing
    middle = positions.mean(axis=(1, 2, 3), keepdims=True)
    axis = random.normal(size=3)
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * TURN_DEGREES, degrees=True).as_matrix()
    warped = np.tensordot(turn, positions + _displacement(kind, grid, body, random) - middle, 1) + middle
    indices = (warped + random.normal(0, 2, (3, 1, 1, 1))) / spacing
    fixed = ndimage.map_coordinates(clean, indices, order=3)
    tissue = ndimage.map_coordinates(body.astype(np.float32), indices, order=1) > 0.5

    depth_mm = ndimage.distance_transform_edt(np.pad(tissue, 1), grid.spacing_mm)[1:-1, 1:-1, 1:-1]
    center = (slice(None), *random.permutation(np.argwhere(depth_mm > 0.7 * depth_mm.max()))[0])
    in_fixed = seed % 2 == 1
    center_mm = (positions if in_fixed else indices * spacing)[center][:, None, None, None]
    radius_mm = random.uniform(8, 12)
    distance_mm = np.linalg.norm(positions - center_mm, axis=0)
    inside = np.clip(radius_mm - distance_mm + 0.5, 0, 1)
    lesion = np.linalg.norm((positions if in_fixed else indices * spacing) - center_mm, axis=0) < radius_mm
    bias = np.sin(np.tensordot(random.normal(0, 1.2, 3), positions / middle - 1, 1) + random.uniform(-1, 1))

    def treated(array: np.ndarray) -> np.ndarray:
        return (array * (1 - inside) + inside * (1.2 if seed % 4 < 2 else 0.08)) * (1 + BIAS * bias)

    def scan(array: np.ndarray, name: str) -> Volume:
        return Volume(np.abs(array + random.normal(0, NOISE, grid.shape)).astype(np.float32) * 200, grid, name)

    pair = (treated(fixed), clean) if in_fixed else (fixed, treated(clean))
    true_ras = grid.to_ras(np.moveaxis(indices, 0, -1)).astype(np.float32)
    return Case(scan(pair[0], "fixed"), scan(pair[1], "moving"), true_ras, tissue, lesion)
