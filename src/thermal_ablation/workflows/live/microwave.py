"""Live microwave monitoring."""

import copy
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thermal_ablation.io.live.items import Item, number_and_time
from thermal_ablation.io.live.journal import Journal
from thermal_ablation.io.microwave.setup_file import SETUP_FILE, read_setup, write_setup
from thermal_ablation.io.microwave.touchstone import is_touchstone, read_sweep
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.microwave.setup import Heat, Setup
from thermal_ablation.microwave.sweeps import Sweep, split_baselines, timetable
from thermal_ablation.report import Answer, Report, slices
from thermal_ablation.settings import Settings
from thermal_ablation.workflows.live.events import Events
from thermal_ablation.workflows.live.follower import Breaches, View
from thermal_ablation.workflows.microwave.files import write_monitoring
from thermal_ablation.workflows.microwave.monitor import REPEATED, SweepMonitor, start_monitor
from thermal_ablation.workflows.microwave.monitor_report import monitor_answer, monitor_report, tiles


def start_microwave(folder: Path, source: Path, settings: Sequence[Settings], setup: Setup) -> Journal:
    """Write a new procedure's journal, for `LiveSession` to open."""
    return Journal.create(
        folder, "microwave", source, settings, write_more=lambda inputs: write_setup(inputs / SETUP_FILE, setup)
    )


class MicrowaveFollower:
    """The baseline is the files named "baseline...", or else the first sweep."""

    def __init__(self, journal: Journal, events: Events) -> None:
        self._setup, self._settings = read_setup(journal.inputs / SETUP_FILE), journal.settings(MonitorSettings)
        self.usual_interval_s = self._settings.sweep_s
        self._sweeps: dict[Path, tuple[Any, Sweep]] = {}
        self._calibrated: tuple[Any, SweepMonitor] | None = None

    def take(self, path: Path) -> None:
        if is_touchstone(path):
            self._sweeps[path] = number_and_time(path)[0] or 0, read_sweep(path, self._setup)

    def channels(self) -> list[list[Item]]:
        numbered = sorted(self._sweeps.values(), key=lambda pair: (pair[0], pair[1].name))
        baselines, later = split_baselines([sweep for _, sweep in numbered])
        first = tuple(dict.fromkeys(sweep.key for sweep in baselines))
        items = [
            Item((sweep.key, time_s, *first), time_s, functools.partial(tuple, (first, baselines, sweep)))
            for time_s, sweep in timetable(baselines, later, self._settings.sweep_s)
        ]
        return [items] if items else []

    def advance(self, state: SweepMonitor | None, item: Item, content: Any) -> tuple[SweepMonitor, Breaches]:
        baseline_key, baselines, sweep = content
        if self._calibrated is None or self._calibrated[0] != baseline_key:
            self._calibrated = baseline_key, start_monitor(self._setup, baselines, self._settings)
        monitor, breaches = state or self.copy(self._calibrated[1]), {}
        for alarm in monitor.add(sweep.values, item.time_s).standing:
            if alarm.message == REPEATED:
                breaches["frozen"] = REPEATED
            else:
                kind = "limit" if alarm.status is Heat.HOT else "spoiled"
                breaches[f"{kind} {alarm.region}"] = f"{alarm.region} is {alarm.status}: {alarm.message}"
        return monitor, breaches

    def copy(self, state: SweepMonitor) -> SweepMonitor:
        """The calibration and the past steps never change, so they are shared."""
        twin = copy.copy(state)
        vars(twin).update({name: copy.copy(value) for name, value in vars(state).items()})
        return twin

    def status(self, states: Sequence[SweepMonitor]) -> tuple[Answer, list[View]]:
        monitor = states[0]
        contrast = monitor.thermometer.contrast_image(monitor.steps[-1].reading)
        top = max(float(contrast.array.max()), 1e-9)
        overlay = slices.Overlay(contrast.name, contrast, 0.1 * top, top)
        return monitor_answer(monitor), [View(self._setup.anatomy, overlay, tiles=tiles(monitor, monitor.steps[-1]))]

    def finish(self, states: Sequence[SweepMonitor], folder: Path) -> Report:
        write_monitoring(folder, states[0])
        return monitor_report(states[0])


make_follower = MicrowaveFollower
