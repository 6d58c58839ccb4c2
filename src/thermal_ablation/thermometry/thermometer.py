"""Phase frames in, temperature frames out, with spoiled frames bridged."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.thermometry.exposure import Exposure
from thermal_ablation.thermometry.phase import PhaseFrame
from thermal_ablation.thermometry.settings import ThermometrySettings

_FIELD_SHIFT_C = 2.0
_ALWAYS_BRIDGED_FRAMES = 3
_SAME_PATTERN = 0.8
_LEAST_COOLING_S = 60.0
# A change of the whole image that is both this fast and this large is more likely heat than drift.
_FASTEST_DRIFT_C_PER_S = 2 / 60
_LARGE_DRIFT_C = 10.0
_HEAT_AS_DRIFT = (
    "Heating fills the image and cannot be told from drift, so temperatures are uncertain. "
    "Use a larger image, or give an unheated region (--reference)."
)

Quality = Literal["measured", "bridged", "unknown"]


@dataclass(frozen=True, eq=False)
class TemperatureFrame:
    """NaN marks unknown voxels."""

    time_s: float
    temperature_c: np.ndarray
    quality: Quality = "measured"


class Thermometer:
    """Give it each frame in turn, then call `finish`. Together they return one temperature frame for each.

    A spoiled frame comes back later, once the next sound one shows how to bridge it.
    `doubt`, once set, says why no temperature can be relied on.
    """

    def __init__(
        self, grid: Grid, settings: ThermometrySettings, reference: Volume | None = None, fat: Volume | None = None
    ) -> None:
        self.grid, self.settings = grid, settings
        self.warnings: list[str] = []
        self.unknown_from_s: float | None = None
        self.doubt = ""
        # Filters and drift work within slices, whichever axis of the array runs across them.
        self._slice_axis = grid.slice_axis
        self._reference, self._fat = (
            None if mask is None else self._slices_first(resample(mask, grid).array) for mask in (reference, fat)
        )
        self._spacing_mm = np.append(grid.spacing_mm[self._slice_axis], np.delete(grid.spacing_mm, self._slice_axis))
        self._count = 0
        self._baseline_s = 0.0
        self._baseline: PhaseFrame | None = None
        self._exposure: Exposure | None = None
        self._held: list[tuple[PhaseFrame, str]] = []
        self._last: TemperatureFrame | None = None
        self._last_step: tuple[np.ndarray, float] | None = None  # Radians, and the seconds that they took.
        self._is_lost = False

    @property
    def is_spoiled(self) -> bool:
        """Whether the newest frame gave no reading."""
        return self._is_lost or bool(self._held)

    @property
    def uncertainty_c(self) -> np.ndarray:
        return self._as_given(self._exposure.uncertainty_c) if self._exposure else np.full(self.grid.shape, np.nan)

    @property
    def drift(self) -> tuple[int, float] | None:
        """The order of the drift correction, and the median correction in degrees at the newest frame."""
        drift = self._exposure.drift if self._exposure else None
        return (drift.order, drift.size_c) if drift else None

    def add(self, frame: PhaseFrame, *, new_baseline: bool = False) -> list[TemperatureFrame]:
        self._count += 1
        frame = self._cleaned(frame)
        if self._count == 1 or new_baseline or self._count in self.settings.new_baseline_frames:
            ready = self._restart(frame)
        elif self._is_lost:
            ready = [self._unknown(frame)]
        else:
            ready = self._follow(frame)
        return self._published(ready)

    def finish(self) -> list[TemperatureFrame]:
        return self._published(self._flush())

    def _restart(self, frame: PhaseFrame) -> list[TemperatureFrame]:
        ready = self._flush()
        if self._last is not None and np.count_nonzero(self._last.temperature_c > self.settings.baseline_c + 6) > 20:
            warm = f"Tissue was still warm before the new baseline at {frame.time_s:g} s"
            if frame.time_s - self._last.time_s < _LEAST_COOLING_S:
                self.doubt = f"{warm}, so later temperatures read too low."
            else:
                self.warnings.append(f"{warm}. If it had not cooled by then, later temperatures read too low.")
        self._baseline, self._is_lost, self._last_step = frame, False, None
        return ready

    def _flush(self) -> list[TemperatureFrame]:
        if self._baseline is None:
            return self._give_up() if self._held else []
        held, self._held = self._held, []
        ready = self._begin(self._baseline, self._baseline)
        self._held = held
        return ready + self._flush()

    def _begin(self, baseline: PhaseFrame, second: PhaseFrame) -> list[TemperatureFrame]:
        self._exposure = Exposure(baseline, second, self._spacing_mm, self.settings, self._reference, self._fat)
        if not self._exposure.sees_movement:
            self.warnings.append("The magnitude image has no edges, so movement would go unnoticed.")
        self._last, self._baseline = TemperatureFrame(baseline.time_s, self._exposure.baseline_c), None
        self._baseline_s = baseline.time_s
        return [self._last]

    def _follow(self, frame: PhaseFrame) -> list[TemperatureFrame]:
        if self._count in self.settings.spoiled_frames:
            return self._hold(frame, "your setting")
        ready = self._begin(self._baseline, frame) if self._baseline else []
        assert self._exposure
        change_rad = self._exposure.change_rad(frame)
        if self._exposure.has_moved(frame, change_rad):
            return ready + self._hold(frame, "movement")
        if self._exposure.field_shift_c(change_rad) < _FIELD_SHIFT_C:
            return ready + self._accept(frame, change_rad)
        shifted = [held for held, cause in self._held[-2:] if cause == "a field shift"]
        if len(shifted) < 2:
            return ready + self._hold(frame, "a field shift")
        return ready + self._settle(shifted[0], shifted[1], frame)

    def _settle(self, first: PhaseFrame, second: PhaseFrame, third: PhaseFrame) -> list[TemperatureFrame]:
        """Three shifted frames that agree are a lasting shift: as in the paper, bridge it and take a new baseline."""
        assert self._exposure
        changes_rad = self._exposure.change_rad(second, first), self._exposure.change_rad(third, second)
        if max(map(self._exposure.field_shift_c, changes_rad)) >= _FIELD_SHIFT_C:
            return self._hold(third, "a field shift")
        del self._held[-2:]
        step_rad = self._exposure.change_rad(first)
        if self._exposure.drift and self._exposure.drift.likeness(step_rad, changes_rad[0]) > _SAME_PATTERN:
            # Strong heating begins with a step too, but then goes on in the same place.
            self.doubt = f"A wide change at {first.time_s:g} s was taken for heating, but may be a field shift."
            ready = self._accept(first, step_rad)
        else:
            ready = self._bridge_shift(first, changes_rad[0] / (second.time_s - first.time_s))
        return ready + self._accept(second, changes_rad[0]) + self._accept(third, changes_rad[1])

    def _bridge_shift(self, first: PhaseFrame, rate_rad_per_s: np.ndarray) -> list[TemperatureFrame]:
        assert self._last
        self.warnings.append(
            f"The field shifted for good at {first.time_s:g} s. "
            "The change across the shift was interpolated, and a new baseline taken."
        )
        if self._last_step:
            rate_rad_per_s = (rate_rad_per_s + np.divide(*self._last_step, dtype=np.float32)) / 2
        return self._accept(first, rate_rad_per_s * (first.time_s - self._last.time_s), "bridged")

    def _accept(
        self, frame: PhaseFrame, change_rad: np.ndarray, quality: Quality = "measured"
    ) -> list[TemperatureFrame]:
        assert self._exposure and self._last
        before, after = self._last, TemperatureFrame(frame.time_s, self._exposure.advance(frame, change_rad), quality)
        ready = []
        for held, _ in self._held:
            share = (held.time_s - before.time_s) / (after.time_s - before.time_s)
            between_c = before.temperature_c + np.float32(share) * (after.temperature_c - before.temperature_c)
            ready.append(TemperatureFrame(held.time_s, between_c, "bridged"))
        if self._held:
            first, cause = self._held[0]
            self.warnings.append(
                f"{len(self._held)} frame(s) from {first.time_s:g} s were bridged, because of {cause}."
            )
        self._held, self._last = [], after
        self._last_step = change_rad, after.time_s - before.time_s
        if (drift := self._exposure.drift) and self._reference is None:
            likely_c = max(_LARGE_DRIFT_C, _FASTEST_DRIFT_C_PER_S * (after.time_s - self._baseline_s))
            if drift.meets_heat or drift.may_be_heat_c > likely_c:
                self.doubt = _HEAT_AS_DRIFT
        return [*ready, after]

    def _hold(self, frame: PhaseFrame, cause: str) -> list[TemperatureFrame]:
        self._held.append((frame, cause))
        held_s = frame.time_s - self._held[0][0].time_s
        is_too_long = len(self._held) > _ALWAYS_BRIDGED_FRAMES and held_s >= self.settings.longest_bridge_s
        return self._flush() if is_too_long else []

    def _give_up(self) -> list[TemperatureFrame]:
        first, cause = self._held[0]
        self.warnings.append(f"Temperature is unknown from {first.time_s:g} s on, because of {cause}.")
        if self.unknown_from_s is None:
            self.unknown_from_s = first.time_s
        ready = [self._unknown(frame) for frame, _ in self._held]
        self._held, self._is_lost = [], True
        return ready

    def _unknown(self, frame: PhaseFrame) -> TemperatureFrame:
        return TemperatureFrame(frame.time_s, np.full_like(frame.phase_rad, np.nan), "unknown")

    def _cleaned(self, frame: PhaseFrame) -> PhaseFrame:
        if frame.phase_rad.shape != self.grid.shape:
            raise InputError(f"Frame {self._count} has shape {frame.phase_rad.shape}; the first has {self.grid.shape}.")
        phase_rad = self._slices_first(frame.phase_rad).astype(np.float32, copy=False)
        magnitude = (
            None if frame.magnitude is None else self._slices_first(frame.magnitude).astype(np.float32, copy=False)
        )
        finite = np.isfinite(phase_rad if magnitude is None else phase_rad + magnitude)
        if not finite.all():
            # Random phase and no signal: what air looks like, so the same tests mark it unknown.
            noise_rad = np.random.default_rng(self._count).uniform(-np.pi, np.pi, finite.shape).astype(np.float32)
            phase_rad = np.where(finite, phase_rad, noise_rad)
            magnitude = None if magnitude is None else np.where(finite, magnitude, np.float32(0))
        return PhaseFrame(float(frame.time_s), phase_rad, magnitude)

    def _published(self, ready: list[TemperatureFrame]) -> list[TemperatureFrame]:
        return [TemperatureFrame(each.time_s, self._as_given(each.temperature_c), each.quality) for each in ready]

    def _slices_first(self, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.moveaxis(array, self._slice_axis, 0))

    def _as_given(self, array: np.ndarray) -> np.ndarray:
        return np.moveaxis(array, 0, self._slice_axis)
