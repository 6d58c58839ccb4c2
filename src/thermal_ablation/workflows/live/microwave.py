"""Live microwave monitoring."""

import copy
import functools
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thermal_ablation.io.live.items import Item, number_and_time
from thermal_ablation.io.live.journal import Journal
from thermal_ablation.io.microwave.setup_file import SETUP_FILE, read_setup, write_setup
from thermal_ablation.io.microwave.touchstone import is_touchstone, read_sweep
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.microwave.setup import Heat, Setup
from thermal_ablation.microwave.treatment import Sweep
from thermal_ablation.report import Answer, Report, slices
from thermal_ablation.settings import Settings
from thermal_ablation.workflows.live.events import Events
from thermal_ablation.workflows.live.follower import Breaches, View
from thermal_ablation.workflows.microwave.files import write_monitoring
from thermal_ablation.workflows.microwave.monitor import SweepMonitor, start_monitor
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
            sweep = read_sweep(path, self._setup)
            self._sweeps[path] = (number_and_time(path)[0] or 0, zlib.crc32(sweep.values.tobytes())), sweep

    def channels(self) -> list[list[Item]]:
        once = {(key[1], sweep.time_s): sweep for key, sweep in sorted(self._sweeps.values(), key=lambda pair: pair[0])}
        is_timed = len({time_s for _, time_s in once}) > 1 and all(time_s is not None for _, time_s in once)
        keys = sorted(once, key=lambda key: key[1] or 0) if is_timed else list(once)
        first = [key for key in keys if once[key].name.lower().startswith("baseline")] or keys[:1]
        later = [key for key in keys if key not in first]
        start_s, baselines = max((key[1] or 0 for key in first), default=0), [once[key] for key in first]
        items = []
        for count, key in enumerate(later, start=1):
            time_s = (key[1] or 0) - start_s if is_timed else count * self._settings.sweep_s
            is_repeat = count > 1 and key[0] == later[count - 2][0]
            items.append(
                Item((key, time_s, *first), time_s, functools.partial(tuple, (first, baselines, once[key], is_repeat)))
            )
        return [items] if items else []

    def advance(self, state: SweepMonitor | None, item: Item, content: Any) -> tuple[SweepMonitor, Breaches]:
        baseline_key, baselines, sweep, is_repeat = content
        if self._calibrated is None or self._calibrated[0] != baseline_key:
            self._calibrated = baseline_key, start_monitor(self._setup, baselines, self._settings)
        monitor, breaches = state or self.copy(self._calibrated[1]), {}
        if is_repeat:
            breaches["frozen"] = "This sweep equals the last one exactly. The analyser may have stopped measuring."
        for now in monitor.add(sweep.values, item.time_s).regions:
            if now.status in (Heat.HOT, Heat.UNRELIABLE):
                kind = "limit" if now.status is Heat.HOT else "spoiled"
                breaches[f"{kind} {now.region.name}"] = (
                    f"{now.region.name} is {now.status}: {now.reason or monitor.describe(now)}"
                )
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
