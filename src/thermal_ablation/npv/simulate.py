"""Simulated focused-ultrasound ablations of a tumour in muscle, for demos and tests.

The final lesion is no threshold of any input. Heat kills, but thermometry has a gain error and sees only a slab;
tissue beside a vessel is spared; an infarct forms beside the lesion, which shows only as faint early changes in T1
and T2; and part of the outline depends on nothing that is imaged.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation
from scipy.special import expit

from thermal_ablation.geometry import Grid, Volume, flip_ras_lps
from thermal_ablation.geometry.itk import image_on
from thermal_ablation.npv.case import Case

_FIELD_MM = 48
_LETHAL_RISE_C = 15.0
# Muscle's value, the relative change in tumour, vessel, coagulation and infarct, and the relative noise.
_CONTRASTS = {
    "t1w": (400.0, -0.1, 0.1, 0.12, 0.0, 0.08),
    "t2w": (120.0, 1.2, 1.5, 0.3, 0.25, 0.15),
    "t1": (1080.0, 0.3, 0.3, -0.1, 0.25, 0.04),
    "t2": (42.0, 0.8, 1.0, 0.2, 0.4, 0.06),
}
Points = np.ndarray


@dataclass(frozen=True)
class _Waves:
    """A smooth random function of position, with unit variance."""

    per_mm: np.ndarray
    phases: np.ndarray

    @classmethod
    def draw(cls, random: np.random.Generator, length_mm: float) -> Self:
        return cls(random.normal(0, 1 / length_mm, (3, 6)), random.uniform(0, 2 * np.pi, 6))

    def __call__(self, points: Points) -> np.ndarray:
        return np.sin((points @ self.per_mm + self.phases).astype(np.float32)) @ np.full(6, 3**-0.5, np.float32)


class _Motion:
    """From just after ablation to another scan: a shift, and a mix of bends that all subjects share."""

    _BENDS = tuple(_Waves.draw(np.random.default_rng(bend), 16) for bend in range(4))

    def __init__(self, random: np.random.Generator, size_mm: float) -> None:
        self._shift_mm = random.normal(0, size_mm, 3)
        self._mix_mm = random.normal(0, 0.4 * size_mm, (4, 3)) * [[1], [0.7], [0.5], [0.3]]

    def _displacement_mm(self, points: Points) -> Points:
        return self._shift_mm + np.stack([bend(points) for bend in self._BENDS], axis=-1) @ self._mix_mm

    def undo(self, moved: Points) -> Points:
        points = moved - self._shift_mm
        for _ in range(2):
            points = moved - self._displacement_mm(points)
        return points

    def transform(self) -> sitk.Transform:
        grid = Grid.regular((13, 13, 13), _FIELD_MM / 10, center_ras=(0, 0, 0))
        return sitk.DisplacementFieldTransform(image_on(flip_ras_lps(self._displacement_mm(grid.points_ras())), grid))


class _Leg:
    """One subject's tissue, as functions of position just after ablation."""

    def __init__(self, random: np.random.Generator) -> None:
        self.tumor_ras, self.tumor_mm = random.uniform(-4, 4, 3), random.uniform(3, 4.5)
        self.foci_ras = self.tumor_ras + random.normal(0, 2.5, (4, 3))
        self.foci_c = random.uniform(24, 34, 4)
        self.focus_mm = np.array([5.0, 7.5, 5.0]) * random.uniform(0.9, 1.25)
        toward, away, self.vessel_axis = Rotation.random(rng=random).as_matrix()
        self.vessel_ras = self.tumor_ras + away * random.uniform(7, 10)
        self.infarct_ras, self.infarct_mm = self.tumor_ras + toward * random.uniform(7, 10), random.uniform(5, 8)
        self.bone_ras = np.array([18.0 * random.choice([-1, 1]), random.uniform(-15, 15), 0])
        self.unseen, self.texture = _Waves.draw(random, 5), _Waves.draw(random, 4)

    def tumor(self, points: Points) -> np.ndarray:
        return expit((self.tumor_mm - _length(points - self.tumor_ras)) / 0.4)

    def bone(self, points: Points) -> np.ndarray:
        return _length((points - self.bone_ras)[..., :2]) < 4

    def to_vessel_mm(self, points: Points) -> np.ndarray:
        offsets = points - self.vessel_ras
        return _length(offsets - (offsets @ self.vessel_axis)[..., None] * self.vessel_axis)

    def rises_c(self, points: Points) -> np.ndarray:
        """The peak of each sonication."""
        shapes = [np.exp(-(_length((points - focus) / self.focus_mm) ** 2) / 2) for focus in self.foci_ras]
        return np.stack([peak * shape for peak, shape in zip(self.foci_c, shapes, strict=True)])

    def heat_injury(self, points: Points) -> np.ndarray:
        """Positive where heat kills; about 1 for each millimetre of depth."""
        return (self.rises_c(points).max(axis=0) - _LETHAL_RISE_C) / 3

    def infarct(self, points: Points) -> np.ndarray:
        return self.infarct_mm - _length(points - self.infarct_ras)

    def final_injury(self, points: Points) -> np.ndarray:
        injury = np.maximum(self.heat_injury(points), self.infarct(points)) + 0.5 * self.unseen(points)
        return np.minimum(injury, self.to_vessel_mm(points) - 3)

    def relative_signal(self, points: Points, changes: list[float], ablated: bool) -> np.ndarray:
        tumor, vessel, coagulation, infarct = changes
        signal = 1 + tumor * (self.tumor(points) + 0.08 * self.texture(points))
        signal += vessel * expit((1.5 - self.to_vessel_mm(points)) / 0.4)
        if ablated:
            signal += coagulation * expit(self.heat_injury(points) - 2) + infarct * expit(self.infarct(points))
        return np.where(self.bone(points), 0.1, signal)


