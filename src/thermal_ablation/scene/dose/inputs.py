"""What DoseModelFit's store holds for one case, as engine values."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from thermal_ablation.dose.models import DoseModel
from thermal_ablation.geometry import Volume
from thermal_ablation.io.dose_model import find_model, model_from_dict, model_to_dict
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.registration.inherited_error import margin_settings
from thermal_ablation.scene.segments import mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.settings import Settings, setting
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.dose import DoseSettings
from thermal_ablation.workflows.dose_result import Targets
from thermal_ablation.workflows.isodose import IsodoseSettings

MODULE = "DoseModelFit"
HEADER_ATTRIBUTE = "ThermalAblation.Header"
MAGNITUDE_REFERENCE = "ThermalAblation.Magnitude"
CASE_SEGMENTS = ("tumor", "structures", "region", "reference", "fat")


@dataclass(frozen=True)
class SourceSettings(Settings):
    source_kind: str = setting(
        "phase", "The images are", "What the chosen images hold.", choices=("phase", "temperature", "dose")
    )


def outputs_of(store: Store) -> Outputs:
    return Outputs(store.scene, MODULE, store.node("source"))


def missing(store: Store) -> str:
    source, kind = store.node("source"), store.settings(SourceSettings).source_kind
    if source is None:
        return "Choose the images, open some, or load the simulated case."
    if source.IsA("vtkMRMLSequenceNode") == (kind == "dose"):
        return "A dose map is a single volume; phase and temperature are sequences."
    settings = thermometry_settings(store)
    if kind == "phase" and not (settings.te_ms and settings.field_t):
        return "Enter the echo time and the field: the images do not record them."
    return ""


def header_of(source: Any) -> dict[str, Any]:
    """What we learned when we imported a sequence. It stays with that sequence, so that no other case inherits it."""
    return json.loads(source.GetAttribute(HEADER_ATTRIBUTE) or "{}") if source else {}


def thermometry_settings(store: Store) -> ThermometrySettings:
    settings, header = store.settings(ThermometrySettings), header_of(store.node("source"))
    return dataclasses.replace(
        settings,
        te_ms=settings.te_ms or header.get("te_ms"),
        field_t=settings.field_t or header.get("field_t"),
        phase_unit=header.get("phase_unit") or settings.phase_unit,
    )


def own_models(store: Store) -> dict[str, DoseModel]:
    return {name: model_from_dict(values, name) for name, values in store.value("own_models", {}).items()}


def use_model(store: Store, model: DoseModel) -> None:
    """Keep a fitted model in the scene, and choose it."""
    store.set_value("own_models", {**store.value("own_models", {}), model.label: model_to_dict(model)})
    store.set_settings(DoseSettings(model.label))


def chosen_model(store: Store) -> DoseModel:
    settings = store.settings(DoseSettings)
    return settings.resolve(own_models(store).get(settings.model) or find_model(settings.model))


def optional_mask(store: Store, role: str) -> Volume | None:
    segment = store.segment(role)
    return mask_from_segment(segment) if segment else None


def points_of(store: Store) -> dict[str, Any]:
    """The chosen points in RAS, by number and label."""
    markups = store.node("points")
    return {
        f"{at + 1}: {markups.GetNthControlPointLabel(at)}": tuple(markups.GetNthControlPointPositionWorld(at))
        for at in range(markups.GetNumberOfControlPoints() if markups else 0)
    }


def targets_of(store: Store) -> Targets:
    structures = [mask_from_segment(segment) for segment in store.segments("structures")]
    settings = margin_settings(store, store.node("source"))
    return Targets(optional_mask(store, "tumor"), structures, optional_mask(store, "region"), settings)


def dose_fingerprint(store: Store) -> str:
    return fingerprint(
        [store.node(role) for role in ("source", "magnitude")],
        [store.segment(role) for role in ("region", "reference", "fat")],
        [store.settings(group) for group in (SourceSettings, ThermometrySettings)],
        repr(chosen_model(store)),
    )


def answer_fingerprint(store: Store) -> str:
    return fingerprint(
        dose_fingerprint(store),
        outputs_of(store).find_segment("lesion", "lesion"),
        store.segment("tumor"),
        [(segment, segment.name) for segment in store.segments("structures")],
        store.node("points"),
        [store.settings(group) for group in (MarginSettings, IsodoseSettings)],
    )
