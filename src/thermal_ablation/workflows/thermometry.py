"""From a phase series to temperature."""

import warnings as python_warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.progress import Progress, no_progress
from thermal_ablation.report import Answer, Number, Picture, Report, Status, slices
from thermal_ablation.report.curves import curve_picture
from thermal_ablation.thermometry.phase import PhaseFrame, radians_per_unit
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.thermometry.sign import check_sign
from thermal_ablation.thermometry.thermometer import Thermometer

_IMPLAUSIBLE_DRIFT_C = 10.0
_BOILING_C = 110.0


@dataclass(frozen=True)
class ThermometryResult:
    """NaN marks what is unknown. `anatomy` is the first magnitude frame."""

    temperature: Series
    peak: Volume
    uncertainty: Volume
    anatomy: Volume | None
    settings: ThermometrySettings
    bridged_frames: list[int]
    unknown_from_s: float | None
    drift_order: int | None
    warnings: list[str]

    @property
    def hottest_index(self) -> tuple[Any, ...]:
        """Among voxels that read well, so that a noisy rim is not taken for the hot spot."""
        surely_c = self.peak.array - 3 * self.uncertainty.array
        return np.unravel_index(np.argmax(np.nan_to_num(surely_c, nan=-1e9)), surely_c.shape)

    @property
    def values(self) -> dict[str, Any]:
        with python_warnings.catch_warnings(action="ignore"):
            uncertainty_c = float(np.nanmedian(self.uncertainty.array))
        return {
            "frames": len(self.temperature),
            "peak_c": float(self.peak.array[self.hottest_index]) if len(self.temperature) > 1 else None,
            "median_uncertainty_c": uncertainty_c,
            "drift_order": self.drift_order,
            "bridged_frames": self.bridged_frames,
            "unknown_from_s": self.unknown_from_s,
        }

    @property
    def answer(self) -> Answer:
        values = self.values
        numbers = [
            Number("Peak temperature", values["peak_c"], "°C"),
            Number("Noise", values["median_uncertainty_c"], "°C", 2),
            Number("Frames", values["frames"], decimals=0),
        ]
        if len(self.temperature) == 1:
            return Answer(
                "There is only one frame, so no temperature can be measured.", Status.UNCERTAIN, numbers, self.warnings
            )
        if self.unknown_from_s is not None:
            headline = f"Temperature is unknown from {self.unknown_from_s:g} s on."
            return Answer(headline, Status.UNCERTAIN, numbers, self.warnings)
        headline = f"The temperature peaked at {numbers[0].text}."
        return Answer(headline, Status.INFO, numbers, self.warnings).doubted(self.temperature.doubt)

    @property
    def pictures(self) -> list[Picture]:
        index, baseline_c = self.hottest_index, self.settings.baseline_c
        top_c = float(np.fmax(self.peak.array[index], baseline_c + 10))
        overlay = slices.Overlay("Peak temperature (°C)", self.peak, baseline_c + 3, top_c)
        point_ras = self.peak.grid.to_ras(index)
        history = {"Hottest voxel": self.temperature.frames[:, *index]}
        return [
            slices.slice_picture("Peak temperature.", self.anatomy, overlay=overlay, point_ras=point_ras),
            curve_picture("Temperature at the hottest voxel (+).", self.temperature.times_s, history, "°C"),
        ]

    @property
    def report(self) -> Report:
        return Report("Thermometry", self.answer, self.values, self.pictures, settings=[self.settings])


def frame_times_s(series: Series, frame_s: float | None) -> np.ndarray:
    if frame_s is not None:
        return frame_s * np.arange(len(series))
    if series.times_s is None and len(series) > 1:
        raise InputError(f"{series.name} does not record when its frames were taken. Give the frame time (--frame-s).")
    return np.zeros(1) if series.times_s is None else series.times_s


