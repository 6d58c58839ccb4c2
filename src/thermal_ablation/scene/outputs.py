"""The nodes that one module made for one case. A second run updates them, and never a user's edit."""

from typing import Any

import slicer

from thermal_ablation.geometry import Grid, Series, Volume
from thermal_ablation.scene.segments import Segment, segment_checksum, write_segment
from thermal_ablation.scene.volumes import write_sequence_node, write_volume_node

CASE_REFERENCE = "ThermalAblation.Case"
ROLE_ATTRIBUTE = "ThermalAblation.Role"
INPUT_ROLE = "input"
_PUT_AWAY = "ThermalAblation.PutAway"
_PUBLISHED_CHECKSUM = "ThermalAblation.Published"


class Outputs:
    """`case` is the input node that identifies the case. Without one, as for a demo's inputs, all nodes are new."""

    def __init__(self, scene: Any, module: str, case: Any = None) -> None:
        self.scene, self.module, self.case = scene, module, case
        self._made: dict[str, Any] = {}

    def find(self, role: str) -> Any:
        if self.case is None:
            return self._made.get(role)
        for node in self.scene.GetNodes():
            if (
                node.GetAttribute(ROLE_ATTRIBUTE) == f"{self.module}/{role}"
                and node.GetNodeReference(CASE_REFERENCE) == self.case
            ):
                return node
        return None

    def node(self, role: str, class_name: str, name: str) -> Any:
        node = self.find(role)
        if node is None:
            node = self._made[role] = self.scene.AddNewNodeByClass(class_name, self.scene.GenerateUniqueName(name))
            node.SetAttribute(ROLE_ATTRIBUTE, INPUT_ROLE if self.case is None else f"{self.module}/{role}")
            if self.case is not None:
                node.SetNodeReferenceID(CASE_REFERENCE, self.case.GetID())
            if node.IsA("vtkMRMLDisplayableNode") and not node.IsA("vtkMRMLTransformNode"):
                node.CreateDefaultDisplayNodes()
        return node

    def show_only_this_case(self) -> None:
        """Hide this module's surfaces and outlines of other cases, unless they are chosen. Show this case's again."""
        chosen = self.scene.GetSingletonNode(self.module, "vtkMRMLScriptedModuleNode")
        for node, role in drawn_nodes(self.scene):
            if role.startswith(f"{self.module}/"):
                is_chosen = chosen is not None and chosen.HasNodeReferenceID(None, node.GetID())
                show_if(node, is_chosen or node.GetNodeReference(CASE_REFERENCE) == self.case, _PUT_AWAY)

    def remove(self, *roles: str) -> None:
        """For outputs that the newest run did not give, so that none is left over from an earlier one."""
        for node in filter(None, map(self.find, roles)):
            self.scene.RemoveNode(node)

    def volume(self, role: str, volume: Volume) -> Any:
        node = self.node(role, "vtkMRMLScalarVolumeNode", volume.name)
        write_volume_node(node, volume)
        return node

    def sequence(self, role: str, series: Series, browser_role: str = "browser") -> Any:
        """A sequence with a proxy volume. Sequences with the same `browser_role` play together."""
        sequence = self.node(role, "vtkMRMLSequenceNode", series.name)
        write_sequence_node(sequence, series)
        browser = self.node(browser_role, "vtkMRMLSequenceBrowserNode", f"{series.name} player")
        proxy = browser.GetProxyNode(sequence)
        if proxy is None:
            proxy = self.node(f"{role} frame", "vtkMRMLScalarVolumeNode", f"{series.name} frame")
            browser.AddProxyNode(proxy, sequence, False)
        browser.SetSelectedItemNumber(0)
        write_volume_node(proxy, series.frame(0))
        return sequence

    def segment(
        self, role: str, node_name: str, id: str, mask: Volume, color: str, *, whole: Grid | None = None
    ) -> Segment:
        """A segment of the segmentation node `role`. If the user has edited it, their version is kept beside it."""
        node = self.node(role, "vtkMRMLSegmentationNode", node_name)
        node.SetAndObserveTransformNodeID(None)
        earlier = Segment(node, id)
        if earlier.vtk is not None and is_edited(earlier):
            kept = slicer.vtkSegment()
            node.GetSegmentation().SeparateSegmentLabelmap(id)
            kept.DeepCopy(earlier.vtk)
            kept.SetName(f"{earlier.name} (edited)")
            kept.RemoveTag(_PUBLISHED_CHECKSUM)
            node.GetSegmentation().AddSegment(kept, node.GetSegmentation().GenerateUniqueSegmentID())
        segment = write_segment(node, id, mask, color, whole=whole)
        segment.vtk.SetTag(_PUBLISHED_CHECKSUM, segment_checksum(segment))
        return segment

    def find_segment(self, role: str, id: str) -> Segment | None:
        node = self.find(role)
        return Segment(node, id) if node is not None and node.GetSegmentation().GetSegment(id) else None


def drawn_nodes(scene: Any) -> list[tuple[Any, str]]:
    """The surfaces, outlines and points that this extension made, each with its role."""
    return [
        (node, role)
        for node in scene.GetNodes()
        if (role := node.GetAttribute(ROLE_ATTRIBUTE))
        and node.IsA("vtkMRMLDisplayableNode")
        and not node.IsA("vtkMRMLVolumeNode")
    ]


def show_if(node: Any, belongs: bool, mark: str) -> bool:
    """Only a node that was hidden under `mark` comes back, never one that the user hid. Says whether it did."""
    if not belongs and node.GetDisplayVisibility():
        node.SetAttribute(mark, "1")
        node.SetDisplayVisibility(False)
    elif belongs and node.GetAttribute(mark):
        node.RemoveAttribute(mark)
        node.SetDisplayVisibility(True)
        return True
    return False


def is_edited(segment: Segment) -> bool:
    """Whether a published segment has changed since."""
    return segment.tag(_PUBLISHED_CHECKSUM) != segment_checksum(segment)
