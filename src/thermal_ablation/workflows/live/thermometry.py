"""Live thermometry and dose."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.dose.models import MODELS, DoseModel
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.dose_model import model_from_dict, model_to_dict
from thermal_ablation.io.live.items import Item, is_image_file
from thermal_ablation.io.live.journal import Journal
from thermal_ablation.io.live.phase_feed import DicomPhaseFeed, LoadedPhase, NumberedPhaseFeed
from thermal_ablation.report import Answer, Number, Report, Status, slices
from thermal_ablation.report.combine import combine
from thermal_ablation.settings import Settings, setting
from thermal_ablation.thermometry.phase import PhaseFrame
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.thermometry.sign import check_sign
from thermal_ablation.thermometry.thermometer import TemperatureFrame, Thermometer
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.dose import DoseSettings, DoseTracker
from thermal_ablation.workflows.dose_result import DoseResult, Targets
from thermal_ablation.workflows.live.events import Events
from thermal_ablation.workflows.live.follower import Breaches, View
from thermal_ablation.workflows.thermometry import thermometry_warnings

_CEM43 = MODELS["cem43"]


@dataclass(frozen=True)
class HeatLimits(Settings):
    limit_c: float = setting(
        45.0, "Temperature limit (°C)", "At the points and in the structures at risk.", minimum=20, maximum=120
    )
    limit_cem43: float = setting(
        10.0, "Dose limit (CEM43)", "At the points and in the structures at risk.", minimum=0.01
    )


def start_thermometry(
    folder: Path,
    source: Path,
    settings: Sequence[Settings],
    targets: Targets | None = None,
    *,
    model: DoseModel | None = None,
    reference: Volume | None = None,
    fat: Volume | None = None,
    points_ras: Mapping[str, Any] = {},
) -> Journal:
    """Write a new procedure's journal, for `LiveSession` to open. A fitted `model` is kept in it."""
    targets = targets or Targets()
    volumes = {
        "tumor": [targets.tumor],
        "structure": targets.structures,
        "region": [targets.region],
        "reference": [reference],
        "fat": [fat],
    }
    model = model or next((each for each in settings if isinstance(each, DoseSettings)), DoseSettings()).resolve()
    values = {"points_ras": points_ras, "model": model_to_dict(model) if model.kind == "arrhenius" else None}
    return Journal.create(folder, "thermometry", source, [*settings, targets.settings], volumes, values)


@dataclass
class _Plane:
    thermometer: Thermometer
    tracker: DoseTracker
    guarded: dict[str, np.ndarray]  # The flat indices of each point and structure.
    lowest_c: np.ndarray
    newest: TemperatureFrame | None = None
    magnitude: np.ndarray | None = None
    time_s: float = -np.inf

    def record(self, frames: list[TemperatureFrame]) -> None:
        for frame in frames:
            self.tracker.add(frame.temperature_c, frame.time_s)
            np.fmin(self.lowest_c, frame.temperature_c, out=self.lowest_c)
            self.newest = frame


