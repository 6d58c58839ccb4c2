"""Ice, tumours and structures in the views, for the one scan that is shown."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from vtkmodules.vtkFiltersSources import vtkLineSource

from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.report import Table
from thermal_ablation.report.iceball import LETHAL_COLOR, plotted_columns
from thermal_ablation.report.slices import STRUCTURE_COLOR, TUMOR_COLOR, UNCOVERED_COLOR, ZONE_COLOR
from thermal_ablation.scene import display
from thermal_ablation.scene.iceball import corrections, inputs
from thermal_ablation.scene.iceball.probes import PROBE_COLOR
from thermal_ablation.scene.margin_display import publish_margin, worst_point_ras
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import rgb
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.tables import publish_plot, publish_table
from thermal_ablation.workflows.assessment import Assessment, MarginSettings
from thermal_ablation.workflows.iceball import Procedure, ScanResult

PLOTS = {"mm": "Margins and distances", "%": "Coverage", "mL": "Ice volume"}
LEGEND = {
    "Visible ice": ZONE_COLOR,
    "Lethal ice (estimate)": LETHAL_COLOR,
    "Tumour": TUMOR_COLOR,
    "Not covered": UNCOVERED_COLOR,
    "At risk": STRUCTURE_COLOR,
}
_SURFACES = ("ice surface", "lethal surface", "tumor outlines", "structure surfaces", "moved probes")
_MARGIN_ROLES = ("margin", "uncovered", "worst point")
_COMPUTED_FROM = "ThermalAblation.ComputedFrom"
_NOTABLE_MOVEMENT_MM = 2.0


def publish_ice(store: Store, scan: Any, result: ScanResult, key: str, *, replace_edits: bool) -> None:
    earlier = corrections.ice_segment(scan)
    if corrections.edited_ice(scan):
        if not replace_edits:
            return
    elif earlier and earlier.tag(_COMPUTED_FROM) == key != "provisional":
        return
    name = f"Ice, {result.minutes:.3g} min"
    outputs = corrections.scan_outputs(store, scan)
    node = outputs.node("ice", "vtkMRMLSegmentationNode", name)
    modifying = node.StartModify()
    segment = outputs.segment("ice", name, "ice", result.ice.with_array(result.ice.array, name), ZONE_COLOR)
    segment.vtk.SetTag(_COMPUTED_FROM, key)
    corrections.mark_as_published(scan, segment)
    node.EndModify(modifying)
    display.style_segment(segment, opacity_3d=0)


def publish_course(store: Store, procedure: Procedure) -> None:
    outputs, table = inputs.outputs_of(store), procedure.table
    publish_table(outputs, "table", replace(table, title="Iceball measurements"))
    for unit, title in PLOTS.items():
        if columns := plotted_columns(table, unit):
            rows = [[row[index] for index in (1, *columns)] for row in table.rows]
            publish_plot(outputs, f"plot {unit}", Table(title, [table.columns[i] for i in (1, *columns)], rows), unit)
        else:
            outputs.remove(f"plot {unit}", f"plot {unit} table")


def publish_scan(store: Store, result: ScanResult) -> None:
    outputs, lethal_depth_mm = inputs.outputs_of(store), store.settings(IceballSettings).lethal_depth_mm
    _model(outputs, "ice surface", "Visible ice", [display.surface_mesh(result.depth, 0.15)], ZONE_COLOR, 0.15)
    outputs.find("ice surface").GetDisplayNode().SetVisibility2D(False)
    lethal = display.surface_mesh(result.depth, lethal_depth_mm)
    _model(outputs, "lethal surface", result.lethal.name, [lethal], LETHAL_COLOR, 0.15)
    tumors = [display.surface_mesh(each.margin.tumor.field, 0) for each in result.coverages]
    _model(outputs, "tumor outlines", "Tumours, at this scan", tumors, TUMOR_COLOR, 1).SetVisibility3D(False)
    structures = [display.surface_mesh(structure, 0.5) for structure in result.structures]
    _model(outputs, "structure surfaces", "Structures, at this scan", structures, STRUCTURE_COLOR, 0.4)
    moved = result.probes if result.movement.distance_mm > _NOTABLE_MOVEMENT_MM else []
    lines = [_line_mesh(probe.tip_ras, probe.entry_ras) for probe in moved]
    _model(outputs, "moved probes", "Probes, at this scan", lines, PROBE_COLOR, 1)

    settings = MarginSettings(required_margin_mm=lethal_depth_mm)
    for index, coverage in enumerate(result.coverages):
        margin = replace(coverage.margin, uncovered=coverage.uncovered)
        publish_margin(
            _tumor_outputs(store, index),
            Assessment(coverage.tumor, result.ice, (), settings, margin, (), result.answer),
        )
    spare = len(result.coverages)
    while _tumor_outputs(store, spare).find("margin"):
        _tumor_outputs(store, spare).remove(*_MARGIN_ROLES)
        spare += 1
    margins_mm = [each.margin.surface_margins_mm for each in result.coverages]
    store.set_value("worst_tumor", int(np.argmin([np.nanmin(each, initial=np.inf) for each in margins_mm] or [0])))
    set_visibilities(store)


def smallest_margin_ras(store: Store) -> Any:
    return worst_point_ras(_tumor_outputs(store, store.value("worst_tumor", 0))) if store.value("shown", 0) else None


def shown_scan(store: Store) -> Any:
    """The volume node that the views show."""
    number, scans = store.value("shown", 0), inputs.ordered_scans(store)
    return scans[number - 1] if 1 <= number <= len(scans) else store.node("baseline")


def set_visibilities(store: Store) -> None:
    """On the baseline the user's own segments show. On a scan, their copies that have moved with the patient do."""
    outputs, shown = inputs.outputs_of(store), shown_scan(store)
    is_scan = shown != store.node("baseline")
    outputs.show_only_this_case()
    nodes = [outputs.find(role) for role in _SURFACES]
    for index in range(len(store.segments("tumors"))):
        nodes += [_tumor_outputs(store, index).find(role) for role in _MARGIN_ROLES]
    for node in filter(None, nodes):
        node.GetDisplayNode().SetVisibility(is_scan)
    if shown is not None:
        corrections.scan_outputs(store, shown).show_only_this_case()
    for segment in (segment for role in inputs.CASE_SEGMENTS for segment in store.segments(role)):
        if segment.node.GetDisplayNode():
            segment.node.GetDisplayNode().SetSegmentVisibility(segment.id, not is_scan)


def _tumor_outputs(store: Store, index: int) -> Outputs:
    return inputs.outputs_of(store, f"/tumor {index}")


def _model(outputs: Outputs, role: str, name: str, meshes: Sequence[Any], color: str, opacity: float) -> Any:
    """Publishes the meshes as one model, and gives its display node."""
    model = outputs.node(role, "vtkMRMLModelNode", name)
    model.SetName(name)
    model.SetAndObservePolyData(display.joined_mesh(meshes or [vtkLineSource().GetOutput()]))
    model.SetSelectable(False)
    shown = model.GetDisplayNode()
    shown.SetColor(*rgb(color))
    shown.SetOpacity(opacity)
    shown.SetVisibility2D(True)
    shown.SetSliceIntersectionThickness(2)
    return shown


def _line_mesh(start_ras: np.ndarray, end_ras: np.ndarray) -> Any:
    line = vtkLineSource()
    line.SetPoint1(*start_ras)
    line.SetPoint2(*end_ras)
    line.Update()
    return line.GetOutput()
