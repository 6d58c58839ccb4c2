"""Telling a lesion from noise, which dose turns into one because it is exponential in temperature."""

import numpy as np
from scipy import ndimage

_FEWEST_FRAMES = 5
_UNREADABLE_C = 4.0
_SPECK_VOXELS = 20
_SIGNIFICANT_RISE = 8
_BODY_C = 37.0


class NoiseMeter:
    """Each voxel's temperature noise, from how much its changes differ from those of its calmer neighbour."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._previous_c: np.ndarray | None = None
        self._sum_c = np.zeros(shape, np.float32).ravel()
        self._count = 0

    def add(self, temperature_c: np.ndarray) -> None:
        now_c = temperature_c.reshape(-1)
        if self._previous_c is not None:
            with np.errstate(invalid="ignore"):
                apart_c = np.abs(np.diff(np.subtract(now_c, self._previous_c, dtype=np.float32)))
            calmer_c = np.fmin(apart_c[:-1], apart_c[1:])
            self._sum_c[1:-1] += np.fmax(calmer_c, 0, out=calmer_c)
            self._count += 1
        self._previous_c = now_c

    @property
    def noise_c(self) -> np.ndarray:
        """About one standard deviation; 0 until there are enough frames to tell."""
        return (self._sum_c / (self._count if self._count >= _FEWEST_FRAMES else np.inf)).reshape(self._shape)

    @property
    def unreadable(self) -> np.ndarray:
        return self.noise_c > _UNREADABLE_C


def insignificant_specks(zone: np.ndarray, peak_c: np.ndarray, noise_c: np.ndarray) -> np.ndarray:
    """Small islands of the zone in which no voxel rose clearly above its own noise."""
    labels, count = ndimage.label(zone)
    is_real = np.bincount(labels[zone], minlength=count + 1) >= _SPECK_VOXELS
    is_real[labels[zone & (peak_c - _BODY_C >= _SIGNIFICANT_RISE * noise_c)]] = True
    return zone & ~is_real[labels]


def looks_like_noise(dose: np.ndarray, zone: np.ndarray) -> bool:
    """For a bare dose map: whether part of its zone is scattered, ragged, or fills the background."""
    labels, count = ndimage.label(zone)
    sizes = np.bincount(labels[zone], minlength=count + 1)
    if np.count_nonzero(sizes[1:] <= 5) >= 3:
        return True
    plane_axes = np.argsort(zone.shape, kind="stable")[1:]
    rim = np.concatenate([zone.take(end, axis).ravel() for axis in plane_axes for end in (0, -1)])
    if rim.mean() > 0.25 and np.mean(dose < 1) > 0.05:
        return True
    if (np.bincount(labels[zone], np.isinf(dose[zone]), count + 1) > 0.9 * sizes).any():
        return True
    along = np.moveaxis(np.log10(np.clip(np.nan_to_num(dose), 1e-3, 1e38)), plane_axes[-1], -1)
    middle = np.moveaxis(labels, plane_axes[-1], -1)[..., 1:-1]
    steps = np.diff(along)
    zigzags = (steps[..., 1:] * steps[..., :-1] < 0) & (np.minimum(abs(steps[..., 1:]), abs(steps[..., :-1])) > 0.5)
    zigzag_counts = np.bincount(middle[zigzags], minlength=count + 1)
    return bool(((sizes >= 50) & (zigzag_counts > 0.4 * sizes)).any())
