"""The answer, from the segments and registrations as they now are in the scene."""

import dataclasses
from collections.abc import Callable
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.progress import Progress
from thermal_ablation.registration import RegistrationSettings
from thermal_ablation.registration.carry import carry_mask
from thermal_ablation.report import Report, Status
from thermal_ablation.report.registration import quality_answer, quality_tables
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.images import name_of
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.margin_display import publish_margin
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.registration import align, nonperfused, visits
from thermal_ablation.scene.registration.visits import VisitStore
from thermal_ablation.scene.segments import Segment, mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.tables import publish_table
from thermal_ablation.scene.transform import transform_from_node
from thermal_ablation.scene.volumes import volume_from_node
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.registration import Comparison, compare_visits

ZONE_ERROR_TAG = "ThermalAblation.ErrorMm"
_ONE_SEGMENTATION = (
    "Uncertain: the tumour and the zone are in one segmentation, so neither was moved against the other. "
    "If they were drawn on different scans, give each a segmentation of its own."
)


def outputs_of(store: Store) -> Outputs:
    return Outputs(store.scene, visits.MODULE, store.node("fixed"))


def chosen_segments(store: Store) -> list[Segment]:
    return [*store.segments("tumor"), *store.segments("zone"), *store.segments("structures")]


def missing(store: Store) -> str:
    fixed, moving = store.node("fixed"), store.node("moving")
    if fixed is None:
        return "Choose the reference scan, or load a simulated case."
    if fixed == moving:
        return "Choose two different scans."
    if moving is None and store.segment("zone") is None and not nonperfused.is_due(store):
        return "Choose a scan to align, or a treated zone."
    for segment in chosen_segments(store):
        if visits.visit_of(store, segment.node) is None:
            return f"Say which visit {segment.node.GetName()} belongs to, under Visits."
    return ""


def moved_visits(store: Store) -> list[Any]:
    """The scans whose registrations the answer rests on."""
    scans = [store.node("moving")] if store.segment("zone") is None or store.segment("tumor") is None else []
    for segment in chosen_segments(store):
        scans.append(visits.visit_of(store, segment.node))
        # What was made from an aligned image is as far off as that image.
        if (source := visits.made_from(segment.node)) and scans[-1] == store.node("fixed"):
            scans.append(visits.visit_of(store, source))
    return [scan for scan in dict.fromkeys(scans) if scan not in (None, store.node("fixed"))]


def answer_fingerprint(store: Store) -> str:
    scans = [store.node("moving"), *moved_visits(store)]
    return fingerprint(
        [store.node("fixed"), store.settings(MarginSettings), nonperfused.is_due(store)],
        [store.segments(role) for role in ("tumor", "zone", "structures")],
        [visits.visit_of(store, segment.node) for segment in chosen_segments(store)],
        [scan and align.alignment_fingerprint(store, scan) for scan in scans],
    )


def _unregistered(store: Store) -> list[Any]:
    scans = dict.fromkeys(filter(None, [store.node("moving"), *moved_visits(store)]))
    return [scan for scan in scans if not align.is_registered(store, scan)]


def can_measure(store: Store) -> bool:
    return not missing(store) and not _unregistered(store) and not nonperfused.is_due(store)


def assess_job(store: Store) -> Job:
    """Whatever is still to do, in turn: segment, register each visit, measure. The result is the `Comparison`."""
    if problem := missing(store):
        raise InputError(problem)
    if nonperfused.is_due(store):
        step = nonperfused.segment_job(store)
    elif scans := _unregistered(store):
        step = align.align_job(store, scans[0])
    else:
        return _measure_job(store)

    def publish(result: Any) -> Job:
        step.publish(result)
        return assess_job(store)

    return Job(step.compute, publish)


def _measure_job(store: Store) -> Job:
    for segment in chosen_segments(store):
        visits.check_follows(store, segment.node)
    outputs, read_as, compare = outputs_of(store), answer_fingerprint(store), _comparison(store)

    def compute(progress: Progress) -> Comparison:
        progress(0, "Measuring")
        return compare()

    def publish(comparison: Comparison) -> None:
        if store.node("fixed") != outputs.case:
            return
        if comparison.assessment:
            publish_margin(outputs, comparison.assessment)
        else:
            outputs.remove("margin", "uncovered", "worst point")
        tables = quality_tables(comparison.qualities[0]) if comparison.qualities else []
        for index in range(3):
            if index < len(tables):
                publish_table(outputs, f"quality {index}", tables[index])
            else:
                outputs.remove(f"quality {index}")
        store.set_answer(comparison.answer, read_as)

    return Job(compute, publish)


def _comparison(store: Store) -> Callable[[], Comparison]:
    qualities = [align.quality_of(store, scan) for scan in moved_visits(store)]
    tumor, zone, settings = store.segment("tumor"), store.segment("zone"), store.settings(MarginSettings)
    grid = volume_from_node(store.node("fixed")).grid
    readers = [
        [_reader(store, each, grid) for each in store.segments(role)] for role in ("tumor", "zone", "structures")
    ]
    zone_error_mm = float((zone and zone.tag(ZONE_ERROR_TAG)) or 0)
    is_unmoved = bool(tumor and zone and tumor.node == zone.node and store.node("moving"))

    asides = []
    if (moving := store.node("moving")) and moving not in moved_visits(store):
        outcome = quality_answer(align.quality_of(store, moving)).headline
        asides.append(f"No segment here belongs to {name_of(moving)}, so its registration was not used. {outcome}")

    def compare() -> Comparison:
        tumors, zones, structures = ([read() for read in group] for group in readers)
        masks = next(iter(tumors), None), next(iter(zones), None), structures
        found = compare_visits(qualities, *masks, settings, zone_error_mm=zone_error_mm)
        answer = dataclasses.replace(found.answer, warnings=[*found.answer.warnings, *asides])
        if is_unmoved and found.assessment:
            answer = dataclasses.replace(answer, headline=_ONE_SEGMENTATION, status=Status.UNCERTAIN)
        return dataclasses.replace(found, answer=answer)

    return compare


def _reader(store: Store, segment: Segment, grid: Grid) -> Callable[[], Volume]:
    """Reads the segment now, and leaves the warping for later. It is the same warping as on the command line."""
    scan, fixed = visits.visit_of(store, segment.node), store.node("fixed")
    with visits.unaligned(segment.node):
        mask = mask_from_segment(segment)
    if scan == fixed or (node := visits.transform_node_of(scan)) is None:
        return lambda: mask
    transform = transform_from_node(node)
    return lambda: carry_mask(mask, transform, grid)


def report_of(store: Store) -> Report:
    if not can_measure(store):
        raise InputError("The result is out of date. Align and assess again.")
    boards = [volume_from_node(VisitStore(store, scan).outputs.find("checkerboard")) for scan in moved_visits(store)]
    settings = [store.settings(RegistrationSettings)] if boards else []
    return _comparison(store)().report(volume_from_node(store.node("fixed")), boards, settings)
