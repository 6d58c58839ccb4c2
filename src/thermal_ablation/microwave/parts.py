"""Differences of temperature within one region."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

_UNEVEN_C = 1.5
_MODE_MM, _MOST_MODES, _MODES_VARIANCE = (4.0, 10.0), 60, 0.95
_CUTS = 12
_T90_ERROR_C = 0.5


@dataclass(frozen=True, eq=False)
class Parts:
    """The rises of the warmest and the coolest tenth, as far as they are seen. `resolved` is whether they are sure.

    `halves_c` is the rise that each half would have if it alone were heated, with standard errors `half_errors_c`.
    """

    warmest_c: float
    coolest_c: float
    resolved: bool
    halves_c: np.ndarray
    half_errors_c: np.ndarray


class RegionShape:
    """`modes` are (mode, cell), in °C: the likeliest ways for the region's temperature to vary about its mean."""

    def __init__(self, points_mm: np.ndarray, shares: np.ndarray) -> None:
        self.modes = _uneven_modes(points_mm, shares)
        patterns = np.vstack([np.ones(len(shares)), self.modes])
        self._inner = patterns[:, shares >= 0.5]
        angles = 2 * np.pi * np.arange(_CUTS) / _CUTS
        halves = (points_mm - np.average(points_mm, 0, shares)) @ [np.cos(angles), np.sin(angles)] > -1e-6
        weights = np.sqrt(shares)[:, None]
        self._halves = np.linalg.lstsq(patterns.T * weights, halves * weights, rcond=1e-6)[0]

    def parts(self, mean: np.ndarray, covariance: np.ndarray) -> Parts:
        """From the posterior of the region's mean rise, followed by its modes."""
        cells_c = np.sort(mean @ self._inner)
        cell_error_c = np.sqrt(np.mean((covariance @ self._inner * self._inner).sum(axis=0)))
        tenth = len(cells_c) // 10
        # The modes' prior favours even heating, which is the very thing in doubt, so it is taken out again.
        filters = np.linalg.solve(covariance, self._halves)
        information = ((filters * self._halves).sum(axis=0) - (self._halves[1:] ** 2).sum(axis=0)).clip(1e-6)
        return Parts(
            float(cells_c[-1 - tenth]),
            float(cells_c[tenth]),
            bool(tenth and cell_error_c < _T90_ERROR_C),
            mean @ filters / information,
            information**-0.5,
        )


def _uneven_modes(points_mm: np.ndarray, shares: np.ndarray) -> np.ndarray:
    length_mm = np.clip(points_mm.std(axis=0).mean(), *_MODE_MM)
    centers = points_mm[np.unique(np.round(2 * points_mm / length_mm), axis=0, return_index=True)[1]]
    bumps = np.exp(-cdist(centers, points_mm, "sqeuclidean") / length_mm**2)
    bumps /= np.linalg.norm(bumps, axis=0) + 1e-12
    bumps -= np.average(bumps, axis=1, weights=shares)[:, None]
    _, sizes, shapes = np.linalg.svd(bumps, full_matrices=False)
    count = min(np.searchsorted(np.cumsum(sizes**2), _MODES_VARIANCE * np.sum(sizes**2)) + 1, _MOST_MODES)
    return np.asarray(_UNEVEN_C * sizes[:count, None] * shapes[:count])
