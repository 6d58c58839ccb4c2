"""A cohort of cases in the scene, and the models fitted to it."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.dose.fit import contrast
from thermal_ablation.dose.fit.cases import FitCase
from thermal_ablation.dose.fit.profile import ENERGIES_KJ_MOL
from thermal_ablation.dose.fit.simulate import simulate_cohort
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.dose_cohort import DoseCohort
from thermal_ablation.io.dose_model import model_to_dict
from thermal_ablation.progress import Progress
from thermal_ablation.report import Table
from thermal_ablation.scene.display import style_segment
from thermal_ablation.scene.dose.inputs import MODULE, optional_mask
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import Segment, mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.tables import publish_plot, publish_table
from thermal_ablation.scene.volumes import series_from_node, volume_from_node, write_sequence_node
from thermal_ablation.workflows.dose_fit import FitSettings, fit_dose_models
from thermal_ablation.workflows.dose_fit_result import FitResult

FIT_STORE = f"{MODULE}.Fit"
SEGMENT_ROLES = ("core", "ring", "tumor", "excluded")
_COLORS = {"core": "#d55e00", "ring": "#0072b2"}


def case_stores(store: Store) -> list[Store]:
    """One for each row of the cohort, with its subject, temperature sequence and segments."""
    return [Store(store.scene, f"{FIT_STORE}.{number}") for number in store.value("cases", [])]


def add_case(store: Store, subject: str, temperature: Any, **segments: Segment | None) -> None:
    """One plane of one subject. `segments` are core and ring, and optionally tumor and excluded."""
    if not subject.strip() or temperature is None or not (segments.get("core") and segments.get("ring")):
        raise InputError("A case needs a subject's name, a temperature sequence, a core and a ring.")
    if any(case.node("temperature") == temperature for case in case_stores(store)):
        raise InputError(f"{temperature.GetName()} is in the cohort already.")
    numbers = store.value("cases", [])
    store.set_value("cases", [*numbers, max(numbers, default=0) + 1])
    case = case_stores(store)[-1]
    case.set_value("subject", subject.strip())
    case.set_node("temperature", temperature)
    for role in SEGMENT_ROLES:
        case.set_segment(role, segments.get(role))


def remove_case(store: Store, index: int) -> None:
    numbers = store.value("cases", [])
    store.set_value("cases", numbers[:index] + numbers[index + 1 :])


def cohort_fingerprint(store: Store) -> str:
    cases = [
        (case.value("subject"), case.node("temperature"), [case.segment(role) for role in SEGMENT_ROLES])
        for case in case_stores(store)
    ]
    return fingerprint(cases, store.value("table"), store.settings(FitSettings))


def demo_job(store: Store) -> Job:
    def publish(cases: Sequence[FitCase]) -> None:
        store.set_value("cases", [])
        store.set_value("table", None)
        for case in cases:
            outputs = Outputs(store.scene, MODULE)
            segments = _publish_segments(outputs, case.subject, case.core, case.ring)
            outputs.find("segments").GetDisplayNode().SetVisibility(False)
            for plane in case.planes:
                sequence = outputs.node(plane.name, "vtkMRMLSequenceNode", f"{case.subject}, {plane.name}")
                write_sequence_node(sequence, plane)
                add_case(store, case.subject, sequence, **segments)

    return Job(lambda progress: list(simulate_cohort(subject_count=8, boundary_error_mm=0.5)), publish)


def fit_job(store: Store) -> Job:
    """Its result is the `FitResult`. Cases come from the scene and from the chosen table."""
    cases, settings, read_as = (
        [_read_case(case) for case in case_stores(store)],
        store.settings(FitSettings),
        cohort_fingerprint(store),
    )
    listed: Iterable[FitCase] = DoseCohort(Path(store.value("table"))) if store.value("table") else []

    def compute(progress: Progress) -> FitResult:
        return fit_dose_models(itertools.chain(cases, listed), settings, progress)

    def publish(result: FitResult) -> None:
        outputs = fit_outputs(store)
        for index, table in enumerate(result.tables):
            publish_table(outputs, f"fit table {index}", table)
        rows = np.column_stack([ENERGIES_KJ_MOL, *(fit.profile.distances_mm() for fit in result.fits)]).tolist()
        profile = Table("Boundary profile", ("Activation energy (kJ/mol)", "Inner", "Outer"), rows)
        publish_plot(outputs, "profile", profile, "Distance, rms (mm)")
        models = [model for fit in result.fits for model in (fit.model, fit.paper_model)]
        store.set_value("models", [model_to_dict(model) for model in models])
        store.set_answer(result.answer, read_as)

    return Job(compute, publish)


def fit_outputs(store: Store) -> Outputs:
    return Outputs(store.scene, FIT_STORE, store.parameter_node)


def _read_case(case: Store) -> FitCase:
    subject, core, ring = case.value("subject"), case.segment("core"), case.segment("ring")
    if case.node("temperature") is None or core is None or ring is None:
        raise InputError(f"Case {subject}: its temperature, core or ring was deleted from the scene. Remove the case.")
    planes = [series_from_node(case.node("temperature"))]
    masks = (
        mask_from_segment(core),
        mask_from_segment(ring),
        optional_mask(case, "tumor"),
        optional_mask(case, "excluded"),
    )
    return FitCase(subject, planes, *masks)


def subtraction_job(store: Store) -> Job:
    """The subtraction image and, given a point in the lesion, a first core and ring on it."""
    enhanced, point = store.node("enhanced"), store.node("lesion point")
    if enhanced is None or store.node("plain") is None:
        raise InputError("Choose the scans with and without contrast.")
    scans = volume_from_node(enhanced), volume_from_node(store.node("plain"))
    count = point.GetNumberOfControlPoints() if point else 0
    center_ras = np.array(point.GetNthControlPointPositionWorld(count - 1)) if count else None

    def compute(progress: Progress) -> tuple[Volume, ...]:
        difference = contrast.subtraction(*scans)
        return (difference,) if center_ras is None else (difference, *contrast.core_and_ring(difference, center_ras))

    def publish(volumes: tuple[Volume, ...]) -> None:
        outputs = Outputs(store.scene, FIT_STORE, enhanced)
        store.set_node("subtraction", outputs.volume("subtraction", volumes[0]))
        if len(volumes) > 1:
            for role, segment in _publish_segments(outputs, "Lesion", *volumes[1:]).items():
                store.set_segment(role, segment)

    return Job(compute, publish)


def _publish_segments(outputs: Outputs, name: str, core: Volume, ring: Volume) -> dict[str, Segment]:
    masks = {"core": core, "ring": ring}
    segments = {role: outputs.segment("segments", name, role, mask, _COLORS[role]) for role, mask in masks.items()}
    for segment in segments.values():
        style_segment(segment, fill=0.3, opacity_3d=0)
    return segments
