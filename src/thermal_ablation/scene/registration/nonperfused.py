"""The non-perfused volume as a segment, from a clicked point."""

from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.progress import Progress
from thermal_ablation.registration.nonperfused import Nonperfused, NonperfusedSettings, segment_nonperfused
from thermal_ablation.report.slices import ZONE_COLOR
from thermal_ablation.scene.display import style_segment
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.registration import visits
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import volume_from_node


def contrast_scan(store: Store) -> Any:
    return store.node("contrast") or store.node("fixed")


def empty_seed(store: Store) -> Any:
    """The point list that takes the click. It moves with the contrast scan."""
    scan = contrast_scan(store)
    if scan is None:
        raise InputError("Choose the reference scan, or a contrast scan, first.")
    if (visit := visits.visit_of(store, scan)) is None:
        raise InputError(f"Say which visit {scan.GetName()} belongs to, under Visits.")
    seed = store.node("seed") or store.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Non-perfused point")
    seed.RemoveAllControlPoints()
    seed.SetMaximumNumberOfControlPoints(1)
    seed.GetDisplayNode().SetPointLabelsVisibility(False)
    visits.assign(seed, visit)
    store.set_node("seed", seed)
    store.set_value("segmented_as", None)
    return seed


def request(store: Store) -> str:
    """What the segment should now be made from; empty until the point is placed on the contrast scan's visit."""
    seed, scan = store.node("seed"), contrast_scan(store)
    if seed is None or scan is None or not seed.GetNumberOfDefinedControlPoints():
        return ""
    if visits.visit_of(store, seed) != visits.visit_of(store, scan):
        return ""
    point = [round(value, 2) + 0.0 for value in seed.GetNthControlPointPosition(0)]
    return f"{point} {store.settings(NonperfusedSettings)}"


def is_due(store: Store) -> bool:
    return request(store) not in ("", store.value("segmented_as"))


def segment_job(store: Store) -> Job:
    """The segment becomes the treated zone."""
    scan, seed, asked = contrast_scan(store), store.node("seed"), request(store)
    settings = store.settings(NonperfusedSettings)
    with visits.unaligned(scan, seed):
        volume, point_ras = volume_from_node(scan), tuple(seed.GetNthControlPointPositionWorld(0))

    def compute(progress: Progress) -> Nonperfused | InputError:
        progress(0, "Segmenting")
        try:
            return segment_nonperfused(volume, point_ras, settings)
        except InputError as refusal:
            return refusal

    def publish(found: Nonperfused | InputError) -> None:
        store.set_value("segmented_as", asked)  # A refused click is done with too, so that it blocks nothing.
        if isinstance(found, InputError):
            raise found
        outputs = Outputs(store.scene, visits.MODULE, scan)
        segment = outputs.segment("nonperfused", found.mask.name, "nonperfused", found.mask, ZONE_COLOR)
        style_segment(segment, opacity_3d=0.2)
        visits.assign(segment.node, visits.visit_of(store, scan))
        store.set_segment("zone", segment)
        store.set_value("threshold", found.threshold)

    return Job(compute, publish)
