"""Dose, gathered one frame at a time in memory that does not grow."""

from collections.abc import Iterable

import numpy as np

from thermal_ablation.dose.models import DoseModel

# Colder than this is not a reading: other software blanks its background with zeros.
_LOWEST_READING_C = 0.0
_CACHED_VOXELS = 2**16
_PAUSE_INTERVALS = 5
_SHORTEST_PAUSE_S = 60.0


class DoseAccumulator:
    """Each frame stands for the time since the one before it; the first, for as long as the second.

    Voxels that are NaN, infinite or not above 0 °C gather no dose. A pause in the scanning counts at the cooler
    of the temperatures around it, since nothing shows that the tissue was hot meanwhile.

    >>> from thermal_ablation.dose.models import MODELS
    >>> dose = DoseAccumulator((1,), [MODELS["cem43"]])
    >>> for time_s in range(0, 60, 6):
    ...     dose.add(np.array([45.0]), time_s)
    >>> round(float(dose.dose(MODELS["cem43"])[0]), 3)
    4.0
    """

    def __init__(self, shape: tuple[int, ...], models: Iterable[DoseModel]) -> None:
        self.shape = shape
        self.pauses_s: list[tuple[float, float]] = []
        self._peak_c = np.zeros(shape, np.float32).ravel()
        self._sums = {model: np.zeros_like(self._peak_c) for model in models if model.kind != "peak"}
        self._previous_c = np.zeros_like(self._peak_c)
        self._previous_s: float | None = None
        self._usual_interval_s: float | None = None

    def add(self, temperature_c: np.ndarray, time_s: float) -> None:
        """The frame is not copied: leave it unchanged until the next has been added."""
        interval_s = 0.0 if self._previous_s is None else float(time_s - self._previous_s)
        is_second = self._previous_s is not None and self._usual_interval_s is None
        is_pause = interval_s > max(_PAUSE_INTERVALS * (self._usual_interval_s or np.inf), _SHORTEST_PAUSE_S)
        if is_pause:
            self.pauses_s.append((time_s - interval_s, time_s))
        elif interval_s:
            self._usual_interval_s = interval_s
        self._previous_s = time_s
        flat_c, before_c = temperature_c.reshape(-1), self._previous_c
        for start in range(0, flat_c.size, _CACHED_VOXELS):
            part = slice(start, start + _CACHED_VOXELS)
            now_c = _readings(flat_c[part])
            if is_second:
                self._gather(part, _readings(before_c[part]), interval_s)
            self._gather(part, np.minimum(now_c, _readings(before_c[part])) if is_pause else now_c, interval_s)
            np.maximum(self._peak_c[part], now_c, out=self._peak_c[part])
        self._previous_c = flat_c

    def _gather(self, part: slice, temperature_c: np.ndarray, interval_s: float) -> None:
        for model, total in self._sums.items() if interval_s else ():
            total[part] += model.dose_in(interval_s, temperature_c)

    @property
    def peak_c(self) -> np.ndarray:
        """NaN where there never was a reading."""
        return np.where(self._peak_c > _LOWEST_READING_C, self._peak_c, np.nan).reshape(self.shape)

    def dose(self, model: DoseModel) -> np.ndarray:
        """In the model's unit; 0 where there never was a reading."""
        total = self._peak_c if model.kind == "peak" else self._sums[model]
        return (total * (self._peak_c > _LOWEST_READING_C)).reshape(self.shape)


def _readings(temperature_c: np.ndarray) -> np.ndarray:
    """In float32, with what is no reading at the lowest one, where every model's rate is negligible."""
    readings_c = temperature_c.astype(np.float32, copy=False)
    if readings_c.min() >= _LOWEST_READING_C and readings_c.max() < np.inf:
        return readings_c
    readings_c = np.fmax(readings_c, _LOWEST_READING_C)
    readings_c[readings_c == np.inf] = _LOWEST_READING_C
    return readings_c
