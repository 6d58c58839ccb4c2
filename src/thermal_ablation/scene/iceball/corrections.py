"""Each scan's ice segment, and what the user has done to correct it."""

from typing import Any

import numpy as np

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.strokes import Strokes
from thermal_ablation.scene.display import style_segment
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.iceball.inputs import MODULE
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import Segment, mask_from_segment, write_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import volume_from_node

STROKE_KINDS = {"ice": ("Ice stroke", "#b3f0ff"), "not_ice": ("Not-ice stroke", "#ff9f1a")}
_ICE_REFERENCE = "ThermalAblation.Ice"
_STROKES_REFERENCE = "ThermalAblation.Strokes"
_AS_PUBLISHED = "ThermalAblation.IceAsPublished"


def scan_outputs(store: Store, scan: Any) -> Outputs:
    """They belong to the scan, so they stay with it when others are added."""
    return Outputs(store.scene, f"{MODULE}.Scan", scan)


def ice_segment(scan: Any) -> Segment | None:
    return _linked_segment(scan, _ICE_REFERENCE, "ice")


def mark_as_published(scan: Any, segment: Segment) -> None:
    scan.SetNodeReferenceID(_ICE_REFERENCE, segment.node.GetID())
    segment.vtk.SetTag(_AS_PUBLISHED, fingerprint(segment))


def edited_ice(scan: Any) -> Segment | None:
    """The scan's ice, if it has been changed in Segment Editor. It is then taken as it is."""
    segment = ice_segment(scan)
    return segment if segment and segment.tag(_AS_PUBLISHED) != fingerprint(segment) else None


def stroke_segment(store: Store, scan: Any, kind: str) -> Segment:
    """The segment to paint "ice" or "not_ice" into, made on first use."""
    if segment := _linked_segment(scan, _STROKES_REFERENCE, kind):
        return segment
    grid, (name, color) = volume_from_node(scan).grid, STROKE_KINDS[kind]
    node = scan_outputs(store, scan).node("strokes", "vtkMRMLSegmentationNode", "Ice corrections")
    scan.SetNodeReferenceID(_STROKES_REFERENCE, node.GetID())
    segment = write_segment(node, kind, Volume(np.zeros(grid.shape, bool), grid, name), color)
    style_segment(segment, fill=0.5, opacity_3d=0)
    return segment


def correcting_segments(scan: Any, *, with_edits: bool) -> list[Segment | None]:
    strokes = [_linked_segment(scan, _STROKES_REFERENCE, kind) for kind in STROKE_KINDS]
    return [*strokes, edited_ice(scan) if with_edits else None]


def strokes_from(segments: list[Segment | None], grid: Grid) -> Strokes:
    ice, not_ice, edited = (segment and mask_from_segment(segment) for segment in segments)
    if edited:
        edited = resample(edited, grid)
        return Strokes(edited, edited.with_array(~edited.array))
    return Strokes(*(mask if mask and mask.array.any() else None for mask in (ice, not_ice)))


def _linked_segment(scan: Any, reference: str, id: str) -> Segment | None:
    """The panel asks many times a second, so this follows a reference where `Outputs` would search the scene."""
    node = scan.GetNodeReference(reference)
    return Segment(node, id) if node is not None and node.GetSegmentation().GetSegment(id) else None
