"""Aligned images as a network's channels. Nothing here depends on any other subject."""

from collections.abc import Mapping

import numpy as np

from thermal_ablation.npv.inputs import MAPS, T1W, T2W, THERMAL
from thermal_ablation.npv.settings import TrainingSettings

ACQUISITIONS = (T1W + T2W, MAPS, THERMAL)
# Each is the log ratio to normal tissue that makes one unit: about what a lesion or tumour shows.
_LOG_CONTRAST = {"t1w": 0.3, "t2w": 0.8, "t1": 0.3, "t2": 0.5}
_CHANGE_GAIN = 2.0


def channel_acquisitions(settings: TrainingSettings) -> list[int]:
    """Which of `ACQUISITIONS` each channel comes from: the inputs, then with physical scaling each one's coverage."""
    inputs = [index for name in settings.input_names for index, group in enumerate(ACQUISITIONS) if name in group]
    return inputs if settings.scaling == "min_max" else inputs + sorted(set(inputs))


def missing_value(settings: TrainingSettings) -> float:
    """What every channel holds where there is no data."""
    return -1.0 if settings.scaling == "min_max" else 0.0


def tissue_level(values: np.ndarray) -> float:
    """The median signal of tissue, among positive values that may include air."""
    return float(np.median(values[values >= 0.3 * min(values.mean(), np.percentile(values, 90))]))


def scaled_channels(
    images: Mapping[str, np.ndarray], levels: Mapping[str, float], settings: TrainingSettings
) -> np.ndarray:
    """(channel, slice, row, column), from images with NaN for gaps and each MR image's `tissue_level`."""
    names = settings.input_names
    if settings.scaling == "min_max":
        channels = [_min_max(images[name]) for name in names]
    else:
        units = {name: _physical(name, images[name], levels) for name in names}
        for name in names:
            # What the scan from before adds is the change, which is small beside the anatomy in both.
            if name.endswith("_pre") and (after := name.replace("_pre", "_post")) in units:
                units[name] = _CHANGE_GAIN * (units[after] - units[name])
        # Saturation keeps one extreme value, as in a noisy dose map, from outvoting every other input.
        channels = [np.tanh(channel) for channel in units.values()]
        for group in ACQUISITIONS:
            if measured := [np.isfinite(images[name]) for name in names if name in group]:
                channels.append(np.stack(measured).mean(axis=0, dtype=np.float32))
    return np.nan_to_num(np.stack(channels, dtype=np.float32), copy=False, nan=missing_value(settings))


def _min_max(image: np.ndarray) -> np.ndarray:
    low, high = np.nanpercentile(image, [1, 99])
    return 2 * (np.clip(image, low, high) - low) / ((high - low) or 1) - 1


def _physical(name: str, image: np.ndarray, levels: Mapping[str, float]) -> np.ndarray:
    if name == "max_temperature":
        return (image - 40) / 10
    if name == "dose":
        return np.log10(1 + image) / 2
    return np.log(image / levels[name]) / _LOG_CONTRAST[name.split("_")[0]]
