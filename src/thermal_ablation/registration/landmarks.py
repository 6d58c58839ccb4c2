"""Pairs of points that mark the same anatomy in both scans, and the error that they measure."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.registration.lattice import shift_by

MOST_LANDMARKS = 1000
_RESAMPLINGS = 1000


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Two (n, 3) arrays of RAS points, in the same order."""

    fixed_ras: np.ndarray
    moving_ras: np.ndarray

    def __post_init__(self) -> None:
        if self.fixed_ras.shape != self.moving_ras.shape:
            raise InputError(
                f"There are {len(self.fixed_ras)} fixed landmarks but {len(self.moving_ras)} moving ones. "
                "Place the same points, in the same order, in both scans."
            )
        if len(self) > MOST_LANDMARKS:
            raise InputError(f"There are {len(self):,} landmarks; the limit is {MOST_LANDMARKS:,}. Use fewer.")
        placed = np.isfinite(self.fixed_ras + self.moving_ras).all(axis=1)
        if not placed.all():
            raise InputError(f"Landmark {placed.argmin() + 1} is not placed in both scans. Place or remove it.")

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((0, 3)), np.empty((0, 3)))

    @classmethod
    def paired(
        cls, fixed_ras: np.ndarray, moving_ras: np.ndarray, fixed_labels: Sequence[str], moving_labels: Sequence[str]
    ) -> Self:
        """By label if both lists have the same labels, each once; otherwise in order."""
        fixed_labels, moving_labels = (
            [unicodedata.normalize("NFKC", label).strip().casefold() for label in labels]
            for labels in (fixed_labels, moving_labels)
        )
        if sorted(fixed_labels) == sorted(moving_labels) == sorted(set(moving_labels)):
            moving_ras = moving_ras[[moving_labels.index(label) for label in fixed_labels]]
        return cls(fixed_ras, moving_ras)

    def __len__(self) -> int:
        return len(self.fixed_ras)

    def __getitem__(self, chosen: np.ndarray) -> "Landmarks":
        return Landmarks(self.fixed_ras[chosen], self.moving_ras[chosen])

    def swapped(self) -> "Landmarks":
        return Landmarks(self.moving_ras, self.fixed_ras)

    def rigid_fit(self, normal_ras: np.ndarray | None = None) -> np.ndarray:
        """Kabsch's rotation and shift, from fixed to moving; never a reflection. `normal_ras` is kept as it is."""
        fixed_center, moving_center = self.fixed_ras.mean(axis=0), self.moving_ras.mean(axis=0)
        scatter = (self.moving_ras - moving_center).T @ (self.fixed_ras - fixed_center)
        size = np.linalg.norm(scatter) + 1e-9
        scatter += 1e-6 * size * np.eye(3)  # Points on one line leave a turn free: take the smallest.
        if normal_ras is not None:
            scatter += 1e6 * size * np.outer(normal_ras, normal_ras)
        left, _, right = np.linalg.svd(scatter)
        turn = np.eye(4)
        turn[:3, :3] = left * [1, 1, np.linalg.det(left @ right)] @ right
        return shift_by(moving_center) @ turn @ shift_by(-fixed_center)


@dataclass(frozen=True, eq=False)
class LandmarkError:
    """How far apart each pair ends, under a fit that did not use that pair."""

    errors_mm: np.ndarray

    @property
    def mean_mm(self) -> float:
        return float(self.errors_mm.mean())

    @property
    def upper_mm(self) -> float:
        """The top of the mean's 95% bootstrap interval."""
        return float(np.percentile(self._resampled_means(len(self.errors_mm)), 97.5))

    @property
    def values(self) -> dict[str, Any]:
        rows = [dict(zip(("subset_size", "mean_mm", "deviation_mm"), row, strict=True)) for row in self.bootstrap()]
        return {"mean_mm": self.mean_mm, "upper_mm": self.upper_mm, "errors_mm": self.errors_mm, "bootstrap": rows}

    def bootstrap(self) -> list[tuple[int, float, float]]:
        """The paper's table: subset size (10, 20, ... all), and the mean and standard deviation of subsets' means."""
        count = len(self.errors_mm)
        means = {size: self._resampled_means(size) for size in [*range(10, count, 10), count]}
        return [(size, float(values.mean()), float(values.std())) for size, values in means.items()]

    def _resampled_means(self, size: int) -> np.ndarray:
        return np.random.default_rng(0).choice(self.errors_mm, (_RESAMPLINGS, size)).mean(axis=1)