def thermometry_warnings(thermometer: Thermometer, has_magnitude: bool) -> list[str]:
    found = list(thermometer.warnings)
    if not has_magnitude:
        found.append("Without a magnitude image for each frame, small movements and weak signal may go unnoticed.")
    if not thermometer.doubt and thermometer.drift and abs(thermometer.drift[1]) > _IMPLAUSIBLE_DRIFT_C:
        found.append(
            f"A change of {thermometer.drift[1]:.0f} °C over the whole image was removed as drift. "
            "If it was heating, give an unheated region (--reference) or turn drift correction off."
        )
    return found


def compute_temperature(
    phase: Series,
    magnitude: Series | None = None,
    settings: ThermometrySettings | None = None,
    *,
    reference: Volume | None = None,
    fat: Volume | None = None,
    progress: Progress = no_progress,
) -> ThermometryResult:
    """Temperature in °C for every frame. `reference` is unheated tissue for drift correction; `fat` is not read."""
    settings = settings or ThermometrySettings()
    times_s = frame_times_s(phase, settings.frame_s)
    scale = np.float32(radians_per_unit(phase.frames[:: len(phase) // 3 + 1], settings.phase_unit, phase.name))
    _check_frames(phase, magnitude, settings)
    thermometer = Thermometer(phase.grid, settings, reference, fat)
    temperature_c = np.empty(phase.frames.shape, np.float32)
    bridged, done = [], 0
    for index in range(len(phase)):
        progress(index / len(phase), "Thermometry")
        strength = resample(magnitude.frame(index % len(magnitude)), phase.grid).array if magnitude else None
        ready = thermometer.add(PhaseFrame(times_s[index], phase.frames[index] * scale, strength))
        for frame in ready + (thermometer.finish() if index == len(phase) - 1 else []):
            temperature_c[done] = frame.temperature_c
            done += 1
            if frame.quality == "bridged":
                bridged.append(done)
    peak_c, uncertainty_c = np.fmax.reduce(temperature_c), thermometer.uncertainty_c
    if settings.phase_sign is None:
        check_sign(peak_c - settings.baseline_c, np.fmin.reduce(temperature_c) - settings.baseline_c, uncertainty_c)
    warnings = thermometry_warnings(thermometer, magnitude is not None and len(magnitude) == len(phase))
    if len(phase) == 1:
        warnings = ["The one frame is the baseline. A time series needs a fourth axis, also for a single slice."]
    if np.count_nonzero(peak_c - 3 * uncertainty_c > _BOILING_C) > 3:
        warnings.append("Some voxels read above boiling. Check the echo time, field and phase unit.")
    return ThermometryResult(
        Series(temperature_c, phase.grid, times_s, "Temperature", thermometer.doubt),
        Volume(peak_c, phase.grid, "Peak temperature"),
        Volume(uncertainty_c.astype(np.float32), phase.grid, "Temperature uncertainty"),
        magnitude.frame(0) if magnitude else None,
        settings,
        bridged,
        thermometer.unknown_from_s,
        thermometer.drift[0] if thermometer.drift else None,
        warnings,
    )


def _check_frames(phase: Series, magnitude: Series | None, settings: ThermometrySettings) -> None:
    if magnitude is not None and len(magnitude) not in (1, len(phase)):
        raise InputError(f"{magnitude.name} has {len(magnitude)} frames, but {phase.name} has {len(phase)}.")
    if magnitude is not None and np.mean(magnitude.frames[0] < 0) > 0.1:
        raise InputError(f"{magnitude.name} has negative values, so it is not a magnitude image. Is it the phase?")
    if 1 < settings.baseline_frames >= len(phase):
        raise InputError(f"{phase.name} has {len(phase)} frames: too few for the baseline (--baseline-frames).")
    for number in (*settings.spoiled_frames, *settings.new_baseline_frames):
        if number > len(phase) or number % 1:
            raise InputError(f"{phase.name} has no frame {number:g}: its frames are 1 to {len(phase)}.")