class ThermometryFollower:
    usual_interval_s = 10.0

    def __init__(self, journal: Journal, events: Events) -> None:
        settings, values = journal.settings(ThermometrySettings), journal.plan["values"]
        self._events, self._limits, self._dose_settings = (
            events,
            journal.settings(HeatLimits),
            journal.settings(DoseSettings),
        )
        self._model = self._dose_settings.resolve(values["model"] and model_from_dict(values["model"], "The model"))
        self._targets = Targets(
            journal.volume("tumor"),
            journal.volumes("structure"),
            journal.volume("region"),
            journal.settings(MarginSettings),
        )
        self._masks, self._points_ras = (journal.volume("reference"), journal.volume("fat")), values["points_ras"]
        self._dicom, self._numbered = DicomPhaseFeed(settings), NumberedPhaseFeed(settings)

    def take(self, path: Path) -> None:
        (self._numbered if is_image_file(path) else self._dicom).take(path)

    def channels(self) -> list[list[Item]]:
        # Only a second frame shows that the first had all its slices.
        return [items for items in self._dicom.channels() or self._numbered.channels() if len(items) > 1]

    def advance(self, state: _Plane | None, item: Item, content: LoadedPhase) -> tuple[_Plane, Breaches]:
        plane = state or self._begin(content)
        if not content.grid.same_as(plane.tracker.grid):
            raise InputError("Its slices lie elsewhere than the first frame's. Start a new procedure for them.")
        is_asked = any(plane.time_s <= after_s < item.time_s for after_s in self._events.new_baselines_after_s)
        plane.record(
            plane.thermometer.add(PhaseFrame(item.time_s, content.phase_rad, content.magnitude), new_baseline=is_asked)
        )
        plane.magnitude, plane.time_s = content.magnitude, item.time_s
        return plane, self._breaches(plane)

    def copy(self, state: _Plane) -> _Plane:
        return copy.deepcopy(state)

    def status(self, states: Sequence[_Plane]) -> tuple[Answer, list[View]]:
        reports, views = {}, []
        for number, plane in enumerate(states, start=1):
            if plane.newest is None:
                continue
            result, grid = self._result(plane), plane.tracker.grid
            now = Volume(plane.newest.temperature_c, grid, "Live temperature")
            numbers = [
                Number("Time", plane.time_s, "s", 0),
                *(Number(name, _highest(now.array, at), "°C") for name, at in plane.guarded.items()),
            ]
            answer = replace(result.answer, numbers=[*result.answer.numbers, *numbers])
            if plane.thermometer.is_spoiled:
                answer = Answer(
                    "The newest frame is spoiled, so the temperature now is unknown.",
                    Status.UNCERTAIN,
                    (),
                    answer.warnings,
                )
            reports[f"Plane {number}"] = Report("", answer)
            background = None if plane.magnitude is None else Volume(plane.magnitude, grid, "Live magnitude")
            views.append(View(background, slices.Overlay("°C", now, 40, 80), result.assessment.outlines))
        if not reports:
            return Answer("Waiting for data.", Status.UNCERTAIN), []
        answer = combine(reports, "planes").answer
        names = [*self._points_ras, *(structure.name for structure in self._targets.structures)]
        unseen = [
            f"{name} lies outside the images, and has no alarm."
            for name in names
            if not any(name in plane.guarded for plane in states)
        ]
        return replace(answer, warnings=[*unseen, *answer.warnings]), views

    def finish(self, states: Sequence[_Plane], folder: Path) -> Report:
        reports = {}
        for number, plane in enumerate(states, start=1):
            plane.record(plane.thermometer.finish())
            result = self._result(plane, is_final=True)
            result.write(folder, f"_{number}" if len(states) > 1 else "")
            reports[f"Plane {number}"] = result.report(
                None if plane.magnitude is None else Volume(plane.magnitude, plane.tracker.grid)
            )
        return combine(reports, "planes")

    def _begin(self, content: LoadedPhase) -> _Plane:
        grid, guarded = content.grid, {}
        for name, point_ras in self._points_ras.items():
            if grid.contains(point_ras):
                guarded[name] = np.atleast_1d(
                    np.ravel_multi_index(tuple(np.rint(grid.to_index(point_ras)).astype(int)), grid.shape, "clip")
                )
        for structure in self._targets.structures:
            if (inside := np.flatnonzero(resample(structure, grid).array)).size:
                guarded[structure.name] = np.append(guarded.get(structure.name, inside[:0]), inside)
        thermometer = Thermometer(grid, content.settings, *self._masks)
        return _Plane(
            thermometer, DoseTracker(grid, self._model, [_CEM43]), guarded, np.full(grid.shape, np.nan, np.float32)
        )

    def _breaches(self, plane: _Plane) -> Breaches:
        if plane.thermometer.is_spoiled:
            return {"spoiled": "The images are spoiled by movement or a field shift. The temperature is unknown."}
        breaches = {"doubt": plane.thermometer.doubt} if plane.thermometer.doubt else {}
        if plane.newest is None or not plane.guarded:
            return breaches
        limits, doses = self._limits, plane.tracker.accumulator.dose(_CEM43)
        for name, indices in plane.guarded.items():
            highest_c, dose = _highest(plane.newest.temperature_c, indices), _highest(doses, indices)
            if np.isnan(highest_c):
                breaches[f"unseen {name}"] = f"There is no temperature reading at {name}."
            if highest_c >= limits.limit_c:
                breaches[f"limit temperature {name}"] = (
                    f"{name} is at {highest_c:.1f} °C. The limit is {limits.limit_c:g}."
                )
            if dose >= limits.limit_cem43:
                breaches[f"limit dose {name}"] = (
                    f"{name} has had {dose:.3g} CEM43. The limit is {limits.limit_cem43:g}."
                )
        return breaches

    def _result(self, plane: _Plane, *, is_final: bool = False) -> DoseResult:
        settings, peak_c = plane.thermometer.settings, plane.tracker.accumulator.peak_c
        if not is_final and settings.phase_sign is None:
            check_sign(
                peak_c - settings.baseline_c, plane.lowest_c - settings.baseline_c, plane.thermometer.uncertainty_c
            )
        lesion = replace(plane.tracker.lesion(self._targets.region, is_final=is_final), doubt=plane.thermometer.doubt)
        lesion.warnings[:0] = thermometry_warnings(plane.thermometer, plane.magnitude is not None)
        return DoseResult(
            lesion,
            self._targets,
            [self._dose_settings, settings, self._limits],
            peak=Volume(peak_c, plane.tracker.grid),
        )


def _highest(values: np.ndarray, flat_indices: np.ndarray) -> float:
    return float(np.fmax.reduce(values.flat[flat_indices]))


make_follower = ThermometryFollower
