"""Simulated laser heating: the exact solution of Pennes' equation for a Gaussian source along the S axis."""

import numpy as np

_DIFFUSIVITY_MM2_PER_S = 0.14
_PERFUSION_PER_S = 0.004
_SOURCE_SD_MM = np.array([3.0, 3.0, 4.5])
_STEP_S = 2.0


def laser_rise_c(offsets_mm: np.ndarray, times_s: np.ndarray, burn_s: float, peak_rise_c: float) -> np.ndarray:
    """The rise at points (..., 3) from the source, for a laser that is on from time 0 to `burn_s`."""
    ages_s = np.arange(0, max(times_s.max(), burn_s), _STEP_S) + _STEP_S / 2
    variances_mm2 = _SOURCE_SD_MM**2 + 2 * _DIFFUSIVITY_MM2_PER_S * ages_s[:, None]
    strengths = np.exp(-_PERFUSION_PER_S * ages_s) / np.sqrt(variances_mm2.prod(axis=1))

    def shares(time_s: np.ndarray) -> np.ndarray:
        return np.clip((time_s[:, None] - ages_s) / _STEP_S + 0.5, 0, 1)

    weights = (shares(times_s) - shares(times_s - burn_s)) * strengths
    weights *= peak_rise_c / (shares(np.array([burn_s])) @ strengths)
    squares_mm2 = offsets_mm.reshape(-1, 3) ** 2
    near = squares_mm2.sum(axis=1) < 16 * variances_mm2.max()
    rise_c = np.zeros((len(times_s), len(squares_mm2)), np.float32)
    rise_c[:, near] = weights @ np.exp(-0.5 / variances_mm2 @ squares_mm2[near].T)
    return rise_c.reshape(len(times_s), *offsets_mm.shape[:-1])
