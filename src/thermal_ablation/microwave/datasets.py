"""Labelled changes of a sweep on the planned anatomy, as the paper makes them."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.microwave.derivatives import antenna_moves, each_antenna, rigid_motions
from thermal_ablation.microwave.model import Fields, channels, rms
from thermal_ablation.microwave.patient import Conditions, complex_normal
from thermal_ablation.microwave.setup import Region, Setup
from thermal_ablation.microwave.updates import BornSeries, LowRankUpdate

PAPER_NOISE_DB = 30.0
_PERTURBATION = 0.1
_MOST_LOW_RANK_CELLS = 100


@dataclass(frozen=True, eq=False)
class Samples:
    """`rises_c` is (sample, region), and `changes` (sample, frequency, port, port)."""

    rises_c: np.ndarray
    changes: np.ndarray


def whole_degree_rises(regions: tuple[Region, ...], count: int, random: np.random.Generator) -> np.ndarray:
    """(sample, region), each degree equally often: 0 to 9 for the paper's tumour, and 0 to 3 for its cord."""
    levels = [int(np.ceil(region.limits_c[-1])) + len(region.classes) for region in regions]
    return np.column_stack([random.permutation(np.arange(count) % level) for level in levels]).astype(float)


class PlannedSampler:
    def __init__(self, setup: Setup, planned: Fields, random: np.random.Generator) -> None:
        self._setup, self._planned, self._random = setup, planned, random
        self._per_c = setup.settings.change_per_c(planned.model.permittivity)
        self._series: BornSeries | None = None

    def paper_like(self, count: int, regions: list[int]) -> Samples:
        """Only `regions` are heated and perturbed, after the baseline. Noise is 30 dB under the change itself."""
        rises_c = whole_degree_rises(self._setup.regions, count, self._random)
        rises_c *= np.isin(np.arange(rises_c.shape[1]), regions)
        segments = [self._setup.region_segments[region] for region in regions]
        is_small = self._planned.model.shares[segments].any(axis=0).sum() <= _MOST_LOW_RANK_CELLS
        update = (LowRankUpdate if is_small else BornSeries)(self._planned, segments)
        changes = update.changes(
            rises_c[:, None, regions] * self._per_c[:, segments] + self._perturbed(count, segments)
        )
        levels = np.sqrt(np.mean(np.abs(changes) ** 2, axis=(1, 2, 3), keepdims=True)) * 10 ** (-PAPER_NOISE_DB / 20)
        return Samples(rises_c, changes + levels * complex_normal(self._random, changes.shape))

    def literal(self, count: int, regions: list[int]) -> Samples:
        """Every tissue is perturbed, alike in both sweeps. Each sweep's noise is 30 dB under the scattered field."""
        rises_c = whole_degree_rises(self._setup.regions, count, self._random)
        rises_c *= np.isin(np.arange(rises_c.shape[1]), regions)
        resting = np.repeat(self._perturbed(count, list(range(self._per_c.shape[1]))), len(self._per_c), axis=1)
        heated = resting.copy()
        heated[..., self._setup.region_segments] += rises_c[:, None] * self._per_c[:, self._setup.region_segments]
        changes = self._all_segments().changes(heated) - self._all_segments().changes(resting)
        return Samples(rises_c, changes + np.sqrt(2) * self.noise(PAPER_NOISE_DB, count))

    def disturbed(self, count: int, conditions: Conditions) -> tuple[np.ndarray, np.ndarray]:
        """Rises, and changes by channel, with the warming, shift, drift and noise of `conditions` but a right model."""
        random, planned = self._random, self._planned
        rises_c = random.uniform(0, conditions.other_rise_c, (count, self._per_c.shape[1]))
        rises_c[:, self._setup.region_segments] = whole_degree_rises(self._setup.regions, count, random)
        changes = self._all_segments().changes(rises_c[:, None] * self._per_c)
        changes = channels(changes + np.sqrt(2) * self.noise(conditions.noise_db, count))
        shifts = random.normal(0, conditions.shift_mm, (count, 2)) @ rigid_motions(planned.model.antennas_mm)[:2]
        gains = np.sqrt(2) * conditions.gain_drift * complex_normal(random, (count, len(planned.model.antennas_mm)))
        changes += np.tensordot(shifts, antenna_moves(planned), 1) + np.tensordot(
            gains, each_antenna(planned.response), 1
        )
        return rises_c[:, self._setup.region_segments], changes

    def noise(self, level_db: float, count: int) -> np.ndarray:
        scattered = self._planned.scattered
        return rms(scattered) * 10 ** (-level_db / 20) * complex_normal(self._random, (count, *scattered.shape))

    def _perturbed(self, count: int, segments: list[int]) -> np.ndarray:
        return np.asarray(_PERTURBATION * np.sqrt(2) * complex_normal(self._random, (count, 1, len(segments))))

    def _all_segments(self) -> BornSeries:
        self._series = self._series or BornSeries(self._planned, range(self._per_c.shape[1]))
        return self._series
