"""Registering one visit to the reference scan."""

from typing import Any

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.progress import Progress
from thermal_ablation.registration import Landmarks, Quality, Registration, RegistrationSettings, register
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.registration import visits
from thermal_ablation.scene.registration.visits import VisitStore
from thermal_ablation.scene.segments import Segment, mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.transform import write_transform_node
from thermal_ablation.scene.volumes import volume_from_node
from thermal_ablation.workflows.registration import checkerboard_of, lesion_hint

SCANS = ("fixed", "moving")


def alignment_fingerprint(store: Store, scan: Any) -> str:
    visit = VisitStore(store, scan)
    return fingerprint(
        [store.node("fixed"), scan, visits.own_parent(scan), store.settings(RegistrationSettings)],
        [(visit.node(f"{role}_landmarks"), visit.segment(f"{role}_mask")) for role in SCANS],
        [visit.outputs.find(role) is None for role in ("error map", "checkerboard")],
    )


def is_registered(store: Store, scan: Any) -> bool:
    """Whether the visit's last registration, failed or not, was of the inputs as they now are."""
    return VisitStore(store, scan).value("registered_as") == alignment_fingerprint(store, scan)


def quality_of(store: Store, scan: Any) -> Quality:
    visit = VisitStore(store, scan)
    return Quality.from_values(visit.value("quality"), volume_from_node(visit.outputs.find("error map")))


def align_job(store: Store, scan: Any) -> Job:
    """Its result is the `Registration`. A failed one moves nothing."""
    for node in visits.members(store, scan):
        visits.check_follows(store, node)
    visit, nodes = VisitStore(store, scan), {"fixed": store.node("fixed"), "moving": scan}
    settings, read_as = store.settings(RegistrationSettings), alignment_fingerprint(store, scan)
    points = [visit.node(f"{role}_landmarks") for role in SCANS]
    with visits.unaligned(*nodes.values(), *points):
        fixed, moving = (volume_from_node(node) for node in nodes.values())
        landmarks = _landmarks(*points)
    masks = {f"{role}_mask": _as_drawn(visit.segment(f"{role}_mask")) for role in SCANS}
    lesions = {}
    for segment in filter(None, (store.segment("tumor"), store.segment("zone"))):
        lesions[visits.visit_of(store, segment.node)] = _as_drawn(segment)
    fixed_lesion, moving_lesion = (lesions.get(node) for node in nodes.values())
    boards: list[Volume] = []

    def compute(progress: Progress) -> Registration:
        hints = {"fixed_lesion": lesion_hint(fixed_lesion, fixed), "moving_lesion": lesion_hint(moving_lesion, moving)}
        found = register(fixed, moving, settings, landmarks=landmarks, progress=progress, **masks, **hints)
        boards.append(checkerboard_of(found))
        return found

    def publish(found: Registration) -> None:
        if scan.GetScene() is None or alignment_fingerprint(store, scan) != read_as:
            raise InputError("An input changed during the registration. Run it again.")
        for owner, landmark_list, role in zip(nodes.values(), points, SCANS, strict=True):
            mask = visit.segment(f"{role}_mask")
            for node in filter(None, (landmark_list, mask and not visits.visit_of(store, mask.node) and mask.node)):
                visits.assign(node, owner)
        _publish_transform(store, nodes["fixed"], None)
        _publish_transform(store, scan, None if found.quality.failed else found)
        visit.outputs.volume("error map", found.quality.error_map)
        visit.outputs.volume("checkerboard", boards[0])
        visit.set_value("quality", found.quality.values)
        visit.set_value("registered_as", alignment_fingerprint(store, scan))

    return Job(compute, publish)


def _publish_transform(store: Store, scan: Any, found: Registration | None) -> None:
    outputs, nodes = VisitStore(store, scan).outputs, visits.members(store, scan)
    if found is None:
        for node in nodes:
            visits.assign(node, None)
        outputs.remove("transform")
    else:
        write_transform_node(outputs.node("transform", "vtkMRMLTransformNode", "Visit to reference"), found.transform)
    visits.apply_alignment(nodes, scan)


def _as_drawn(segment: Segment | None) -> Volume | None:
    if segment is None:
        return None
    with visits.unaligned(segment.node):
        return mask_from_segment(segment)


def _landmarks(fixed: Any, moving: Any) -> Landmarks | None:
    if fixed is None and moving is None:
        return None
    if fixed is None or moving is None or fixed == moving:
        raise InputError("Landmarks need two point lists, one on each scan. Choose both, or neither.")
    (fixed_ras, fixed_labels), (moving_ras, moving_labels) = _points(fixed), _points(moving)
    return Landmarks.paired(fixed_ras, moving_ras, fixed_labels, moving_labels)


def _points(node: Any) -> tuple[np.ndarray, list[str]]:
    indices = range(node.GetNumberOfControlPoints())
    points_ras = np.reshape([tuple(node.GetNthControlPointPositionWorld(index)) for index in indices], (-1, 3))
    points_ras[[node.GetNthControlPointPositionStatus(index) != node.PositionDefined for index in indices]] = np.nan
    return points_ras, [node.GetNthControlPointLabel(index) for index in indices]
