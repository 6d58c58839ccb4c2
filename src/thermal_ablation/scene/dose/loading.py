"""Bringing a case into the scene."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from thermal_ablation.io.phase_series import PhaseSeries, read_phase
from thermal_ablation.report.slices import STRUCTURE_COLOR, TUMOR_COLOR
from thermal_ablation.scene.cases import CaseParts
from thermal_ablation.scene.display import dim_background, style_segment
from thermal_ablation.scene.dose import inputs
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import Segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import proxy_of
from thermal_ablation.thermometry import simulate
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.dose import DoseSettings
from thermal_ablation.workflows.isodose import IsodoseSettings

# Echo times and frame numbers that were typed for one case would be wrong for the next.
_CASE = CaseParts(
    "source", ("magnitude", "anatomy", "points"), inputs.CASE_SEGMENTS, ("run", "ThermometrySettings", "SourceSettings")
)


def demo_job(store: Store, seed: int = 0) -> Job:
    def publish(case: simulate.LaserCase) -> None:
        settings = ThermometrySettings(te_ms=simulate.TE_MS, field_t=simulate.FIELD_T, phase_unit="rad")
        choose_source(store, _publish_plane(store, PhaseSeries(case.phase, case.magnitude, settings)))
        store.set_settings(ThermometrySettings(), inputs.SourceSettings())
        publish_demo_targets(store, case)

    return Job(lambda progress: simulate.simulate_laser(seed), publish)


def publish_demo_targets(store: Store, case: simulate.LaserCase) -> None:
    outputs = Outputs(store.scene, inputs.MODULE)
    for role, mask, color in (("tumor", case.tumor, TUMOR_COLOR), ("structures", case.structure, STRUCTURE_COLOR)):
        segment = outputs.segment("anatomy", "Simulated anatomy", role, mask, color)
        style_segment(segment, opacity_3d=0 if role == "tumor" else 0.6)
        store.set_segment(role, segment)


def open_job(store: Store, path: Path, magnitude: Path | None = None) -> Job:
    """A DICOM folder or a 4D file. Each plane becomes a sequence, and the first is chosen."""
    if store.node("source") is not None:
        choose_source(store, None)
    settings = store.settings(ThermometrySettings)

    def publish(planes: list[PhaseSeries]) -> None:
        sources = []
        for number, plane in enumerate(planes, start=1):
            if path.is_dir():  # Export folders are often named after the patient.
                suffix = f", plane {number}" if len(planes) > 1 else ""
                plane = dataclasses.replace(
                    plane,
                    phase=dataclasses.replace(plane.phase, name="Phase" + suffix),
                    magnitude=plane.magnitude and dataclasses.replace(plane.magnitude, name="Magnitude" + suffix),
                )
                store.set_settings(inputs.SourceSettings("phase"))
            elif plane.settings.phase_unit:  # A file's values are kept as they are, so its unit can still change.
                plane = dataclasses.replace(plane, settings=dataclasses.replace(plane.settings, phase_unit=None))
            sources.append(_publish_plane(store, plane))
        choose_source(store, sources[0])

    return Job(lambda progress: read_phase(path, magnitude, settings, progress), publish)


def choose_source(store: Store, source: Any) -> None:
    _CASE.switch(store, source)
    if source is not None and store.node("magnitude") is None:
        store.set_node("magnitude", source.GetNodeReference(inputs.MAGNITUDE_REFERENCE))


def choose(store: Store, source: Any, kind: str, choices: dict[str, Any]) -> None:
    """Set inputs and settings by name, as the panel would."""
    settings = dict(choices)
    if source is not None:
        choose_source(store, source)
        settings["source_kind"] = kind
    for role in {"magnitude", "anatomy", "points"} & choices.keys():
        store.set_node(role, settings.pop(role))
    for role in choices.keys() & inputs.CASE_SEGMENTS:
        chosen = settings.pop(role) or []
        store.set_segments(role, [chosen] if isinstance(chosen, Segment) else chosen)
    groups = inputs.SourceSettings, ThermometrySettings, DoseSettings, MarginSettings, IsodoseSettings
    store.change_settings(settings, *groups)


def _publish_plane(store: Store, plane: PhaseSeries) -> Any:
    outputs = Outputs(store.scene, inputs.MODULE)
    source = outputs.sequence("phase", plane.phase)
    header = {name: getattr(plane.settings, name) for name in ("te_ms", "field_t", "phase_unit")}
    source.SetAttribute(inputs.HEADER_ATTRIBUTE, json.dumps({**header, "warnings": plane.warnings}))
    if plane.magnitude is not None:
        magnitude = outputs.sequence("magnitude", plane.magnitude)
        source.SetNodeReferenceID(inputs.MAGNITUDE_REFERENCE, magnitude.GetID())
        dim_background(proxy_of(magnitude), plane.magnitude.frame(0))
    return source
