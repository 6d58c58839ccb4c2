"""How the two scans differ, once slow changes of brightness and contrast are taken out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from thermal_ablation.registration.calculus import slopes
from thermal_ablation.registration.pyramid import Level

_TINY = 1e-6
_FAINT = 0.03  # Contrast below this share of the brightest tissue says little.
_LEAST_CHANGE = 0.04
_OUTLIER_VARIANCE = 20  # Times the usual one.
_NARROW_WINDOW_CELLS, _WIDE_WINDOW_CELLS = 1.0, 4.0


@dataclass(frozen=True, eq=False)
class Match:
    """A weighted least-squares problem: moving the samples by d changes `residual` by -gradient . d.

    The first three are on the level's lattice, the others on its cells.
    """

    residual: np.ndarray
    gradient: np.ndarray
    weight: np.ndarray
    change: np.ndarray
    """Above 1 where tissue looks different in the two scans, as a new lesion does."""
    correlation: np.ndarray
    coverage: np.ndarray
    """The share of each cell that both scans show."""
    structure: np.ndarray
    """How much there is to see in both scans, from 0 to 1."""
    telling: np.ndarray
    """A weight for averages over tissue, in which noisy air counts for little."""

    @property
    def evidence(self) -> float:
        """Grows with both likeness and overlap, so that a sliver that happens to fit does not win."""
        return float((self.correlation**2 * self.structure).mean())

    @property
    def likeness(self) -> float:
        """Mean squared local correlation, from 0 to 1."""
        return self.evidence / (float(self.structure.mean()) + _TINY)

    @property
    def same_sign(self) -> float:
        """The share of the likeness in which bright goes with bright. Near 1 for scans of one contrast."""
        alike = self.correlation**2 * self.telling
        return float(alike[self.correlation > 0].sum() / (alike.sum() + _TINY**2))


class _Line(NamedTuple):
    gain: np.ndarray
    offset: np.ndarray
    correlation: np.ndarray
    contrast: np.ndarray


def match(level: Level, warped: np.ndarray, change: np.ndarray | None = None) -> Match:
    """Fit fixed = gain * warped + offset in a sliding window. The gain may be negative: contrasts may differ.

    Given the last `change` (zeros at first), changed tissue is looked for, and left out.
    """
    seen = np.isfinite(level.fixed) & np.isfinite(warped)
    fixed, warped, valid = np.where(seen, level.fixed, 0), np.where(seen, warped, 0), seen.astype(np.float32)
    products = (valid, fixed, warped, fixed * fixed, warped * warped, fixed * warped)
    sums = np.array([level.cell_means(product) for product in products])
    coverage = sums[0]
    change = np.zeros_like(coverage) if change is None else _change(level, sums, _change(level, sums, change))
    trust = ndimage.minimum_filter(_trust(change), 3, mode="nearest")
    line = _fit_line(level, sums, trust, _NARROW_WINDOW_CELLS)
    residual = (fixed - level.spread(line.gain) * warped - level.spread(line.offset)) * valid

    variance = level.cell_means(residual * residual) / (coverage + _TINY)
    structure = coverage * line.contrast / (line.contrast + _FAINT**2)
    telling = structure * np.sqrt(line.contrast)
    usual = _weighted_median(variance, telling) + 0.003**2
    weight = level.spread(trust / (variance + usual) / (1 + (variance / usual / _OUTLIER_VARIANCE) ** 2)) * valid

    # Where the scans are alike, the mean of both gradients converges in fewer steps, and has half the noise.
    fixed_share = level.spread(line.correlation**2 / 2)
    gradient = slopes(np.where(seen, fixed - (1 - fixed_share) * residual, np.nan), level.lattice.step_mm)
    gradient[np.isnan(gradient)] = 0
    return Match(residual, gradient, weight, change, line.correlation, coverage, structure, telling)


def _trust(change: np.ndarray) -> np.ndarray:
    return 1 / (1 + change**4)


def _fit_line(level: Level, sums: np.ndarray, trust: np.ndarray, window_cells: float) -> _Line:
    local = level.blurred(sums * (trust + 1e-4), window_cells)
    mean_fixed, mean_warped, fixed_squared, warped_squared, product = local[1:] / (local[0] + 1e-12)
    fixed_variance = np.maximum(fixed_squared - mean_fixed**2, 0) + _TINY
    warped_variance = np.maximum(warped_squared - mean_warped**2, 0) + _TINY
    covariance = product - mean_fixed * mean_warped
    contrast = np.sqrt(fixed_variance * warped_variance)
    gain = covariance / (warped_variance + 10 * _TINY)
    return _Line(gain, mean_fixed - gain * mean_warped, np.clip(covariance / contrast, -1, 1), contrast)


def _change(level: Level, sums: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """A lesion leaves a solid blob of one sign. An edge out of place leaves a thin sheet, which opening removes."""
    coverage, fixed, warped = sums[:3]
    line = _fit_line(level, sums, _trust(earlier), _WIDE_WINDOW_CELLS)
    residual = (fixed - line.gain * warped - line.offset * coverage) / (coverage + 0.2)
    size = np.where(np.array(residual.shape) > 3, 2, 1)
    blobs = np.maximum(ndimage.grey_opening(residual, size), ndimage.grey_opening(-residual, size)).clip(0)
    return blobs / (4 * _weighted_median(np.abs(residual), coverage * line.contrast) + _LEAST_CHANGE)


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    stride = values.size // 5000 | 1
    weights = weights.ravel()[::stride].astype(float) + 1e-12
    return float(np.quantile(values.ravel()[::stride], 0.5, weights=weights, method="inverted_cdf"))
