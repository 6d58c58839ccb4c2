"""Starting each kind of procedure from what its module's first tab holds, or from a simulated case."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from thermal_ablation.errors import InputError
from thermal_ablation.io.images import write_volume
from thermal_ablation.scene.store import Store
from thermal_ablation.settings import Settings
from thermal_ablation.workflows.live.session import LiveSettings

Start = Callable[[Path, Path, Sequence[Settings]], object]
"""Writes the journal, given its folder, the source and the Live tab's settings. It touches no node."""


def thermometry_start(store: Store, live: Store) -> Start:
    from thermal_ablation.scene.dose import inputs
    from thermal_ablation.thermometry.settings import ThermometrySettings
    from thermal_ablation.workflows.dose import DoseSettings
    from thermal_ablation.workflows.live.thermometry import start_thermometry

    points_ras, model, targets = inputs.points_of(live), inputs.chosen_model(store), inputs.targets_of(store)
    reference, fat = inputs.optional_mask(store, "reference"), inputs.optional_mask(store, "fat")
    own = store.settings(ThermometrySettings), store.settings(DoseSettings)
    return lambda folder, source, settings: start_thermometry(
        folder, source, [*settings, *own], targets, model=model, reference=reference, fat=fat, points_ras=points_ras
    )


def thermometry_demo(folder: Path, source: Path, settings: Sequence[Settings]) -> None:
    from thermal_ablation.thermometry import simulate
    from thermal_ablation.thermometry.settings import ThermometrySettings
    from thermal_ablation.workflows.dose_result import Targets
    from thermal_ablation.workflows.live.thermometry import start_thermometry

    case = simulate.simulate_laser()
    for index in range(len(case.phase)):
        for word, series in (("phase", case.phase), ("magnitude", case.magnitude)):
            write_volume(source / f"{word}_{index}.nii", series.frame(index))
    scanned = ThermometrySettings(te_ms=simulate.TE_MS, field_t=simulate.FIELD_T, frame_s=simulate.FRAME_S)
    near_ras = case.tumor.grid.to_ras([axis.mean() for axis in case.tumor.array.nonzero()])
    near_ras[0] -= 10
    targets = Targets(case.tumor, [case.structure])
    start_thermometry(folder, source, [*_replayed(settings, 25), scanned], targets, points_ras={"Duct": near_ras})


def iceball_start(store: Store, live: Store) -> Start:
    from thermal_ablation.scene.iceball import inputs
    from thermal_ablation.workflows.live.iceball import start_iceball

    baseline = store.node("baseline")
    if baseline is None:
        raise InputError("Choose the baseline scan and confirm the probes in the first tab.")
    monitor, clock = inputs.monitor_of(store), baseline.GetAttribute(inputs.TIME_ATTRIBUTE)
    return lambda folder, source, settings: start_iceball(
        folder, source, settings, monitor, float(clock) if clock else None
    )


def iceball_demo(folder: Path, source: Path, settings: Sequence[Settings]) -> None:
    from thermal_ablation.iceball.settings import IceballSettings
    from thermal_ablation.iceball.simulation.demo import simulate_demo
    from thermal_ablation.workflows.iceball import IceballMonitor
    from thermal_ablation.workflows.live.iceball import start_iceball

    demo = simulate_demo()
    for number, (scan, minutes) in enumerate(zip(demo.case.scans, demo.case.freeze.minutes, strict=True), start=1):
        write_volume(source / f"scan_{number}_t{60 * minutes:.0f}s.nrrd", scan)
    monitor = IceballMonitor(
        demo.case.freeze.probes,
        demo.case.baseline,
        IceballSettings(safe_distance_mm=15),
        tumors=[demo.tumor],
        structures=[demo.colon],
    )
    start_iceball(folder, source, _replayed(settings, 60), monitor)


def microwave_start(store: Store, live: Store) -> Start:
    from thermal_ablation.microwave.settings import MonitorSettings
    from thermal_ablation.scene.microwave import inputs
    from thermal_ablation.workflows.live.microwave import start_microwave

    if missing := inputs.missing_for_setup(store):
        raise InputError(f"In the first tab: {missing}")
    make_setup, own = inputs.setup_maker(store), store.settings(MonitorSettings)
    return lambda folder, source, settings: start_microwave(folder, source, [*settings, own], make_setup())


def microwave_demo(folder: Path, source: Path, settings: Sequence[Settings]) -> None:
    from thermal_ablation.io.microwave.touchstone import write_sweep
    from thermal_ablation.microwave.phantom import neck_phantom
    from thermal_ablation.microwave.treatment import DEMO, simulate_treatment
    from thermal_ablation.workflows.live.microwave import start_microwave

    setup = neck_phantom()
    treatment = simulate_treatment(setup, DEMO)
    for sweep in (treatment.baseline, *treatment.sweeps):
        write_sweep(source, sweep, setup)
    start_microwave(folder, source, _replayed(settings, 120), setup)


def _replayed(settings: Sequence[Settings], speed: float) -> list[Settings]:
    return [
        replace(each, replay_speed=each.replay_speed or speed) if isinstance(each, LiveSettings) else each
        for each in settings
    ]
