"""Which visit each node belongs to, and moving a visit's nodes together. A visit is named by its scan."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import slicer
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from thermal_ablation.errors import InputError
from thermal_ablation.scene.outputs import CASE_REFERENCE, ROLE_ATTRIBUTE, Outputs
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import proxy_of

MODULE = "ThermalAblationAssessment"

_VISIT = "ThermalAblation.Visit"
_OWN_PARENT = "ThermalAblation.OwnParent"
_IS_OURS = "ThermalAblation.Alignment"
_MEMBER_CLASSES = ("vtkMRMLScalarVolumeNode", "vtkMRMLSegmentationNode", "vtkMRMLMarkupsNode", "vtkMRMLModelNode")
_MEMBER_ROLES = ("nonperfused",)


class VisitStore(Store):
    """The landmarks, mask and registration of one moving scan; by default of the one that the panel has chosen."""

    def __init__(self, store: Store, scan: Any = None) -> None:
        super().__init__(store.scene, store.name)
        self._store, self._scan = store, scan

    @property
    def scan(self) -> Any:
        return self._scan or self._store.node("moving")

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.scene, MODULE, self.scan)

    @property
    def parameter_node(self) -> Any:
        if self.scan is None:
            return self._store.parameter_node
        return self.outputs.node("visit", "vtkMRMLScriptedModuleNode", "Visit")


def transform_node_of(scan: Any) -> Any:
    """The transform that aligns a visit, or None."""
    return Outputs(scan.GetScene(), MODULE, scan).find("transform")


def visit_of(store: Store, node: Any) -> Any:
    if node in (store.node("fixed"), store.node("moving")):
        return node
    if scan := node.GetNodeReference(_VISIT):
        return scan
    if (source := made_from(node)) is None:
        return None
    # What was made from an image that was already aligned lies on the reference scan.
    return store.node("fixed") if _is_aligned(source) else visit_of(store, source)


def made_from(node: Any) -> Any:
    """The image that a segmentation was drawn on, or that one of this extension's results was computed from."""
    source = node.GetNodeReference(CASE_REFERENCE)
    if source is None and node.IsA("vtkMRMLSegmentationNode"):
        source = node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())
    shown = source and proxy_of(source)
    return shown if shown and shown != node and shown.IsA("vtkMRMLTransformableNode") else None


def known_visits(store: Store) -> list[Any]:
    """The reference scan first."""
    named = [node.GetNodeReference(_VISIT) for node in store.scene.GetNodes()]
    return list(dict.fromkeys(filter(None, [store.node("fixed"), store.node("moving"), *named])))


def assignable(store: Store) -> list[Any]:
    """Images, segmentations, points and models, except what this module makes for display."""
    return [node for node in store.scene.GetNodes() if _is_member(node)]


def members(store: Store, scan: Any) -> list[Any]:
    return [node for node in assignable(store) if visit_of(store, node) == scan]


def assign(node: Any, scan: Any) -> None:
    """Make a node part of a visit, or of none. It follows that visit's alignment from now on."""
    if scan and not _is_aligned(node):
        for other in list(node.GetScene().GetNodes()):
            if _is_member(other) and made_from(other) == node and not other.GetNodeReference(_VISIT):
                assign(other, scan)
    _release(node)
    node.SetNodeReferenceID(_VISIT, scan and scan.GetID())
    if scan and (transform := transform_node_of(scan)):
        _attach(node, transform)


def apply_alignment(nodes: list[Any], scan: Any) -> None:
    """Put `nodes` under the visit's transform, or back where they were if it has none."""
    if transform := transform_node_of(scan):
        transform.SetAttribute(_IS_OURS, "1")
    for node in nodes:
        assign(node, scan)


@contextmanager
def unaligned(*nodes: Any) -> Iterator[None]:
    """For a moment the nodes are where they were scanned or drawn, so that they can be read there."""
    parents = {node: node.GetParentTransformNode() for node in nodes if node is not None and _is_aligned(node)}
    for node in parents:
        node.SetAndObserveTransformNodeID(node.GetNodeReferenceID(_OWN_PARENT))
    try:
        yield
    finally:
        for node, parent in parents.items():
            node.SetAndObserveTransformNodeID(parent.GetID())


def own_parent(node: Any) -> Any:
    """The transform that the user had put a node under."""
    return node.GetNodeReference(_OWN_PARENT) if _is_aligned(node) else node.GetParentTransformNode()


def check_follows(store: Store, node: Any) -> None:
    """Refuse if someone has taken the node from under its visit's transform, or has hardened that."""
    scan = visit_of(store, node)
    transform = scan and scan != store.node("fixed") and transform_node_of(scan)
    if transform and not (_is_aligned(node) and transform in _ancestors(node)):
        raise InputError(
            f"{node.GetName()} is no longer under {transform.GetName()}. Put it back; or, if it is aligned already, "
            "assign it to the reference scan. If you hardened the whole visit, delete the transform."
        )


def alignments_above(node: Any) -> list[Any]:
    """The transforms of our registrations that move a node."""
    return [each for each in _ancestors(node) if each.GetAttribute(_IS_OURS) == "1"]


def _ancestors(node: Any) -> list[Any]:
    parent = node.GetParentTransformNode()
    return [parent, *_ancestors(parent)] if parent else []


def _is_member(node: Any) -> bool:
    module, _, role = (node.GetAttribute(ROLE_ATTRIBUTE) or "").partition("/")
    is_display = module == MODULE and role not in _MEMBER_ROLES
    return any(map(node.IsA, _MEMBER_CLASSES)) and not node.GetHideFromEditors() and not is_display


def _is_aligned(node: Any) -> bool:
    parent = node.GetParentTransformNode()
    return parent is not None and bool(parent.GetAttribute(_IS_OURS))


def _attach(node: Any, transform: Any) -> None:
    if own := node.GetParentTransformNode():
        # The user's transform may serve other visits too, so a copy of it goes under ours.
        link = node.GetScene().AddNewNodeByClass("vtkMRMLTransformNode", f"{own.GetName()} (aligned)")
        shared, copied = vtkGeneralTransform(), vtkGeneralTransform()
        own.GetTransformToWorld(shared)
        slicer.vtkMRMLTransformNode.DeepCopyTransform(copied, shared)
        link.SetAndObserveTransformToParent(copied)
        link.SetAttribute(_IS_OURS, "link")
        link.SetAndObserveTransformNodeID(transform.GetID())
        transform = link
    node.SetNodeReferenceID(_OWN_PARENT, own and own.GetID())
    node.SetAndObserveTransformNodeID(transform.GetID())


def _release(node: Any) -> None:
    if _is_aligned(node):
        parent = node.GetParentTransformNode()
        node.SetAndObserveTransformNodeID(node.GetNodeReferenceID(_OWN_PARENT))
        if parent.GetAttribute(_IS_OURS) == "link":
            node.GetScene().RemoveNode(parent)
