"""A simulated limb with a tumour, before ablation and days after, with the true motion between the visits."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.registration.landmarks import Landmarks

TUMOR_RADIUS_MM, ABLATION_RADIUS_MM = 7.0, 16.0
_TUMOR_RAS, _ABLATION_RAS = np.array([12.0, 6.0, 0.0]), np.array([13.0, 6.0, 0.0])
_BONE_RAS = np.array([-20.0, -8.0])
_EXTENT_MM = np.array([80, 100, 120])


@dataclass(frozen=True, eq=False)
class Visits:
    """`after` is contrast-enhanced."""

    before: Volume
    after: Volume
    tumor: Volume
    nonperfused: Volume
    nonperfused_center_ras: np.ndarray
    landmarks: Landmarks
    """With `after` as the fixed scan."""


def true_motion(after_ras: np.ndarray) -> np.ndarray:
    """Where points of the later visit were before. Three shears in turn keep every volume exactly."""
    x, y, z = np.moveaxis(after_ras, -1, 0)
    x = x + 4.0 * np.sin(y / 16 + 1) * np.cos(z / 20)
    y = y + 3.5 * np.sin(z / 15 + 2) * np.cos(x / 22)
    z = z + 3.5 * np.sin(x / 17) * np.cos(y / 19 + 1)
    turn = Rotation.from_rotvec([3, -2, 6], degrees=True).as_matrix()
    return np.stack([x, y, z], axis=-1) @ turn.T + [7.0, -5.0, 4.0]


def true_margin_mm() -> float:
    """The least distance from the tumour to the edge of the non-perfused volume, at the later visit."""
    directions = Rotation.random(4000, 0).apply([1, 0, 0])
    surfaces = []
    for before_ras in (_TUMOR_RAS + TUMOR_RADIUS_MM * directions, _ABLATION_RAS + ABLATION_RADIUS_MM * directions):
        after_ras = before_ras.copy()
        for _ in range(30):
            after_ras -= true_motion(after_ras) - before_ras
        surfaces.append(after_ras)
    return float(KDTree(surfaces[1]).query(surfaces[0])[0].min())


def simulate_visits(spacing_mm: float = 1.25, seed: int = 0) -> Visits:
    """Two scans on different oblique grids, each with its own bias field and noise."""
    random = np.random.default_rng(seed)
    texture = ndimage.gaussian_filter(random.normal(size=(64, 64, 64)), 1.2, mode="wrap")
    texture /= texture.std()
    tilt = Rotation.from_rotvec([6, 0, -4], degrees=True).as_matrix()
    before_grid = Grid.regular(np.round(_EXTENT_MM / spacing_mm), spacing_mm, center_ras=(0, 0, 0))
    after_spacing_mm = spacing_mm * np.array([1.2, 1, 1])
    after_grid = Grid.regular(
        np.round(_EXTENT_MM / after_spacing_mm), after_spacing_mm, center_ras=(-6, 4, -3), rotation=tilt
    )
    before_ras, after_ras = before_grid.points_ras(), after_grid.points_ras()
    tissue_ras = true_motion(after_ras)
    ablation_mm = np.linalg.norm(tissue_ras - _ABLATION_RAS, axis=-1) - ABLATION_RADIUS_MM
    treated = _anatomy(tissue_ras, texture) + 0.3 * np.exp(-(((ablation_mm - 1.5) / 1.5) ** 2))
    treated += (0.12 - treated) * _inside(ablation_mm)

    def scan(signal: np.ndarray, points_ras: np.ndarray, grid: Grid, name: str) -> Volume:
        biased = signal * (1 + 0.2 * np.sin(points_ras @ random.normal(0, 0.02, 3)))
        noise = random.normal(0, 0.02, (2, *grid.shape))
        return Volume((500 * np.hypot(biased + noise[0], noise[1])).astype(np.float32), grid, name)

    marks_ras = random.uniform(-1, 1, (10, 3)) * [32, 22, 22] + after_grid.center_ras
    return Visits(
        scan(_anatomy(before_ras, texture), before_ras, before_grid, "Before (simulated)"),
        scan(treated, after_ras, after_grid, "Day 3, with contrast (simulated)"),
        Volume(np.linalg.norm(before_ras - _TUMOR_RAS, axis=-1) < TUMOR_RADIUS_MM, before_grid, "Tumour"),
        Volume(ablation_mm < 0, after_grid, "Non-perfused volume"),
        after_ras[ablation_mm < 0].mean(axis=0),
        Landmarks(marks_ras, true_motion(marks_ras) + random.normal(0, 0.3, marks_ras.shape)),
    )


def _inside(distance_mm: np.ndarray) -> np.ndarray:
    return np.clip(0.5 - distance_mm / 1.5, 0, 1)


def _anatomy(points_ras: np.ndarray, texture: np.ndarray) -> np.ndarray:
    x, y, z = np.moveaxis(points_ras, -1, 0)
    pattern = ndimage.map_coordinates(texture, np.array([x, y, z * 0.7]) / 2.5, order=1, mode="grid-wrap")
    skin_mm = (np.hypot(x / 50, y / 39) - 1 + z / 500) * 44
    bone_mm = np.hypot(x - _BONE_RAS[0] - z / 12, y - _BONE_RAS[1]) - 9 - np.sin(z / 14)
    tumor_mm = np.linalg.norm(points_ras - _TUMOR_RAS, axis=-1) - TUMOR_RADIUS_MM
    signal = 0.5 + 0.04 * pattern + 0.2 * np.exp(-(((pattern - 1) / 0.3) ** 2))
    for value, distance_mm in ((0.9, -skin_mm - 5), (0.08, bone_mm), (0.8, bone_mm + 3), (0.75, tumor_mm)):
        signal += (value - signal) * _inside(distance_mm)
    return signal * _inside(skin_mm)
