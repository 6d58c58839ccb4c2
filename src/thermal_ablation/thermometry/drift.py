"""The field's drift, as a polynomial fitted to unheated tissue."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from thermal_ablation.errors import InputError

_BLOCKS_ACROSS = 32
# The fit's variance at a point, over that of a plain mean. Above this it extrapolates too far.
_HIGHEST_LEVERAGE = 30
_HEATED_C = 2.0
_LEAST_SCATTER_C = 0.03
# Heat has spread this far beyond where it shows.
_HEATED_REACH_MM = 10.0
_SURELY_WARM_REACH_MM = 3.0
_PLAIN_MISFIT_C = 0.25
# A magnet's drift bends over its bore, not over centimetres: 5 °C at 100 mm from the centre is 0.001 °C/mm².
_SUSPECT_BEND_C_PER_MM2 = 0.01
_IMPOSSIBLE_BEND_C_PER_MM2 = 0.05
# The dome's height is about what the hot spot loses. Past the second, no correction at all is likely to be nearer.
_DOUBTED_DOME_C, _HELD_DOME_C = 1.5, 3.0


class _Fit(NamedTuple):
    coefficients: np.ndarray
    order: int
    residual_c: np.ndarray
    scatter_c: float


class Blocks:
    """Weighted means over small in-plane blocks: far less noisy than voxels, and far fewer."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights
        self._rows, self._columns = (_membership(size) for size in weights.shape[1:])
        self.totals = self._sum(weights)
        self.filled = self.totals > 0

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self._sum(values * self.weights) / np.where(self.filled, self.totals, 1)

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return (self._rows @ values @ self._columns.T).astype(float)


def _membership(size: int) -> np.ndarray:
    block_of = np.arange(size) // -(-size // _BLOCKS_ACROSS)
    return (block_of == np.arange(block_of[-1] + 1)[:, None]).astype(np.float32)


