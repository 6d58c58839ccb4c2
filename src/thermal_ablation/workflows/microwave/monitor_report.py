"""What a monitor has found, in words, numbers and pictures."""

from dataclasses import dataclass
from typing import Any

from thermal_ablation.microwave.setup import Heat
from thermal_ablation.microwave.status import RegionStatus
from thermal_ablation.report import Answer, Number, Report, Status, Table
from thermal_ablation.report.microwave.anatomy import anatomy_picture
from thermal_ablation.report.microwave.curves import temperature_picture
from thermal_ablation.workflows.microwave.monitor import Step, SweepMonitor, Totals

CAVEATS = (
    "Only the listed regions are watched, and only in the antennas' slice.",
    "The method has been tested only in simulation. Confirm temperatures with a probe.",
)


@dataclass(frozen=True)
class Tile:
    """One region after one sweep, in words."""

    region: str
    status: str
    severity: Status
    temperature: str
    detail: str


def tiles(monitor: SweepMonitor, step: Step) -> list[Tile]:
    found = []
    for index, (now, totals) in enumerate(zip(step.regions, step.totals, strict=True)):
        sums = [f"In range {totals.therapeutic_s / 60:.1f} min"] if now.region.is_target else []
        sums += [f"Hot {totals.hot_s / 60:.1f} min", f"CEM43 {totals.cem43:.1f} min"]
        details = [now.reason, *_if_seen(sums, totals, step, ())]
        if (t90_c := _t90_c(now, monitor.settings.baseline_c)) is not None:
            details.append(f"T90 {t90_c:.1f} °C")
        if step.paper_classes:
            details.append(f"Paper's network: {step.paper_classes[index]}")
        detail = " · ".join(filter(None, details))
        found.append(Tile(now.region.name, now.words, severity(now), monitor.describe(now), detail))
    return found


def severity(status: RegionStatus) -> Status:
    if status.is_provisional:
        return Status.UNCERTAIN
    if status.status is Heat.UNHEATED:
        return Status.INFO if status.region.is_target else Status.GOOD
    return {Heat.THERAPEUTIC: Status.GOOD, Heat.HOT: Status.BAD, Heat.UNRELIABLE: Status.UNCERTAIN}[status.status]


def monitor_answer(monitor: SweepMonitor) -> Answer:
    """The last sweep's statuses. A region that was hot earlier still makes the answer a bad one."""
    last, baseline_c = monitor.steps[-1], monitor.settings.baseline_c
    sentences, severities, numbers, warnings = [], set(), [], list(monitor.warnings)
    raised = {(alarm.region, alarm.status) for alarm in monitor.alarms}
    for now, totals in zip(last.regions, last.totals, strict=True):
        name, believed = now.region.name, now.status is not Heat.UNRELIABLE
        was_hot = (name, Heat.HOT) in raised and now.status is not Heat.HOT
        sentences.append(f"{name}: {now.words}{', but hot earlier' if was_hot else ''}.")
        severities.add(Status.BAD if was_hot else severity(now))
        numbers.append(Number(name, _celsius(now.rise_c, baseline_c) if believed else None, "°C"))
        if now.region.is_target:
            numbers.append(Number(f"{name}, in range", _if_seen(totals.therapeutic_s / 60, totals, last), "min"))
            numbers.append(Number(f"{name}, CEM43", _if_seen(totals.cem43, totals, last), "min"))
        if now.reason and now.reason not in warnings:
            warnings.append(f"{name}: {now.reason}")
        if totals.unknown_s > 0:
            warnings.append(f"{name} had no status for {totals.unknown_s:.0f} s. Its times and dose leave that out.")
        if totals.unknown_s > 0.1 * last.time_s:
            severities.add(Status.UNCERTAIN)
    status = next(level for level in (Status.BAD, Status.UNCERTAIN, Status.INFO, Status.GOOD) if level in severities)
    return Answer(" ".join(sentences), status, numbers, [*warnings, *CAVEATS])


