"""Running the monitor on the scene's sweeps, and its results as nodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series
from thermal_ablation.microwave.settings import MonitorSettings, SetupSettings
from thermal_ablation.microwave.setup import Heat, Setup
from thermal_ablation.microwave.status import RegionStatus
from thermal_ablation.progress import Progress
from thermal_ablation.report import Status, Table
from thermal_ablation.scene.display import show_as_overlay
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.microwave import inputs
from thermal_ablation.scene.microwave.sweeps import sweeps_from_node
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.tables import publish_plot, publish_table
from thermal_ablation.scene.volumes import proxy_of
from thermal_ablation.workflows.microwave import monitor_report as words
from thermal_ablation.workflows.microwave.monitor import SweepMonitor, monitor_sweeps

_READ_WITH = "ThermalAblation.Tissues"


@dataclass(frozen=True)
class ShownSweep:
    """The sweep that the player is on. `number` counts from 1."""

    number: int
    count: int
    time_s: float
    tiles: list[words.Tile]


def monitoring(store: Store) -> Callable[[Progress], SweepMonitor]:
    """Reads the nodes now. What it returns may run in the background."""
    if problem := inputs.missing(store):
        raise InputError(problem)
    make_setup, settings = inputs.setup_maker(store), store.settings(MonitorSettings)
    ports = store.node("antennas").GetNumberOfControlPoints()
    baselines, sweeps = sweeps_from_node(store.node("sweeps"), store.settings(SetupSettings), ports)
    return lambda progress: monitor_sweeps(make_setup(), baselines, sweeps, settings, progress)


def monitor_job(store: Store) -> Job:
    compute, outputs, read_as = monitoring(store), inputs.outputs_of(store), inputs.answer_fingerprint(store)
    segmentation_id = store.node("segmentation").GetID()

    def publish(monitor: SweepMonitor) -> None:
        if store.node("sweeps") == outputs.case:
            publish_monitor(outputs, monitor)
            outputs.case.SetNodeReferenceID(_READ_WITH, segmentation_id)
            # The tiles carry the numbers.
            store.set_answer(replace(words.monitor_answer(monitor), numbers=()), read_as)

    return Job(compute, publish)


def was_read_with(store: Store) -> bool:
    """Whether the chosen sweeps were last read with the chosen segmentation."""
    return bool(store.node("sweeps").GetNodeReference(_READ_WITH) == store.node("segmentation"))


def publish_permittivity(outputs: Outputs, setup: Setup) -> None:
    values = np.r_[0, setup.permittivity[0].real].astype(np.float32)[setup.anatomy.array]
    display = outputs.volume("permittivity", setup.anatomy.with_array(values, "Permittivity")).GetDisplayNode()
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(0, 90)


def publish_monitor(outputs: Outputs, monitor: SweepMonitor) -> None:
    steps, setup = monitor.steps, monitor.setup
    publish_permittivity(outputs, setup)
    publish_table(outputs, "alarms", words.alarm_table(monitor))
    publish_table(outputs, "course", words.course_table(monitor))
    rows = [
        [step.time_s, tile.region, tile.status, str(tile.severity), tile.temperature, tile.detail]
        for step in steps
        for tile in words.tiles(monitor, step)
    ]
    publish_table(
        outputs, "tiles", Table("Status tiles", ["Time (s)", "Region", "Status", "Severity", "°C", "Detail"], rows)
    )
    chart = publish_plot(outputs, "plot", _curves(monitor), "Temperature (°C)")
    # The legend would cover the latest values.
    chart.SetXAxisRangeAuto(False)
    chart.SetXAxisRange(0, 1.3 * max(steps[-1].time_s, 1) / 60)

    frames = np.array([monitor.thermometer.contrast_image(step.reading).array for step in steps])
    # Analysers stamp whole seconds, and a sequence needs a time of its own for each frame.
    ticks = np.arange(len(steps)) * 1e-3
    times_s = np.maximum.accumulate([step.time_s for step in steps] - ticks) + ticks
    sequence = outputs.sequence("contrast", Series(frames, setup.cell_grid, times_s, "Change of contrast"))
    highest = max(float(frames.max()), 1e-3)
    show_as_overlay(outputs, proxy_of(sequence), "Contrast", highest / 50, highest)
    proxy_of(sequence).GetDisplayNode().SetInterpolate(False)
    outputs.find("browser").SetPlaybackRateFps(5)
    outputs.find("browser").SetSelectedItemNumber(len(steps) - 1)


def shown_sweep(outputs: Outputs) -> ShownSweep | None:
    browser, node = outputs.find("browser"), outputs.find("tiles")
    if browser is None or node is None or not browser.GetNumberOfItems() or browser.GetSelectedItemNumber() < 0:
        return None
    index, count = browser.GetSelectedItemNumber(), browser.GetNumberOfItems()
    regions, spare = divmod(node.GetNumberOfRows(), count)
    if spare or not regions:
        return None
    rows = [[node.GetCellText(index * regions + row, column) for column in range(6)] for row in range(regions)]
    tiles = [words.Tile(region, status, Status(severity), *texts) for _, region, status, severity, *texts in rows]
    return ShownSweep(index + 1, count, float(rows[0][0]), tiles)


def _curves(monitor: SweepMonitor) -> Table:
    baseline_c, regions = monitor.settings.baseline_c, monitor.setup.regions

    def plotted_c(now: RegionStatus) -> float | None:
        """Undecided readings stay: without them a curve would show only its cooler points."""
        is_sound = now.status is not Heat.UNRELIABLE or now.is_undecided
        return baseline_c + (now.rise_c or 0) if is_sound else None

    rows = [[step.time_s / 60, *map(plotted_c, step.regions)] for step in monitor.steps]
    limits = {
        f"{region.name}: {above} from": baseline_c + limit_c
        for region in regions
        for limit_c, above in zip(region.limits_c, region.classes[1:], strict=True)
    }
    columns = ["Time since the baseline (min)", *(region.name for region in regions), *limits]
    return Table("Temperatures", columns, [[*row, *limits.values()] for row in rows])
