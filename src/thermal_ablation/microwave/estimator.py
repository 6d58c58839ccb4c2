"""The joint estimate: regional temperatures together with everything else that changes a sweep."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from thermal_ablation.microwave.explanations import BODY_MM, REGION_C, Explanations

# Model error over noise, in its strongest direction. Each sweep picks the ratio that explains it best.
_ERROR_RATIOS = 10.0 ** np.arange(0, 9.1, 0.5)
_RESCALINGS = 4


@dataclass(frozen=True, eq=False)
class Estimate:
    """`regions` holds each region's posterior as (mean, covariance): its rise in °C, followed by its modes.

    `residual` is what no cause explains, and `regional` that plus the regions' own part: (frequency, channel).
    """

    regions: list[tuple[np.ndarray, np.ndarray]]
    motion_mm: float
    noise_rms: float
    residual: np.ndarray
    regional: np.ndarray


class JointEstimator:
    """Bayesian linear regression. The noise, the model error and the size of some causes are fitted to each sweep.

    `kept` marks the (frequency, channel) values to use.
    """

    def __init__(self, explanations: Explanations, kept: np.ndarray) -> None:
        self._kept = kept
        causes = [explanations.regions, *explanations.within_regions, explanations.motion, *explanations.others]
        self._cause_of = np.repeat(np.arange(len(causes)), [len(cause.columns) for cause in causes])
        self._scale_limits = np.array([cause.scales for cause in causes]).T
        self._regions = len(explanations.shapes)
        self._columns = np.ascontiguousarray(np.concatenate([cause.columns[:, kept] for cause in causes]))
        self._growth = np.vstack([np.broadcast_to(c.growth, (len(c.columns), self._regions)) for c in causes])
        self._growth[np.diag_indices(self._regions)] /= 2  # A region's own warming grows from nothing.
        self.signal_per_c = np.linalg.norm(self._columns[: self._regions], axis=1) / REGION_C

        # Along the model error's own axes, noise and model error are both diagonal.
        sizes, directions = linalg.eigh(explanations.model_error[np.ix_(kept.ravel(), kept.ravel())], driver="evd")
        self._rotation = np.ascontiguousarray(directions.conj().T)
        self._rotated = (self._columns @ self._rotation.T).view(float)
        self._weights = 1 / (1 + np.outer(_ERROR_RATIOS, np.repeat(sizes.clip(0) / sizes[-1], 2)))
        self._log_volume = -np.log(self._weights).sum(axis=1)
        self._grams = np.array([(part := self._rotated * np.sqrt(weights)) @ part.T for weights in self._weights])
        strengths, self._axes = np.linalg.eigh(self._grams)
        self._strengths = strengths.clip(0)
        self._least_variance = 1e-13 * self._strengths.max()

    def estimate(self, change: np.ndarray) -> Estimate:
        """`change` is (frequency, channel): a sweep less its baseline."""
        values = (self._rotation @ change[self._kept]).view(float)
        evidence = (self._weights * values) @ self._rotated.T
        ratio, variance = self._fit_noise(values, evidence)
        mean, root = self._fit_causes(self._grams[ratio] / variance, evidence[ratio] / variance)
        # The columns hold for the baseline's tissues. Warmer ones pass a share of each region's signal.
        per_unit_c = REGION_C / np.exp((mean @ self._growth).clip(-1, 1))
        regions = []
        for region in range(self._regions):
            own = np.r_[region, np.flatnonzero(self._cause_of == region + 1)]
            units = np.r_[per_unit_c[region], np.ones(len(own) - 1)]
            factor = root[:, own] * units
            regions.append((mean[own] * units, factor.T @ factor))
        motion_mm = BODY_MM * float(np.linalg.norm(mean[self._cause_of == self._regions + 1]))
        amounts = np.array([mean, mean * (self._cause_of > self._regions)])
        left = np.zeros((2, *change.shape), complex)
        left[:, self._kept] = change[self._kept] - (amounts @ self._columns.view(float)).view(complex)
        return Estimate(regions, motion_mm, np.sqrt(2 * variance), *left)

    def _fit_noise(self, values: np.ndarray, evidence: np.ndarray) -> tuple[int, float]:
        """The likeliest ratio of model error to noise, and the noise's variance."""
        energy = (self._weights @ values**2)[:, None]
        explained = (evidence[:, None] @ self._axes)[:, 0] ** 2
        variance = np.maximum(energy / len(values), self._least_variance)
        for _ in range(5):
            spread = self._strengths + variance
            left = energy - (explained * (spread + variance) / spread**2).sum(axis=1, keepdims=True)
            freedom = len(values) - (self._strengths / spread).sum(axis=1, keepdims=True)
            variance = np.maximum(left / freedom.clip(1), self._least_variance)
        spread = self._strengths + variance
        cost = (np.log(spread / variance) - explained / spread / variance).sum(axis=1) + self._log_volume
        best = int((cost + (energy / variance + len(values) * np.log(variance))[:, 0]).argmin())
        return best, float(variance[best, 0])

    def _fit_causes(self, information: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean, and R with covariance R.T @ R. Causes are rescaled by MacKay's evidence rule."""
        scales = self._scale_limits[0]
        for _ in range(_RESCALINGS + 1):
            prior = scales[self._cause_of] ** 2
            factor = linalg.cholesky(information + np.diag(1 / prior), lower=True, check_finite=False)
            root = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
            mean = root @ evidence @ root
            seen = np.bincount(self._cause_of, 1 - np.einsum("ij,ij->j", root, root) / prior, len(scales))
            # One imagined observation of the present size steadies causes that the sweep hardly sees.
            scales = np.sqrt((np.bincount(self._cause_of, mean**2, len(scales)) + 0.1 * scales**2) / (seen + 0.1))
            scales = scales.clip(*self._scale_limits)
            if (scales[self._cause_of] ** 2 < 1.5 * prior).all():
                break
        return mean, root