def simulate_case(seed: int = 0, subject: str | None = None) -> Case:
    """One ablation with all ten inputs, on four grids and in three frames.

    >>> case = simulate_case()
    >>> len(case.images), case.simulated
    (10, True)
    """
    random = np.random.default_rng(seed)
    leg, before, follow_up = _Leg(random), _Motion(random, 1.0), _Motion(random, 2.0)
    fine = _slab(random, _FIELD_MM, (1, 1, 1))
    maps = _slab(random, 27, (3, 1.5, 1.5))
    grids = {"t1w": fine, "t2w": _slab(random, _FIELD_MM, (2, 1, 1)), "t1": maps, "t2": maps}
    images = {}
    for contrast, (muscle, *changes, noise) in _CONTRASTS.items():
        grid, points = grids[contrast], grids[contrast].points_ras()
        gain = random.uniform(0.6, 1.6) if contrast.endswith("w") else 1.0
        for name, where in ((f"{contrast}_pre", before.undo(points)), (f"{contrast}_post", points)):
            signal = leg.relative_signal(where, changes, name.endswith("post")) + random.normal(0, noise, grid.shape)
            images[name] = Volume(np.abs(gain * muscle * signal).astype(np.float32), grid, name)
    images |= _thermometry(leg, random)

    points = fine.points_ras()
    later = follow_up.undo(points)
    injury = leg.final_injury(later)

    def disagreement(at: Points, size: float) -> np.ndarray:
        return size * _Waves.draw(random, 5)(at)

    return Case(
        subject or f"simulated_{seed}",
        images,
        npv=Volume(injury > 0, fine, "npv"),
        tumor=Volume(leg.tumor(points) > 0.5, fine, "tumor"),
        day0_npv=Volume(leg.heat_injury(points) + disagreement(points, 0.8) > 1, fine, "day0_npv"),
        second_reader=Volume(injury + disagreement(later, 0.6) > 0, fine, "second_reader"),
        pre_transform=before.transform(),
        npv_transform=follow_up.transform(),
        simulated=True,
    )


def simulate_cohort(count: int, seed: int = 0) -> list[Case]:
    return [simulate_case(1000 * seed + number, f"simulated_{number}") for number in range(1, count + 1)]


def _length(vectors: Points) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _slab(random: np.random.Generator, thickness_mm: float, spacing_mm: tuple[float, ...]) -> Grid:
    shape = np.round(np.array([thickness_mm, _FIELD_MM, _FIELD_MM]) / spacing_mm)
    if thickness_mm == _FIELD_MM:
        return Grid.regular(shape.tolist(), spacing_mm, center_ras=(0, 0, 0))
    tilt = Rotation.from_rotvec(random.normal(0, 0.08, 3)).as_matrix()
    return Grid.regular(shape.tolist(), spacing_mm, center_ras=random.uniform(-1, 1, 3), rotation=tilt)


def _thermometry(leg: _Leg, random: np.random.Generator) -> dict[str, Volume]:
    grid = _slab(random, 30, (2, 1.5, 1.5))
    points = grid.points_ras()
    rises_c = leg.rises_c(points) * random.uniform(0.8, 1.2)
    temperatures_c = 37 + rises_c + random.normal(0, 1, rises_c.shape) * np.where(leg.bone(points), 20, 0.8)
    # Each sonication counts as ten seconds at its peak.
    dose = (np.where(temperatures_c >= 43, 0.5, 0.25) ** (43 - temperatures_c)).sum(axis=0) / 6
    maps = {"max_temperature": temperatures_c.max(axis=0), "dose": np.where(dose > 1e15, np.inf, dose)}
    return {name: Volume(values.astype(np.float32), grid, name) for name, values in maps.items()}
