"""Following a treatment one sweep at a time. A finished treatment goes through the same object."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from thermal_ablation.dose.models import cem43_per_second
from thermal_ablation.errors import InputError
from thermal_ablation.microwave.datasets import PlannedSampler
from thermal_ablation.microwave.model import Model, channels
from thermal_ablation.microwave.paper import PaperMethod
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.microwave.setup import Heat, Setup
from thermal_ablation.microwave.status import RegionStatus
from thermal_ablation.microwave.thermometer import Reading, Thermometer
from thermal_ablation.microwave.treatment import Sweep
from thermal_ablation.progress import Progress, no_progress, part_of

# Tissue follows a change of power within minutes, so nothing is assumed across a longer pause.
_LONGEST_PAUSE_S = 300.0


@dataclass(frozen=True)
class Totals:
    """Sums over the time between reliable sweeps. `unknown_s` is the rest, of which they say nothing."""

    therapeutic_s: float = 0.0
    hot_s: float = 0.0
    unknown_s: float = 0.0
    cem43: float = 0.0
    cem43_low: float = 0.0
    cem43_high: float = 0.0


@dataclass(frozen=True)
class Alarm:
    """Raised when a region becomes hot or unreliable."""

    time_s: float
    region: str
    status: Heat
    message: str


@dataclass(frozen=True, eq=False)
class Step:
    """All that is known after one sweep. `alarms` are those that it raised."""

    time_s: float
    reading: Reading
    totals: tuple[Totals, ...]
    alarms: tuple[Alarm, ...]
    paper_classes: tuple[Heat, ...] = ()

    @property
    def regions(self) -> tuple[RegionStatus, ...]:
        return self.reading.regions


@dataclass(eq=False)
class SweepMonitor:
    """Made by `start_monitor`. Give it each sweep in order of time."""

    thermometer: Thermometer
    paper: PaperMethod | None = None
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _latest: deque[np.ndarray] = field(default_factory=deque)

    @property
    def setup(self) -> Setup:
        return self.thermometer.setup

    @property
    def settings(self) -> MonitorSettings:
        return self.thermometer.settings

    @property
    def alarms(self) -> list[Alarm]:
        return [alarm for step in self.steps for alarm in step.alarms]

    def add(self, sweep: np.ndarray, time_s: float) -> Step:
        """`sweep` is (frequency, port, port), as `read_sweep(...).values`. `time_s` counts from the baseline."""
        previous = self.steps[-1] if self.steps else None
        if not np.isfinite(time_s) or time_s < (previous.time_s if previous else 0):
            raise InputError(f"A sweep at {time_s:g} s is older than the one before it. Give sweeps in order of time.")
        self.thermometer.check(sweep, "The sweep")
        if previous and time_s - previous.time_s > _LONGEST_PAUSE_S:
            self._latest.clear()
        self._latest.append(sweep)
        if len(self._latest) > self.settings.average:
            self._latest.popleft()
        averaged = np.mean(self._latest, axis=0)
        reading = self.thermometer.read(averaged)
        totals, alarms = [], []
        for index, now in enumerate(reading.regions):
            before = previous.regions[index] if previous else now
            so_far = previous.totals[index] if previous else Totals()
            totals.append(
                self._summed(so_far, before, now, time_s - (previous.time_s if previous else 0), not previous)
            )
            if now.status in (Heat.HOT, Heat.UNRELIABLE) and (not previous or before.status is not now.status):
                alarms.append(Alarm(time_s, now.region.name, now.status, now.reason or self.describe(now)))
        self.steps.append(Step(time_s, reading, tuple(totals), tuple(alarms), self._paper_classes(averaged)))
        return self.steps[-1]

    def describe(self, status: RegionStatus) -> str:
        """The temperature and its 95% interval, in words."""
        if status.rise_c is None or status.interval_c is None:
            return "no temperature"
        mean_c, low_c, high_c = self.settings.baseline_c + np.array([status.rise_c, *status.interval_c])
        if status.status is Heat.UNRELIABLE:
            return f"between {low_c:.1f} and {high_c:.1f} °C"
        return f"{mean_c:.1f} °C ({low_c:.1f} to {high_c:.1f})"

    def _summed(self, so_far: Totals, before: RegionStatus, now: RegionStatus, span_s: float, first: bool) -> Totals:
        sums = np.array([*vars(so_far).values()])
        if first:
            before = RegionStatus(now.region, Heat.UNHEATED, 0.0, (0.0, 0.0))
        for end in (before, now):
            if end.status is Heat.UNRELIABLE or end.interval_c is None or span_s > _LONGEST_PAUSE_S:
                sums[2] += span_s / 2
            else:
                rates = cem43_per_second(self.settings.baseline_c + np.array([end.rise_c, *end.interval_c]))
                sums += span_s / 2 * np.array([end.status is Heat.THERAPEUTIC, end.status is Heat.HOT, 0, *rates])
        return Totals(*sums.tolist())

    def _paper_classes(self, sweep: np.ndarray) -> tuple[Heat, ...]:
        if self.paper is None:
            return ()
        change = channels(sweep - self.thermometer.baseline) / self.thermometer.calibration.channel_gains
        numbers = self.paper.classify(np.nan_to_num(change)[None])[0]
        return tuple(region.classes[number] for region, number in zip(self.setup.regions, numbers, strict=True))


def start_monitor(
    setup: Setup, baselines: Sequence[Sweep], settings: MonitorSettings | None = None, progress: Progress = no_progress
) -> SweepMonitor:
    """Calibrates on the mean of the `baselines`, which takes a few seconds."""
    settings = settings or MonitorSettings()
    if not baselines:
        raise InputError("There is no baseline. Give a sweep from before the heating.")
    planned = Model.planned(setup).solve()
    share = 0.1 if settings.compare_paper else 1.0
    baseline = np.mean([sweep.values for sweep in baselines], axis=0)
    thermometer = Thermometer(setup, baseline, settings, part_of(progress, 0, share), planned)
    paper = None
    if settings.compare_paper:
        sampler = PlannedSampler(setup, planned, np.random.default_rng(0))
        paper = PaperMethod(setup, planned, sampler, progress=part_of(progress, share, 1))
    return SweepMonitor(thermometer, paper, warnings=thermometer.warnings)


def monitor_sweeps(
    setup: Setup,
    baselines: Sequence[Sweep],
    sweeps: Sequence[Sweep],
    settings: MonitorSettings | None = None,
    progress: Progress = no_progress,
) -> SweepMonitor:
    """Sweeps are put in order by their own times; if any has none, they are taken as given, evenly spaced."""
    settings = settings or MonitorSettings()
    if not sweeps:
        raise InputError("There is no sweep but the baseline. Give at least one later sweep.")
    recorded_s = np.array([sweep.time_s for sweep in (*baselines, *sweeps)], float)
    is_timed = bool(baselines) and np.isfinite(recorded_s).all() and np.ptp(recorded_s) > 0
    times_s = settings.sweep_s * np.arange(1, len(sweeps) + 1)
    if is_timed:
        times_s = recorded_s[len(baselines) :] - recorded_s[: len(baselines)].max()
        if times_s.min() < 0:
            raise InputError(
                f"{sweeps[int(times_s.argmin())].name} was measured before the baseline. "
                "The baseline must be the first sweep, from before the heating."
            )
    monitor = start_monitor(setup, baselines, settings, part_of(progress, 0, 0.8))
    if not is_timed:
        monitor.warnings.append(
            f"Not every file states its time, so sweeps are taken in the order given, {settings.sweep_s:g} s apart "
            "(--sweep-s). Times and doses depend on this."
        )
    for done, index in enumerate(np.argsort(times_s, kind="stable")):
        progress(0.8 + 0.2 * done / len(sweeps), "Reading sweeps")
        monitor.add(sweeps[index].values, float(times_s[index]))
    return monitor
