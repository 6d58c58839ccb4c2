"""Which voxels have enough signal to be read, and how noisy they are."""

import numpy as np
from scipy import ndimage

from thermal_ablation.thermometry.phase import PhaseFrame, wrap

_MAD_TO_SD = 1.4826
# A voxel must start well above the noise of air, and is kept until unwrapping would fail.
_STARTING_SNR = 4.5
_LOWEST_SNR = 2.5
_INCOHERENT_RAD = 0.3


class Signal:
    """Learned from the first two frames. `phase_sd_rad` is the noise of one frame's phase."""

    def __init__(self, first: PhaseFrame, second: PhaseFrame) -> None:
        change_rad = wrap(second.phase_rad - first.phase_rad)
        if first.magnitude is None:
            self.noise_sd = 0.0
            self.phase_sd_rad = _local_noise_rad(change_rad)
            self.usable = (self.phase_sd_rad < _INCOHERENT_RAD) & ~_blanked(first.phase_rad, self.phase_sd_rad)
            return
        magnitude = first.magnitude
        bright_level = float(np.percentile(magnitude[magnitude >= min(magnitude.mean(), magnitude.max())], 90))
        bright = magnitude > 0.4 * bright_level
        scatter = (np.abs(_curvature(change_rad, 2)) * magnitude)[bright]
        self.noise_sd = _MAD_TO_SD * float(np.median(scatter)) / np.sqrt(12) if scatter.size else 0.0
        self.phase_sd_rad = np.float32(self.noise_sd) / np.maximum(magnitude, np.float32(1e-6 * bright_level + 1e-30))
        self.usable = magnitude > max(_STARTING_SNR * self.noise_sd, 0.02 * bright_level)

    def still_readable(self, frame: PhaseFrame, change_rad: np.ndarray) -> np.ndarray:
        if frame.magnitude is None:
            return _local_noise_rad(change_rad) < _INCOHERENT_RAD
        return frame.magnitude > np.float32(_LOWEST_SNR * self.noise_sd)


def _curvature(change_rad: np.ndarray, axis: int) -> np.ndarray:
    """Second differences hold noise but hardly any heating or drift. Their variance is 12 times one frame's."""
    return wrap(ndimage.correlate1d(change_rad, [1, -2, 1], axis=axis, mode="nearest"))


def _local_noise_rad(change_rad: np.ndarray) -> np.ndarray:
    squares = (_curvature(change_rad, 1) ** 2 + _curvature(change_rad, 2) ** 2) / 24
    return np.sqrt(np.abs(ndimage.uniform_filter(squares, (1, 3, 3))))


def _blanked(phase_rad: np.ndarray, noise_rad: np.ndarray) -> np.ndarray:
    """Some scanners fill the background with one value, which looks like perfectly quiet tissue."""
    is_noisy_image = np.mean(noise_rad > 2e-3) > 0.1
    return (phase_rad == phase_rad.flat[0]) & (noise_rad < 1e-3) & is_noisy_image
