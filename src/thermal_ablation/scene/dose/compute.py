"""From the chosen images to temperature, dose and lesion nodes."""

import dataclasses
from collections.abc import Callable
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.progress import Progress, part_of
from thermal_ablation.report.slices import UNKNOWN_COLOR, ZONE_COLOR
from thermal_ablation.scene import display
from thermal_ablation.scene.dose import inputs
from thermal_ablation.scene.dose.measure import measure_job
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import proxy_of, series_from_node, volume_from_node
from thermal_ablation.workflows.dose import DoseSettings, assess_dose_map, compute_dose
from thermal_ablation.workflows.dose_result import DoseResult, Targets
from thermal_ablation.workflows.isodose import COMPARED_MODELS
from thermal_ablation.workflows.thermometry import compute_temperature

OVERLAY_RANGE_C = (40.0, 80.0)
_OPTIONAL_MAPS = ("peak", "uncertainty", "fractional_conversion", "damage_probability")


def dose_job(store: Store) -> Job:
    if problem := inputs.missing(store):
        raise InputError(problem)
    source, outputs, read_as = store.node("source"), inputs.outputs_of(store), inputs.dose_fingerprint(store)
    header_warnings = inputs.header_of(source).get("warnings", [])

    def publish(result: DoseResult) -> Job | None:
        if store.node("source") != source:
            return None
        _publish(outputs, result)
        if store.settings(inputs.SourceSettings).source_kind == "temperature" and proxy_of(source):
            display.show_as_overlay(outputs, proxy_of(source), "°C", *OVERLAY_RANGE_C)
        run = {
            "inputs": read_as,
            "models": [dataclasses.asdict(lesion.model) for lesion in (result.lesion, *result.others)],
            "warnings": [
                *header_warnings,
                *(result.thermometry.warnings if result.thermometry else ()),
                *result.lesion.warnings,
            ],
            "unknown_from_s": result.lesion.unknown_from_s,
            "doubt": result.lesion.doubt,
        }
        store.set_value("run", run)
        return measure_job(store)

    return Job(_computation(store), publish)


def _computation(store: Store) -> Callable[[Progress], DoseResult]:
    source, kind = store.node("source"), store.settings(inputs.SourceSettings).source_kind
    model, settings = inputs.chosen_model(store), store.settings(DoseSettings)
    targets = Targets(region=inputs.optional_mask(store, "region"))
    if kind == "dose":
        dose = volume_from_node(source, is_map=True)
        return lambda progress: assess_dose_map(dose, settings, targets, model=model)
    series, thermometry = series_from_node(source), inputs.thermometry_settings(store)
    others = [other for other in COMPARED_MODELS if other != model]
    options: dict[str, Any] = {"model": model, "compare_with": others, "frame_s": thermometry.frame_s}
    if kind == "temperature":
        return lambda progress: compute_dose(series, settings, targets, progress=progress, **options)
    magnitude = store.node("magnitude") and series_from_node(store.node("magnitude"))
    reference, fat = inputs.optional_mask(store, "reference"), inputs.optional_mask(store, "fat")

    def from_phase(progress: Progress) -> DoseResult:
        measured = compute_temperature(
            series, magnitude, thermometry, reference=reference, fat=fat, progress=part_of(progress, 0, 0.7)
        )
        return compute_dose(
            measured.temperature, settings, targets, progress=part_of(progress, 0.7, 1), **options
        ).after(measured)

    return from_phase


def _publish(outputs: Outputs, result: DoseResult) -> None:
    lesion, measured = result.lesion, result.thermometry
    if measured:
        sequence = outputs.sequence("temperature", measured.temperature)
        display.show_as_overlay(outputs, proxy_of(sequence), "°C", *OVERLAY_RANGE_C)
        outputs.find("browser").SetSelectedItemNumber(
            int(measured.temperature.frames[:, *measured.hottest_index].argmax())
        )
    maps = {"peak": result.peak, "uncertainty": measured and measured.uncertainty, **result.damage_maps}
    for role in _OPTIONAL_MAPS:
        if volume := maps.get(role):
            outputs.volume(role, volume)
        else:
            outputs.remove(role)
    for index, each in enumerate((lesion, *result.others)):
        name = f"Dose, {each.model.label}"
        outputs.volume(f"dose {index}", each.dose.with_array(each.dose.array, name)).SetName(name)
        if result.peak is None:
            lethal = each.model.threshold
            display.show_as_overlay(outputs, outputs.find("dose 0"), "CEM43", lethal / 24, 2 * lethal)
        if index:
            zone = each.zone.with_array(each.zone.array, each.model.label)
            outputs.segment("models", "Lesions of other models", f"model {index}", zone, display.LINE_COLORS[index])
            outputs.find("models").GetDisplayNode().SetVisibility(False)
    outputs.remove(*(f"dose {index}" for index in range(len(result.others) + 1, len(COMPARED_MODELS) + 1)))
    if models := outputs.find("models"):
        for index in range(len(result.others) + 1, len(COMPARED_MODELS) + 1):
            if outputs.find_segment("models", f"model {index}"):
                models.RemoveSegment(f"model {index}")
    display.style_segment(
        outputs.segment("unknown", "No reading", "unknown", lesion.unknown, UNKNOWN_COLOR), opacity_3d=0
    )
    display.style_segment(
        outputs.segment("lesion", "Predicted lesion", "lesion", lesion.zone, ZONE_COLOR), opacity_3d=0.2
    )
