"""From temperature, or another program's dose map, to the predicted lesion and its margin."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thermal_ablation.dose.accumulator import DoseAccumulator
from thermal_ablation.dose.lesion import enclosed_unknown
from thermal_ablation.dose.models import MODELS, DoseModel
from thermal_ablation.dose.noise import NoiseMeter, insignificant_specks, looks_like_noise
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Series, Volume, bounding_box
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.dose_model import find_model
from thermal_ablation.progress import Progress, no_progress
from thermal_ablation.settings import Settings, setting
from thermal_ablation.workflows.dose_result import STILL_HOT, DoseResult, Lesion, Targets
from thermal_ablation.workflows.thermometry import frame_times_s

_PLAUSIBLE_START_C = (10.0, 120.0)
_STILL_GATHERING_C = 45.0
_DEFAULT_FRAME_TIME = (
    "The frame time is 1 s, which many programs write when they do not know it. Give it (--frame-s) to confirm it."
)


@dataclass(frozen=True)
class DoseSettings(Settings):
    model: str = setting("cem43", "Dose model", f"A fitted model's file, or one of: {', '.join(MODELS)}.")
    threshold: float | None = setting(
        None, "Lethal dose", "In the model's unit; the model's own if not given.", minimum=1e-6, advanced=True
    )

    def resolve(self, model: DoseModel | None = None) -> DoseModel:
        model = model or find_model(self.model)
        return dataclasses.replace(model, threshold=self.threshold) if self.threshold else model


class DoseTracker:
    """Temperature frames in, one at a time; the lesion so far out, at any time."""

    def __init__(self, grid: Grid, model: DoseModel, others: Sequence[DoseModel] = ()) -> None:
        self.grid, self.model, self.others = grid, model, others
        self.accumulator = DoseAccumulator(grid.shape, [model, *others])
        self._noise = NoiseMeter(grid.shape)
        self._unknown_from_s: float | None = None
        self._newest_c = np.zeros(grid.shape, np.float32)

    def add(self, temperature_c: np.ndarray, time_s: float) -> None:
        self.accumulator.add(temperature_c, time_s)
        self._noise.add(temperature_c)
        if (temperature_c > 0).any():
            self._newest_c = temperature_c
        elif self._unknown_from_s is None:
            self._unknown_from_s = float(time_s)

    def lesion(self, region: Volume | None = None, model: DoseModel | None = None, *, is_final: bool = True) -> Lesion:
        model = model or self.model
        dose, peak_c, noise_c = self.accumulator.dose(model), self.accumulator.peak_c, self._noise.noise_c
        unknown = ~(self._newest_c > 0) | np.isinf(self._newest_c) | self._noise.unreadable
        allowed = _allowed(region, self.grid)
        zone = (dose >= model.threshold) & allowed
        noise = zone & self._noise.unreadable
        zone &= ~noise
        if box := bounding_box(zone):
            noise[box] |= insignificant_specks(zone[box], peak_c[box], noise_c[box])
            zone &= ~noise
        warnings = [model.caution] if model.caution else []
        if noise.any():
            warnings.append(f"{_ml(noise, self.grid)} over the lethal dose is noise, and is left out of the lesion.")
        warnings += [
            f"No frames from {start_s:g} to {end_s:g} s. That pause counts at the cooler temperature around it."
            for start_s, end_s in self.accumulator.pauses_s
        ]
        if is_final and np.count_nonzero(zone & (self._newest_c > _STILL_GATHERING_C)) > 0.5 * np.count_nonzero(zone):
            warnings.append(STILL_HOT)
        return _closed(
            Volume(dose, self.grid, model.unit), zone, unknown & allowed, model, warnings, self._unknown_from_s
        )


def compute_dose(
    temperature: Series,
    settings: DoseSettings | None = None,
    targets: Targets | None = None,
    *,
    model: DoseModel | None = None,
    compare_with: Sequence[DoseModel] = (),
    frame_s: float | None = None,
    progress: Progress = no_progress,
) -> DoseResult:
    """Dose and the predicted lesion. `model`, a fitted one for instance, replaces the one that `settings` names."""
    settings, targets = settings or DoseSettings(), targets or Targets()
    if len(temperature) < 2:
        raise InputError(
            f"{temperature.name} has one frame, and dose needs a time series. Is it a dose map (--dose-map)?"
        )
    times_s = frame_times_s(temperature, frame_s)
    check_celsius(temperature)
    tracker = DoseTracker(temperature.grid, settings.resolve(model), compare_with)
    for index, frame_c in enumerate(temperature.frames):
        progress(index / len(temperature), "Dose")
        tracker.add(frame_c, times_s[index])
    is_default_time = frame_s is None and np.allclose(np.diff(times_s), 1)
    doubt = temperature.doubt or (_DEFAULT_FRAME_TIME if is_default_time else "")
    lesion = dataclasses.replace(tracker.lesion(targets.region), doubt=doubt)
    others = [tracker.lesion(targets.region, other) for other in compare_with]
    return DoseResult(
        lesion, targets, [settings], others, Volume(tracker.accumulator.peak_c, temperature.grid, "Peak temperature")
    )


def assess_dose_map(
    dose: Volume,
    settings: DoseSettings | None = None,
    targets: Targets | None = None,
    *,
    model: DoseModel | None = None,
) -> DoseResult:
    """The lesion in another program's CEM43 map. NaN is unknown; infinity is above any threshold."""
    settings, targets = settings or DoseSettings(), targets or Targets()
    model, allowed = settings.resolve(model), _allowed(targets.region, dose.grid)
    if model.kind != "cem43":
        raise InputError(
            f"A dose map holds CEM43, and {model.label} needs the temperatures. Choose a CEM43 model (--model)."
        )
    unknown = np.isnan(dose.array) | (dose.array < 0)
    if unknown[allowed].all():
        raise InputError(f"{dose.name} holds no dose where the lesion is looked for: only NaN or negative values.")
    zone = (dose.array >= model.threshold) & allowed
    is_noisy = zone.any() and looks_like_noise(dose.array, zone)
    if is_noisy and targets.region is None:
        raise InputError(
            f"{dose.name} is over the lethal dose in {_ml(zone, dose.grid)}, and part of that looks like noise. "
            "Give a mask of the tissue that was heated and has signal (--region)."
        )
    doubt = "The lesion is ragged or scattered: the region may hold noise." if is_noisy else ""
    values = np.clip(np.nan_to_num(dose.array), 0, np.finfo(np.float32).max).astype(np.float32)
    lesion = _closed(dose.with_array(values, model.unit), zone, unknown & allowed, model, [], None)
    return DoseResult(dataclasses.replace(lesion, doubt=doubt), targets, [settings])


