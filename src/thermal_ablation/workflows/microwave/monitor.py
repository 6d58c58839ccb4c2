"""Following a treatment one sweep at a time. A finished treatment goes through the same object."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from thermal_ablation.dose.models import cem43_per_second
from thermal_ablation.errors import InputError
from thermal_ablation.microwave.datasets import PlannedSampler
from thermal_ablation.microwave.model import Model, channels
from thermal_ablation.microwave.paper import PaperMethod
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.microwave.setup import Heat, Setup
from thermal_ablation.microwave.status import RegionStatus
from thermal_ablation.microwave.sweeps import Sweep, are_timed, distinct, timetable
from thermal_ablation.microwave.thermometer import Reading, Thermometer
from thermal_ablation.progress import Progress, no_progress, part_of

# Tissue follows a change of power within minutes, so nothing is assumed across a longer pause.
_LONGEST_PAUSE_S = 300.0
# An average lags by half of its span.
_LONGEST_AVERAGE_S = 60.0
# Noise alone leaves single sweeps undecided. So soon after a status, one such sweep is shown but raises no alarm.
_GRACE_S = 30.0
REPEATED = "This sweep equals the last one exactly. The analyser may have stopped measuring."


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
    """Raised when a region becomes hot or unreliable. An undecided sweep does not end a hot one."""

    time_s: float
    region: str
    status: Heat
    message: str


@dataclass(frozen=True, eq=False)
class Step:
    """All that is known after one sweep. `standing` are the alarms that hold, and `alarms` the new ones."""

    time_s: float
    reading: Reading
    totals: tuple[Totals, ...]
    standing: tuple[Alarm, ...]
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
    _latest: list[tuple[float, np.ndarray]] = field(default_factory=list)
    _last_sweep: np.ndarray | None = None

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
        reading, averaged = self._read(sweep, time_s)
        span_s, totals, standing = time_s - (previous.time_s if previous else 0), [], []
        earlier = {alarm.region: alarm for alarm in previous.standing} if previous else {}
        for index, now in enumerate(reading.regions):
            before = previous.regions[index] if previous else RegionStatus(now.region, Heat.UNHEATED, 0.0, (0.0, 0.0))
            totals.append(self._summed(previous.totals[index] if previous else Totals(), before, now, span_s))
            held = earlier.get(now.region.name)
            if held and held.status is Heat.HOT and now.is_undecided:
                standing.append(held)
            elif _is_alarming(before, now, span_s):
                standing.append(Alarm(time_s, now.region.name, now.status, now.reason or self.describe(now)))
        known = {(alarm.region, alarm.status) for alarm in earlier.values()}
        alarms = tuple(alarm for alarm in standing if (alarm.region, alarm.status) not in known)
        self.steps.append(Step(time_s, reading, tuple(totals), tuple(standing), alarms, self._paper_classes(averaged)))
        return self.steps[-1]

    def describe(self, status: RegionStatus) -> str:
        """The temperature and its 95% interval, in words."""
        if status.rise_c is None or status.interval_c is None:
            return "no temperature"
        mean_c, low_c, high_c = self.settings.baseline_c + np.array([status.rise_c, *status.interval_c])
        if status.status is Heat.UNRELIABLE:
            return f"between {low_c:.1f} and {high_c:.1f} °C"
        return f"{mean_c:.1f} °C ({low_c:.1f} to {high_c:.1f})"

    def _read(self, sweep: np.ndarray, time_s: float) -> tuple[Reading, np.ndarray]:
        """The reading, and the average behind it. An average must not hide a fault or a jump in the latest sweep."""
        last, self._last_sweep = self._last_sweep, sweep.copy()
        if last is not None and np.array_equal(last, sweep):
            return self.thermometer.unusable(REPEATED), sweep
        single = self.thermometer.read(sweep)
        if any(now.rise_c is None for now in single.regions):
            return single, sweep
        recent = [(then_s, values) for then_s, values in self._latest if time_s - then_s <= _LONGEST_AVERAGE_S]
        self._latest = [*recent, (time_s, self._last_sweep)][-self.settings.average :]
        if len(self._latest) == 1:
            return single, sweep
        averaged = np.mean([values for _, values in self._latest], axis=0)
        reading = self.thermometer.read(averaged)
        return replace(reading, regions=tuple(map(_unless_outdated, reading.regions, single.regions))), averaged

    def _summed(self, so_far: Totals, before: RegionStatus, now: RegionStatus, span_s: float) -> Totals:
        sums = np.array([*vars(so_far).values()])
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


def _is_alarming(before: RegionStatus, now: RegionStatus, span_s: float) -> bool:
    alarming = Heat.HOT, Heat.UNRELIABLE
    is_passing = now.status is Heat.UNRELIABLE and now.rise_c is not None and before.status not in alarming
    return now.status in alarming and not (is_passing and span_s <= _GRACE_S)


def _unless_outdated(averaged: RegionStatus, latest: RegionStatus) -> RegionStatus:
    low_c, high_c = latest.interval_c or (np.inf, np.inf)
    return averaged if averaged.rise_c is not None and low_c <= averaged.rise_c <= high_c else latest


def start_monitor(
    setup: Setup, baselines: Sequence[Sweep], settings: MonitorSettings | None = None, progress: Progress = no_progress
) -> SweepMonitor:
    """Calibrates on the mean of the `baselines`, which takes a few seconds."""
    settings = settings or MonitorSettings()
    if not baselines:
        raise InputError("There is no baseline. Give a sweep from before the heating.")
    planned = Model.planned(setup).solve()
    share = 0.1 if settings.compare_paper else 1.0
    baseline = np.mean([sweep.values for sweep in distinct(baselines)], axis=0)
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
    timed = timetable(baselines, sweeps, settings.sweep_s)
    if not timed:
        raise InputError("There is no sweep but the baseline. Give at least one later sweep.")
    if timed[0][0] < 0:
        raise InputError(
            f"{timed[0][1].name} was measured before the baseline. "
            "The baseline must be the first sweep, from before the heating."
        )
    monitor = start_monitor(setup, baselines, settings, part_of(progress, 0, 0.8))
    if len(timed) < len(sweeps):
        monitor.warnings.append(f"Exact copies of other sweeps were left out: {len(sweeps) - len(timed)}.")
    if not are_timed([*baselines, *sweeps]):
        monitor.warnings.append(
            f"Not every file states its time, so sweeps are taken in the order given, {settings.sweep_s:g} s apart "
            "(--sweep-s). Times and doses depend on this."
        )
    for done, (time_s, sweep) in enumerate(timed):
        progress(0.8 + 0.2 * done / len(timed), "Reading sweeps")
        monitor.add(sweep.values, time_s)
    return monitor