class Drift:
    """Follows the drift of apparent temperature, from a drawn `reference` or from tissue that stays unheated.

    `size_c` is its median over the tissue. `meets_heat` says that no tissue was left unheated to follow it by.
    """

    def __init__(
        self, weights: np.ndarray, spacing_mm: np.ndarray, reference: np.ndarray | None, order: int | None
    ) -> None:
        self._axes = [np.linspace(-1, 1, size, dtype=np.float32) for size in weights.shape]
        self._reference, self._asked_order = reference, order
        self.order = 0
        self.size_c = self._largest_step_c = 0.0
        self._coefficients = self._before_heat = np.zeros((3, 3, 3))
        self.reweigh(weights)
        self._tissue_terms = self._terms(self.tissue)
        self._source_terms = self._tissue_terms if reference is None else self._terms(self._source)
        self._block_mm = spacing_mm * weights.shape / self.tissue.filled.shape
        self._heated = np.zeros_like(self.tissue.filled)
        self._near_heat = self._heated
        # Weights are inverse variances. Noise that passed for heat would leave no tissue to follow the drift by.
        self._heated_c = max(_HEATED_C, 4 / np.median(self.tissue.totals[self.tissue.filled]) ** 0.5)
        self._is_crowded = self._is_held = self.meets_heat = False

    def reweigh(self, weights: np.ndarray) -> None:
        """Call when voxels have become unknown."""
        self.tissue = Blocks(weights)
        self._source = self.tissue if self._reference is None else Blocks(weights * self._reference)
        if not self._source.filled.any():
            raise InputError("The drift reference (--reference) holds no tissue with usable signal. Move it.")

    def follow(self, apparent_c: np.ndarray) -> np.ndarray:
        """The drift in `apparent_c`, the uncorrected change since the baseline, at every voxel."""
        before_c = self.size_c
        if not self._is_held:
            self._coefficients, self.order, residual_c, _ = self._fit(apparent_c, self._coefficients)
            if self._reference is None:
                self._note_heat(residual_c)
        self.size_c = float(np.median(self._tissue_terms[self.tissue.filled] @ self._coefficients.ravel()))
        self._largest_step_c = max(self._largest_step_c, abs(self.size_c - before_c))
        depth, rows, columns = (np.vander(axis, 3, increasing=True) for axis in self._axes)
        planes = np.tensordot(depth, self._coefficients, 1).astype(np.float32)
        return rows @ planes @ columns.T

    @property
    def may_be_heat_c(self) -> float:
        """Of the drift: none beside a hot spot, and not its largest step, which may be the scanner tuning itself."""
        return 0.0 if self._heated.any() else abs(self.size_c) - self._largest_step_c

    def likeness(self, first: np.ndarray, second: np.ndarray) -> float:
        """The correlation of two changes over the tissue."""
        first, second = (self.tissue.mean(change)[self.tissue.filled] for change in (first, second))
        return float(np.cov(first, second, bias=True)[0, 1] / (first.std() * second.std() + 1e-12))

    def unexplained_c(self, change_c: np.ndarray) -> float:
        """How much of one frame's change, over a quarter or more of the unheated tissue, is not drift."""
        tissue_c = self.tissue.mean(change_c)
        unheated = self.tissue.filled & ~self._heated
        if not unheated.any() or np.percentile(np.abs(tissue_c[unheated]), 75) < 1:
            return 0.0
        if self._reference is not None and np.abs(self._source.mean(change_c)).max() < 1:
            return 0.0  # A shift of the field would have shown in the reference too.
        coefficients = self._fit(change_c, np.zeros((3, 3, 3))).coefficients
        return float(np.percentile(np.abs(tissue_c - self._tissue_terms @ coefficients.ravel())[unheated], 75))

    def _note_heat(self, residual_c: np.ndarray) -> None:
        newly_heated = (np.abs(residual_c) > self._heated_c) & ~self._heated
        if newly_heated.any():
            self._heated = self._heated | newly_heated
            apart_mm = ndimage.distance_transform_edt(~self._heated, self._block_mm)
            # In a small image, the farthest third has to do.
            reach_mm = min(_HEATED_REACH_MM, np.percentile(apart_mm[self.tissue.filled], 67))
            self._near_heat, self._is_crowded = apart_mm < reach_mm, reach_mm < _HEATED_REACH_MM
            self.meets_heat |= bool(reach_mm < _SURELY_WARM_REACH_MM)
        # If even that third is warm, the foot of the hot spot shows as a dome in the fit.
        domes_c = -self._coefficients[0, [2, 0], [0, 2]]
        bend_c_per_mm2 = 8 * (domes_c / (self._block_mm * self._heated.shape)[1:] ** 2).sum()
        is_under_spot = self._is_crowded and residual_c[self._heated].sum() * bend_c_per_mm2 > 0
        most_c_per_mm2 = _SUSPECT_BEND_C_PER_MM2 if is_under_spot else _IMPOSSIBLE_BEND_C_PER_MM2
        dome_c = abs(float(domes_c.mean())) if abs(bend_c_per_mm2) > most_c_per_mm2 else 0.0
        self.meets_heat |= dome_c > _DOUBTED_DOME_C
        if dome_c > _HELD_DOME_C:
            self._is_held, self._coefficients = True, self._before_heat
        elif not self._heated.any() and abs(bend_c_per_mm2) < _SUSPECT_BEND_C_PER_MM2:
            self._before_heat = self._coefficients

    def _terms(self, blocks: Blocks) -> np.ndarray:
        """Every product of powers 0 to 2 of the blocks' three coordinates."""
        positions = [blocks.mean(axis)[..., None] ** np.arange(3) for axis in np.ix_(*self._axes)]
        return np.einsum("...i,...j,...k->...ijk", *positions).reshape(*blocks.filled.shape, 27)

    def _fit(self, values_c: np.ndarray, start: np.ndarray) -> _Fit:
        means_c, candidates = self._source.mean(values_c), self._source.filled & ~self._near_heat
        candidates = candidates if candidates.any() else self._source.filled
        fit = self._solve(means_c, start, candidates, *self._supported_terms(candidates, self._asked_order))
        if self._reference is None and self._asked_order is None and fit.order < 2 and fit.scatter_c > _PLAIN_MISFIT_C:
            # Extrapolating from the rim of a small image is the lesser evil when the drift is plainly curved.
            curved = self._solve(means_c, start, candidates, *self._supported_terms(candidates, 2))
            if curved.scatter_c < 0.6 * fit.scatter_c and np.count_nonzero(candidates) >= 50:
                return curved
        return fit

    def _solve(
        self, means_c: np.ndarray, start: np.ndarray, candidates: np.ndarray, order: int, terms: list[int]
    ) -> _Fit:
        design, filled, used = self._source_terms[..., terms], self._source.filled, candidates
        residual_c = means_c - self._source_terms @ start.ravel()
        residual_c -= np.median(residual_c[used])
        # Partly filled blocks are noisier.
        precision = np.sqrt(np.minimum(self._source.totals / np.median(self._source.totals[filled]), 1))
        for _ in range(4 if self._reference is None else 1):
            if self._reference is None:
                used = _quiet(residual_c * precision, candidates, 3 * len(terms))
            weighted = design[used] * precision[used, None]
            normal = weighted.T @ weighted
            solution = np.linalg.lstsq(normal, weighted.T @ (means_c * precision)[used], rcond=1e-10)[0]
            residual_c = (means_c - design @ solution) * filled
        coefficients = np.zeros(27)
        coefficients[terms] = solution
        residual_c *= precision
        return _Fit(coefficients.reshape(3, 3, 3), order, residual_c, float(np.median(np.abs(residual_c[candidates]))))

    def _supported_terms(self, used: np.ndarray, asked_order: int | None) -> tuple[int, list[int]]:
        # A reference in one slice says nothing about the change from slice to slice.
        distinct = (np.count_nonzero(used.any(axis=(1, 2))), *used.shape[1:])
        step = np.count_nonzero(self.tissue.filled) // 1000 + 1
        everywhere = self._tissue_terms[self.tissue.filled][::step]
        seen = self._source_terms[used][:: np.count_nonzero(used) // 1000 + 1]
        for order in (2, 1, 0) if asked_order is None else (asked_order,):
            terms = [
                index
                for index, powers in enumerate(itertools.product(range(3), repeat=3))
                if sum(powers) <= order and all(np.less(powers, distinct))
            ]
            inverse = np.linalg.inv(seen[:, terms].T @ seen[:, terms] / len(seen) + 1e-9 * np.eye(len(terms)))
            leverage = np.sum(everywhere[:, terms] @ inverse * everywhere[:, terms], axis=1)
            if len(seen) >= 3 * len(terms) and np.percentile(leverage, 90) <= _HIGHEST_LEVERAGE:
                break
        return order, terms


def _quiet(residual_c: np.ndarray, candidates: np.ndarray, fewest: int) -> np.ndarray:
    """Blocks that fit, away from any that do not: a hot spot's faint rim would otherwise be taken for drift."""
    scatter_c = max(1.4826 * float(np.median(np.abs(residual_c[candidates]))), _LEAST_SCATTER_C)
    misfits = candidates & (np.abs(residual_c) > 3 * scatter_c)
    apart = candidates & ~ndimage.maximum_filter(misfits, (1, 3, 3))
    return apart if np.count_nonzero(apart) >= max(fewest, np.count_nonzero(candidates) / 2) else candidates & ~misfits
