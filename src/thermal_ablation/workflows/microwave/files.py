"""Sweeps and results on disk."""

from collections.abc import Sequence
from pathlib import Path

from thermal_ablation.io.images import write_volume
from thermal_ablation.io.microwave.touchstone import list_sweeps, read_sweep, write_sweep
from thermal_ablation.io.table import write_table
from thermal_ablation.microwave.setup import Setup
from thermal_ablation.microwave.sweeps import Sweep, split_baselines
from thermal_ablation.microwave.treatment import Treatment
from thermal_ablation.progress import Progress, no_progress
from thermal_ablation.workflows.microwave.monitor import SweepMonitor
from thermal_ablation.workflows.microwave.monitor_report import alarm_table, course_table


def read_sweeps(
    setup: Setup, baselines: Sequence[Path], sweeps: Sequence[Path], progress: Progress = no_progress
) -> tuple[list[Sweep], list[Sweep]]:
    """Paths are files or folders. Without `baselines`, files named "baseline..." serve, or else the first sweep."""
    first = list_sweeps(baselines)
    paths = list(dict.fromkeys([*first, *list_sweeps(sweeps)]))
    found = []
    for index, path in enumerate(paths):
        progress(index / len(paths), "Reading files")
        found.append(read_sweep(path, setup))
    return (found[: len(first)], found[len(first) :]) if first else split_baselines(found)


def write_treatment(folder: Path, setup: Setup, treatment: Treatment) -> None:
    for sweep in (treatment.baseline, *treatment.sweeps):
        write_sweep(folder / "sweeps", sweep, setup)
    columns = ["time_s", *(f"{region.name} rise_c" for region in setup.regions)]
    rows = zip(treatment.sweeps, treatment.rises_c.round(3).tolist(), strict=True)
    write_table(folder / "truth.csv", columns, [(sweep.time_s, *rises_c) for sweep, rises_c in rows])


def write_monitoring(folder: Path, monitor: SweepMonitor) -> None:
    for name, table in ("status.csv", course_table(monitor)), ("alarms.csv", alarm_table(monitor)):
        write_table(folder / name, table.columns, table.rows)
    write_volume(folder / "contrast.nii.gz", monitor.thermometer.contrast_image(monitor.steps[-1].reading))
