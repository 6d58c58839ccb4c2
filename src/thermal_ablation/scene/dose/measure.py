"""Margins, isodose lines and curves, from the lesion as it now is in the scene."""

import dataclasses
import math
from typing import Any

import numpy as np

from thermal_ablation.dose.models import DoseModel
from thermal_ablation.errors import InputError
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report, Table
from thermal_ablation.report.curves import curve_picture
from thermal_ablation.report.slices import ZONE_COLOR
from thermal_ablation.scene import display
from thermal_ablation.scene.dose import inputs
from thermal_ablation.scene.dose.curves import publish_curves, temperature_table
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.margin_display import publish_margin
from thermal_ablation.scene.outputs import Outputs, is_edited
from thermal_ablation.scene.segments import mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.tables import publish_table
from thermal_ablation.scene.volumes import proxy_of, volume_from_node
from thermal_ablation.workflows.dose import DoseSettings
from thermal_ablation.workflows.dose_result import DoseResult, Lesion
from thermal_ablation.workflows.isodose import Isodose, IsodoseSettings, isodose_surfaces


def is_dose_current(store: Store) -> bool:
    return store.value("run", {}).get("inputs") == inputs.dose_fingerprint(store)


def measure_job(store: Store) -> Job:
    """Its result is the `DoseResult`."""
    result, outputs, read_as = result_in_scene(store), inputs.outputs_of(store), inputs.answer_fingerprint(store)
    settings = store.settings(IsodoseSettings)
    shown: dict[str, Any] = {}

    def compute(progress: Progress) -> DoseResult:
        progress(0, "Measuring")
        shown.update(answer=result.answer, table=result.model_table, lines=isodose_surfaces(result, settings))
        return result

    def publish(result: DoseResult) -> None:
        if store.node("source") != outputs.case:
            return
        publish_margin(outputs, result.assessment)
        publish_isodose(outputs, shown["lines"])
        publish_table(outputs, "model table", shown["table"])
        publish_curves(store, result)
        store.set_answer(shown["answer"], read_as)

    return Job(compute, publish)


def result_in_scene(store: Store) -> DoseResult:
    outputs, run = inputs.outputs_of(store), store.value("run", {"models": []})
    zones = [outputs.find_segment("lesion", "lesion")]
    zones += [outputs.find_segment("models", f"model {index}") for index in range(1, len(run["models"]))]
    unknown = outputs.find_segment("unknown", "unknown")
    if not run["models"] or zones[0] is None or unknown is None or outputs.find("dose 0") is None:
        raise InputError("The dose or the lesion is not in the scene. Compute them again.")
    warnings = run["warnings"] + (["The lesion was edited after it was computed."] if is_edited(zones[0]) else [])
    unseen = mask_from_segment(unknown)
    shared = unseen, run["unknown_from_s"], warnings, run["doubt"]
    lesions = [
        Lesion(_model(values), volume_from_node(dose), mask_from_segment(zone), *shared)
        for index, (values, zone) in enumerate(zip(run["models"], zones, strict=True))
        if zone and (dose := outputs.find(f"dose {index}"))
    ]
    settings: list[Any] = [store.settings(DoseSettings)]
    if store.settings(inputs.SourceSettings).source_kind == "phase":
        settings.append(inputs.thermometry_settings(store))
    peak = outputs.find("peak") and volume_from_node(outputs.find("peak"))
    return DoseResult(lesions[0], inputs.targets_of(store), settings, lesions[1:], peak)


def _model(values: dict[str, Any]) -> DoseModel:
    """JSON has null where a model has NaN."""
    unused = {name: math.nan for name in ("activation_energy_kj_mol", "log_reference_rate") if values[name] is None}
    return DoseModel(**{**values, **unused})


def background_of(store: Store) -> Any:
    chosen = store.node("anatomy") or store.node("magnitude")
    return chosen and proxy_of(chosen)


def report_of(store: Store) -> Report:
    result, background = result_in_scene(store), background_of(store)
    report = result.report(background and volume_from_node(background))
    table: Table | None = temperature_table(store, result)
    if table is None:
        return report
    times_s, *curves = np.array(table.rows).T
    picture = curve_picture("Temperature.", times_s, dict(zip(table.columns[1:], curves, strict=True)), "°C")
    return dataclasses.replace(report, pictures=[*report.pictures, picture])


def publish_isodose(outputs: Outputs, lines: list[Isodose]) -> None:
    meshes = [display.surface_mesh(line.field, line.level) for line in lines]
    counts = [mesh.GetNumberOfPoints() for mesh in meshes]
    if not any(counts):
        outputs.remove("isodose")
        return
    colors = [display.LINE_COLORS[index % len(display.LINE_COLORS)] for index in range(len(lines))]
    classes, labels = np.repeat(range(len(lines)), counts), [line.label for line in lines]
    model = display.publish_classed_model(
        outputs, "isodose", "Isodose", display.joined_mesh(meshes), classes, [*colors, ZONE_COLOR], [*labels, "Lesion"]
    )
    model.GetDisplayNode().SetOpacity(0.08)
    model.GetDisplayNode().SetVisibility2D(True)
    display.add_legend(model, "Isodose", by_name=True, position=display.LEGEND_LEFT)
