"""How much each voxel says for or against ice: the signal that it has lost, against what it would have had."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Box, Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.voxels import slices_first

STRONGEST = 6.0
_DENOISE_MM = 1.0
_MISALIGNMENT_MM = 0.6
_SIGNAL_DRIFT = 0.08
_SIGNAL_LEFT = 0.49  # At the edge. Just under a half, to err towards less ice.
_MOST_SIGNAL_IN_ICE = 0.3
_BRACKET_SLICES = 0.4
_DARK_VARIANCE = 0.6  # Near zero signal, a magnitude image varies less.
_GAIN_REACH_MM = 25.0


@dataclass(frozen=True)
class Evidence:
    """`log_odds` is for a voxel being more than half ice. `contrast` is how far ice would darken it, over the noise.

    `has_signal` is where clearly more is left than ice would give.
    """

    log_odds: np.ndarray
    contrast: np.ndarray
    has_signal: np.ndarray


def denoised(image: Volume) -> np.ndarray:
    return ndimage.gaussian_filter(image.array, _DENOISE_MM / image.grid.spacing_mm, output=np.float32, radius=2)


def slice_gains(baseline: Volume, scan: Volume, box: Box) -> np.ndarray:
    """How much brighter than the baseline each slice of `scan[box]` is, shaped to multiply it.

    The tissue is sampled far beyond the box, which the ice may fill.
    """
    axis = scan.grid.slice_axis
    wide = scan.grid.box_around(scan.grid.crop(box).corners_ras, _GAIN_REACH_MM)
    sampled = scan.crop(tuple(box[a] if a == axis else slice(wide[a].start, wide[a].stop, 3) for a in range(3)))
    both = (np.moveaxis(array, axis, 0) for array in (resample(baseline, sampled.grid).array, sampled.array))
    gains = np.zeros(sampled.grid.shape[axis], np.float32)
    for index, (before, after) in enumerate(zip(*both, strict=True)):
        bright = before > max(before.mean(), 0)
        ratios = np.sort(np.maximum(after[bright], 0) / before[bright])
        if ratios.size:
            unfrozen = ratios[ratios >= 0.6 * ratios[int(0.8 * ratios.size)]]
            gains[index] = unfrozen[unfrozen.size // 2]
    return np.expand_dims(gains, [a for a in range(3) if a != axis])


def sure_share_of(baseline: Volume, grid: Grid) -> np.ndarray | float:
    """Where `grid` falls between two of the baseline's slices, only the darker one's signal is certain."""
    axis = baseline.grid.slice_axis
    corners = baseline.grid.to_index(grid.to_ras(list(itertools.product(*((0, size - 1) for size in grid.shape)))))
    if np.abs(corners - corners.round()).max() < 1e-3:
        return 1.0
    near = baseline.crop(baseline.grid.box_around(grid.corners_ras, 1))
    if not near.array.size:
        return 1.0
    near, step = near.with_array(denoised(near)), np.eye(4)
    sides = []
    for side in (-1, 1):
        step[:3, 3] = side * _BRACKET_SLICES * baseline.grid.affine[:3, axis]
        sides.append(resample(near, grid.moved(step), nearest=True, fill=np.inf).array)
    darker, brighter = np.minimum(*sides), np.maximum(*sides)
    return np.divide(
        2 * darker, darker + brighter, out=np.ones_like(darker), where=np.isfinite(brighter) & (darker > 0)
    )


def weigh_evidence(
    scan: Volume, unfrozen: np.ndarray, sure_share: np.ndarray | float, near_probes: np.ndarray
) -> Evidence:
    """`unfrozen` is what the scan would show without ice. Of that signal, `sure_share` was certainly there."""
    image, spacing_mm = scan.array, scan.grid.spacing_mm
    smooth = denoised(scan.with_array(unfrozen))
    noise = noise_level(scan)
    frozen = near_probes & (image < 0.4 * smooth) & (smooth > 4 * noise)
    ice_level = np.median(image[frozen]) if frozen.sum() >= 20 else 1.2 * noise
    # A noisy baseline would count against itself in dark tissue, and a blurred one misplaces edges in bright tissue.
    expected = smooth + (unfrozen - smooth) * np.clip(smooth / (8 * noise) - 0.5, 0, 1)
    variance = _DARK_VARIANCE * noise**2 + (_SIGNAL_DRIFT * expected) ** 2
    contrast = np.maximum(expected - ice_level, 0)
    visible = contrast / np.sqrt(variance)
    for axis in np.flatnonzero(np.array(image.shape) > 1):
        variance += np.gradient(smooth, axis=axis) ** 2 * np.float32(_MISALIGNMENT_MM / spacing_mm[axis]) ** 2
    # Noise raises the darkest values of a magnitude image, so half of the signal is not half way between the two.
    floor = np.float32(min(ice_level, noise) ** 2)
    ends = np.sqrt(np.maximum(ice_level**2 - floor, 0)) + np.sqrt(np.maximum((ice_level + contrast) ** 2 - floor, 0))
    half_frozen = np.sqrt((_SIGNAL_LEFT * ends) ** 2 + floor)
    log_odds = contrast * (half_frozen - image) / variance
    sure_contrast = np.maximum(expected * sure_share - ice_level, 0)
    log_odds = np.minimum(log_odds, sure_contrast * np.maximum(half_frozen - image, 0) / variance)
    # Whatever the baseline shows, a voxel that is plainly bright is not ice.
    at_least = np.minimum(image, denoised(scan))
    excess = np.maximum(at_least - half_frozen - noise, 0) / noise
    has_signal = at_least > np.maximum(_MOST_SIGNAL_IN_ICE * smooth, 4 * noise)
    return Evidence(np.clip(log_odds - excess**2, -STRONGEST, STRONGEST), visible, has_signal)


def noise_level(image: Volume) -> float:
    """From second differences within slices, and never so low that a noiseless image divides by zero."""
    values = slices_first(image).array[:, ::3]
    # Two pixels apart, since scanners interpolate and so make neighbours alike.
    curvature = np.abs(values[..., :-4:2] - 2 * values[..., 2:-2:2] + values[..., 4::2])
    if not curvature.size:
        return 1.0
    # The smaller half holds no edges. For normal noise its mean is 0.325 standard deviations.
    noise = np.sort(curvature, None)[: curvature.size // 2 + 1].mean() / (0.325 * np.sqrt(6))
    return float(max(noise, 0.02 * values.mean(), 1e-12))
