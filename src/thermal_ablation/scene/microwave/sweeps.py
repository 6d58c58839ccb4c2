"""Sweeps in the scene: a volume of (sweep, frequency, real and imaginary parts), so that they are saved with it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.io.json_file import check_stamp, stamp
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.sweeps import Sweep
from thermal_ablation.progress import Progress
from thermal_ablation.scene.images import voxels_of
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.microwave import inputs
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.microwave.files import read_sweeps

SWEEPS_ATTRIBUTE = "ThermalAblation.Sweeps"
_KIND, _VERSION = "mwi-sweeps", 1
SweepLists = tuple[Sequence[Sweep], Sequence[Sweep]]


def open_job(store: Store, sweeps: Sequence[Path], baselines: Sequence[Path] = ()) -> Job:
    make_setup, settings = inputs.setup_maker(store), store.settings(SetupSettings)

    def read(progress: Progress) -> SweepLists:
        return read_sweeps(make_setup(), baselines, sweeps, progress)

    return Job(read, lambda found: publish_sweeps(store, found[0], found[1], settings, "Sweeps"))


def publish_sweeps(
    store: Store, baselines: Sequence[Sweep], sweeps: Sequence[Sweep], settings: SetupSettings, name: str
) -> None:
    """As a new case. File names stay out of the scene, since they often name the patient."""
    everything = [*baselines, *sweeps]
    values = np.array([sweep.values for sweep in everything], complex)
    values = values.reshape(*values.shape[:2], -1).view(float)
    node = Outputs(store.scene, inputs.MODULE).volume("sweeps", Volume(values, Grid.regular(values.shape), name))
    times_s = np.array([sweep.time_s for sweep in everything], float)
    header = {
        **stamp(_KIND, _VERSION),
        "frequencies_ghz": settings.frequencies_ghz,
        "baselines": len(baselines),
        "times_s": (times_s - times_s[0]).tolist() if np.isfinite(times_s).all() else [None] * len(everything),
    }
    node.SetAttribute(SWEEPS_ATTRIBUTE, json.dumps(header))
    store.set_node("sweeps", node)
    store.set_answer(None)


def sweeps_from_node(node: Any, settings: SetupSettings, ports: int) -> SweepLists:
    """The baselines, and the later sweeps."""
    header = json.loads(node.GetAttribute(SWEEPS_ATTRIBUTE) or "{}")
    check_stamp(header, _KIND, _VERSION, node.GetName())
    values, stored_ghz = np.array(voxels_of(node.GetImageData()), float).view(complex), header["frequencies_ghz"]
    if values.shape[-1] != ports**2:
        raise InputError(f"{node.GetName()} has {values.shape[-1] ** 0.5:.0f} ports, but there are {ports} antennas.")
    if lacking := [f"{value:g}" for value in settings.frequencies_ghz if value not in stored_ghz]:
        raise InputError(f"{node.GetName()} was opened without {', '.join(lacking)} GHz. Open the files again.")
    values = values[:, [stored_ghz.index(value) for value in settings.frequencies_ghz]]
    sweeps = [
        Sweep(sweep.reshape(-1, ports, ports), time_s, f"Sweep {number} of {node.GetName()}")
        for number, (sweep, time_s) in enumerate(zip(values, header["times_s"], strict=True), 1)
    ]
    return sweeps[: header["baselines"]], sweeps[header["baselines"] :]
