"""Bringing a case into the scene."""

from pathlib import Path
from typing import Any

from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.iceball.simulation.demo import Demo, simulate_demo
from thermal_ablation.report.slices import STRUCTURE_COLOR, TUMOR_COLOR
from thermal_ablation.scene.display import style_segment
from thermal_ablation.scene.iceball import inputs
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store


def demo_job(store: Store, seed: int = 0) -> Job:
    def publish(demo: Demo) -> None:
        outputs, case = Outputs(store.scene, inputs.MODULE), demo.case
        inputs.choose_baseline(store, outputs.volume("baseline", case.baseline))
        inputs.choose_scans(store, [outputs.volume(scan.name, scan) for scan in case.scans], case.freeze.minutes)
        for role, mask, color in (("tumors", demo.tumor, TUMOR_COLOR), ("structures", demo.colon, STRUCTURE_COLOR)):
            segment = outputs.segment("anatomy", "Simulated anatomy", role, mask, color)
            style_segment(segment, opacity_3d=0.5)
            store.set_segment(role, segment)
        choices = {"probe_type": case.freeze.probe_type, "probe_count": len(case.freeze.probes)}
        store.change_settings(choices, IceballSettings, inputs.ProbeSettings)
        inputs.set_probe_table(store, None)

    return Job(lambda progress: simulate_demo(seed), publish)


def open_job(store: Store, folder: Path) -> Job:
    """Each series of one patient's DICOM export becomes a volume that knows its time."""
    from thermal_ablation.io.iceball import read_export

    def publish(scans: list[Any]) -> None:
        outputs = Outputs(store.scene, inputs.MODULE)
        for number, scan in enumerate(scans):
            node = outputs.volume(str(number), scan.volume)
            node.SetAttribute(inputs.TIME_ATTRIBUTE, "" if scan.time_s is None else repr(scan.time_s))

    return Job(lambda progress: read_export(folder, progress), publish)


def choose(store: Store, choices: dict[str, Any]) -> None:
    """Set inputs and settings by name, as the panel would."""
    settings = dict(choices)
    if "baseline" in settings:
        inputs.choose_baseline(store, settings.pop("baseline"))
    if "probes" in settings:
        store.set_nodes("probes", settings.pop("probes"))
    for role in choices.keys() & inputs.CASE_SEGMENTS:
        store.set_segments(role, settings.pop(role))
    store.change_settings(settings, IceballSettings, inputs.ProbeSettings)
