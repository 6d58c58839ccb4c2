"""In-plane noise filters."""

import numpy as np
from scipy import ndimage

# What a 5 x 5 quadratic fit leaves of white noise's variance, and half as much again so that pure noise is
# smoothed fully in spite of the scatter of a nine-sample estimate.
_EXPECTED_RESIDUAL = 1.5 * (1 - (17 / 35) ** 2)


def wiener_phase(phase_rad: np.ndarray, magnitude: np.ndarray | None) -> np.ndarray:
    """The phase after the paper's 3 x 3 Wiener filter of each slice's real and imaginary parts."""
    scale = 1 if magnitude is None else magnitude
    return np.arctan2(wiener(scale * np.sin(phase_rad)), wiener(scale * np.cos(phase_rad)))


def wiener(slices: np.ndarray) -> np.ndarray:
    mean = ndimage.uniform_filter(slices, (1, 3, 3))
    variance = np.maximum(ndimage.uniform_filter(slices**2, (1, 3, 3)) - mean**2, 1e-30)
    noise = variance.mean(axis=(1, 2), keepdims=True)
    return mean + np.maximum(1 - noise / variance, 0) * (slices - mean)


def smooth_adaptively(slices: np.ndarray, variance: np.ndarray) -> None:
    """In place: move towards a local quadratic fit, as far as the misfit is explained by the noise's `variance`.

    A quadratic fit keeps a hot spot's height, which a local mean lowers; sharper detail is left as it is.
    """
    width = slices.shape[2]
    # Flat slices, one at a time, stay in the processor's cache.
    for values, noise in zip(slices.reshape(len(slices), -1), variance.reshape(len(slices), -1), strict=True):
        residual = _quadratic_misfit(values, 1)
        residual += _quadratic_misfit(values - residual, width)
        expected = noise * (9 * _EXPECTED_RESIDUAL)
        found = np.maximum(_sum_of_three(_sum_of_three(residual * residual, 1), width), expected)
        found += 1e-20
        residual *= expected
        residual /= found
        values -= residual


def _quadratic_misfit(values: np.ndarray, step: int) -> np.ndarray:
    misfit = np.zeros_like(values)
    for _ in range(2):
        slope = values[step:] - values[:-step]
        values = slope[step:] - slope[:-step]
    np.multiply(values, 3 / 35, out=misfit[2 * step : -2 * step])
    return misfit


def _sum_of_three(values: np.ndarray, step: int) -> np.ndarray:
    total = values.copy()
    total[step:] += values[:-step]
    total[:-step] += values[step:]
    return total
