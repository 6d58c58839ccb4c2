"""The activation energy at which an isodose line runs closest to the segmented boundary.

The likelihood reads a misplaced boundary as a blurred one, and so as a low energy. Distances do not: they learn the
energy from how long and short burns differ. The mean squared distance between two outlines is twice the sum, over the
pixels between them, of the distance to one, divided by its length; so a histogram gives it for every level at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from thermal_ablation.dose.fit.cases import Patch
from thermal_ablation.dose.fit.histories import HIGHEST_KJ_MOL, LOWEST_KJ_MOL, Histories
from thermal_ablation.dose.models import warmth

ENERGIES_KJ_MOL = np.geomspace(LOWEST_KJ_MOL, HIGHEST_KJ_MOL, 75)
_LEVELS = 300
_BAND_MM = 2.0
# Pixels cannot place a boundary better than this, however well subjects happen to agree.
_LEAST_SCATTER_MM = 0.03


@dataclass(frozen=True)
class Optimum:
    energy_kj_mol: float
    log_dose: float


class BoundaryProfile:
    """Tables by (subject, energy, level), from which any weighting of the subjects is fitted at once."""

    def __init__(self, subjects: Sequence[Sequence[Patch]], boundary: str) -> None:
        pixels = [_pixels(patches, boundary) for patches in subjects]
        near = Histories.joined([histories[np.abs(outside_mm) < 3 * _BAND_MM] for histories, outside_mm, _ in pixels])
        shares = np.linspace(0, 1, _LEVELS)
        self._levels = np.array([np.quantile(near.log_dose(energy), shares) for energy in ENERGIES_KJ_MOL])
        self._squares, self._excess = np.empty((2, len(subjects), *self._levels.shape))
        self._lengths, self.durations_s = np.empty((2, len(subjects)))
        for subject, (histories, outside_mm, sizes) in enumerate(pixels):
            # Tapered, so that the length does not jump with the pixel size.
            band = np.maximum(1 - np.abs(outside_mm) / max(_BAND_MM, 2.01 * np.abs(outside_mm).min()), 0)
            self._lengths[subject] = sizes @ band / max(_BAND_MM, 2.01 * np.abs(outside_mm).min())
            for at, energy in enumerate(ENERGIES_KJ_MOL):
                bins = np.searchsorted(self._levels[at], histories.log_dose(energy), "right")
                for table, weights in ((self._squares, 2 * sizes * outside_mm), (self._excess, sizes)):
                    above = np.bincount(bins, weights, _LEVELS + 1)[::-1].cumsum()[::-1][1:]
                    table[subject, at] = above - weights[outside_mm < 0].sum()
            edge = histories[band > 0]
            self.durations_s[subject] = np.exp(np.median(edge.log_dose(300) - 300 * warmth(edge.peak_c.astype(float))))

    def distances_mm(self) -> np.ndarray:
        """The root mean square distance at each energy's best level."""
        return np.sqrt(np.maximum(self._squares.sum(axis=0).min(axis=1), 0) / self._lengths.sum())

    def optimum(self, weights: np.ndarray | None = None) -> Optimum:
        squares = np.tensordot(np.ones(len(self._lengths)) if weights is None else weights, self._squares, 1)
        best = np.flatnonzero(squares.min(axis=1) <= squares.min() + 1e-9)
        energy = best[len(best) // 2]
        return Optimum(float(ENERGIES_KJ_MOL[energy]), float(self._levels[energy, squares[energy].argmin()]))

    def interval_kj_mol(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """The energies at which the subjects' mean boundary errors show no trend with the length of the burn.

        Each subject counts once, so errors that all its pixels share do not narrow the interval, and a t-test
        keeps it honest for a handful of subjects, where resampling does not. None for fewer than three.
        """
        count = len(self._lengths)
        if count < 3:
            return None
        offsets_mm = self._offsets_mm()
        # What changing the energy does to each subject: that is the burn's length, as the boundary feels it.
        trend = offsets_mm[:, -len(ENERGIES_KJ_MOL) // 5] - offsets_mm[:, len(ENERGIES_KJ_MOL) // 3]
        trend -= trend.mean()
        trend /= np.linalg.norm(trend) + 1e-12
        offsets_mm -= offsets_mm.mean(axis=0)
        along_mm = trend @ offsets_mm
        scatter_mm = np.linalg.norm(offsets_mm - np.outer(trend, along_mm), axis=0) / np.sqrt(count - 2)
        limit = special.stdtrit(count - 2, (1 + confidence) / 2)
        kept = np.abs(along_mm) <= limit * np.maximum(scatter_mm, _LEAST_SCATTER_MM)
        kept |= self.optimum().energy_kj_mol == ENERGIES_KJ_MOL
        first, last = np.flatnonzero(kept)[[0, -1]]
        return float(ENERGIES_KJ_MOL[max(first - 1, 0)]), float(ENERGIES_KJ_MOL[min(last + 1, len(kept) - 1)])

    def _offsets_mm(self) -> np.ndarray:
        """By (subject, energy): how far the line lies outside the boundary, at the level where that averages 0."""
        offsets_mm = self._excess / self._lengths[:, None, None]
        balanced = np.abs(offsets_mm.mean(axis=0)).argmin(axis=1)
        return offsets_mm[:, np.arange(len(balanced)), balanced]


def _pixels(patches: Sequence[Patch], boundary: str) -> tuple[Histories, np.ndarray, np.ndarray]:
    """Histories, signed distances and areas of one subject's trusted pixels."""
    kept = [patch.labels[boundary].trusted & (patch.labels[boundary].outside_mm != 0) for patch in patches]
    pairs = list(zip(patches, kept, strict=True))
    return (
        Histories.joined([patch.histories[rows] for patch, rows in pairs]),
        np.concatenate([patch.labels[boundary].outside_mm[rows] for patch, rows in pairs]),
        np.concatenate(
            [np.full(np.count_nonzero(rows), np.sort(patch.grid.spacing_mm)[:2].prod()) for patch, rows in pairs]
        ),
    )