def monitor_report(monitor: SweepMonitor) -> Report:
    last, setup = monitor.steps[-1], monitor.setup
    times_s = [step.time_s for step in monitor.steps]
    courses = zip(*(step.regions for step in monitor.steps), strict=True)
    pictures = [temperature_picture(times_s, course, monitor.settings.baseline_c) for course in courses]
    contrast = monitor.thermometer.contrast_image(last.reading)
    pictures.append(anatomy_picture("The last sweep's change of contrast, over the anatomy.", setup, contrast))
    values = {
        "sweeps": len(times_s),
        "duration_s": last.time_s,
        "baseline_misfit": monitor.thermometer.calibration.misfit,
        "regions": {now.region.name: _region_values(monitor, last, index) for index, now in enumerate(last.regions)},
        "alarms": [vars(alarm) for alarm in monitor.alarms],
    }
    tables = [region_table(monitor, last), alarm_table(monitor)]
    return Report(
        "Microwave monitoring", monitor_answer(monitor), values, pictures, tables, [setup.settings, monitor.settings]
    )


def region_table(monitor: SweepMonitor, step: Step) -> Table:
    columns = ["Region", "Status", "Mean (95% interval)", "T90 (°C)", "In range (min)", "Hot (min)", "CEM43 (min)"]
    rows = []
    for index, (now, totals) in enumerate(zip(step.regions, step.totals, strict=True)):
        t90_c = _t90_c(now, monitor.settings.baseline_c)
        sums = [totals.therapeutic_s / 60, totals.hot_s / 60]
        dose = f"{totals.cem43:.2g} ({totals.cem43_low:.2g} to {totals.cem43_high:.2g})"
        row = [now.region.name, now.words, monitor.describe(now), "not resolved" if t90_c is None else t90_c]
        rows.append(
            [*row, *(_if_seen(value, totals, step) for value in (*sums, dose)), *step.paper_classes[index : index + 1]]
        )
    return Table("Regions", [*columns, *["Paper's network"] * bool(monitor.paper)], rows)


def alarm_table(monitor: SweepMonitor) -> Table:
    rows = [(alarm.time_s, alarm.region, str(alarm.status), alarm.message) for alarm in monitor.alarms]
    return Table("Alarms", ["Time (s)", "Region", "Status", "Detail"], rows)


def course_table(monitor: SweepMonitor) -> Table:
    """One row for each sweep and region."""
    keys = ["status", "temperature_c", "low_c", "high_c", "t90_c", "probability_hot", "cem43", "paper_class", "reason"]
    rows = []
    for step in monitor.steps:
        for index, now in enumerate(step.regions):
            values = _region_values(monitor, step, index)
            rows.append([step.time_s, now.region.name, *(values[key] for key in keys)])
    return Table("Status", ["time_s", "region", *keys], rows)


def _region_values(monitor: SweepMonitor, step: Step, index: int) -> dict[str, Any]:
    now, totals, baseline_c = step.regions[index], step.totals[index], monitor.settings.baseline_c
    low_c, high_c = now.interval_c or (None, None)
    return {
        "status": now.words,
        "reason": now.reason,
        "temperature_c": None if now.status is Heat.UNRELIABLE else _celsius(now.rise_c, baseline_c),
        "low_c": _celsius(low_c, baseline_c),
        "high_c": _celsius(high_c, baseline_c),
        "t90_c": _t90_c(now, baseline_c),
        **{f"probability_{name}": (now.probabilities or {}).get(name) for name in now.region.classes},
        **{name: _if_seen(value, totals, step) for name, value in vars(totals).items()},
        "unknown_s": totals.unknown_s,
        "paper_class": str(step.paper_classes[index]) if step.paper_classes else None,
    }


def _if_seen(value: Any, totals: Totals, step: Step, otherwise: Any = None) -> Any:
    """A sum over less than half of the treatment would pass for a small one."""
    return value if totals.unknown_s <= step.time_s / 2 else otherwise


def _t90_c(status: RegionStatus, baseline_c: float) -> float | None:
    return None if status.status is Heat.UNRELIABLE else _celsius(status.t90_rise_c, baseline_c)


def _celsius(rise_c: float | None, baseline_c: float) -> float | None:
    return None if rise_c is None else baseline_c + rise_c