def _closed(
    dose: Volume, zone: np.ndarray, unknown: np.ndarray, model: DoseModel, warnings: list[str], lost_s: float | None
) -> Lesion:
    enclosed = enclosed_unknown(dose.with_array(zone), unknown)
    if enclosed.any():
        warnings.append(
            f"{_ml(enclosed, dose.grid)} without a reading lies inside the lesion, and counts as part of it."
        )
    zone = zone | enclosed
    return Lesion(
        model, dose, dose.with_array(zone, "Lesion"), dose.with_array(unknown & ~zone, "Unknown"), lost_s, warnings
    )


def _allowed(region: Volume | None, grid: Grid) -> np.ndarray:
    if region is None:
        return np.ones(grid.shape, bool)
    allowed = resample(region, grid).array
    if not allowed.any():
        raise InputError(f"The region (--region) {region.name} is empty, or lies outside the images.")
    return allowed


def check_celsius(temperature: Series) -> None:
    first = temperature.frames[0]
    readings = first[np.isfinite(first) & (first != 0)]
    start_c = float(np.median(readings)) if readings.size else 0.0
    if not _PLAUSIBLE_START_C[0] < start_c < _PLAUSIBLE_START_C[1]:
        raise InputError(
            f"{temperature.name} starts at about {start_c:.0f}. Dose needs the temperature in °C: "
            "not its rise, not kelvin and not phase."
        )


def _ml(mask: np.ndarray, grid: Grid) -> str:
    return f"{np.count_nonzero(mask) * grid.voxel_ml:.3g} mL"
