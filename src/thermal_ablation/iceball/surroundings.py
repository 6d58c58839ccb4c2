"""A stand-in for the baseline scan: the dark region at the probes, filled in from the tissue around it."""

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.evidence import denoised, noise_level
from thermal_ablation.iceball.lobes import grown_from

_DARK_SHARE = 0.18


def imagine_unfrozen(scan: Volume, near_probes: np.ndarray) -> np.ndarray:
    smooth, spacing_mm, noise = denoised(scan), scan.grid.spacing_mm, noise_level(scan)
    if not near_probes.any():
        return smooth
    ice_level = np.percentile(smooth[near_probes], 10)
    tissue = smooth[smooth > ice_level + 2 * noise]
    if not tissue.size or ice_level > 0.35 * np.percentile(tissue, 90) + noise:
        return smooth
    dark = smooth < ice_level + max(_DARK_SHARE * (np.median(tissue) - ice_level), noise)
    hidden = ndimage.binary_dilation(grown_from(dark, near_probes, scan.grid))
    hidden = ndimage.binary_dilation(hidden, np.ones(np.where(spacing_mm < 2, 3, 1)))
    if hidden.all():
        return smooth
    nearest = ndimage.distance_transform_edt(hidden, spacing_mm, return_distances=False, return_indices=True)
    filled = ndimage.gaussian_filter(smooth[tuple(nearest)], 1.5 / spacing_mm)
    return np.where(hidden, np.maximum(filled, smooth), smooth)
