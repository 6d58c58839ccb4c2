"""An assessment in the views: the tumour coloured by margin, what is uncovered, and the worst point."""

from typing import Any

import numpy as np
from vtkmodules.util import numpy_support

from thermal_ablation.report.margin_map import MARGIN_COLORS, margin_classes, margin_labels
from thermal_ablation.report.slices import UNCOVERED_COLOR
from thermal_ablation.scene import display
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import rgb
from thermal_ablation.workflows.assessment import Assessment


def publish_margin(outputs: Outputs, assessment: Assessment) -> None:
    margin, required_mm = assessment.margin, assessment.settings.required_margin_mm
    if margin is None:
        outputs.remove("margin", "uncovered", "worst point")
        return
    mesh = display.surface_mesh(margin.tumor.field, 0)
    nearest = margin.tumor.nearest(numpy_support.vtk_to_numpy(mesh.GetPoints().GetData()))[1]
    margins_mm = margin.surface_margins_mm[nearest]
    display.add_point_values(mesh, "Margin (mm)", margins_mm)
    classes, labels = margin_classes(margins_mm, required_mm), margin_labels(required_mm)
    model = display.publish_classed_model(outputs, "margin", "Tumour margin", mesh, classes, MARGIN_COLORS, labels)
    legend = display.add_legend(model, "Margin", by_name=True)
    legend.SetVisibility2D(False)

    uncovered = margin.uncovered.with_array(margin.uncovered.array, "Uncovered tumour")
    segment = outputs.segment(
        "uncovered", uncovered.name, "uncovered", uncovered, UNCOVERED_COLOR, whole=margin.tumor.image_grid
    )
    display.style_segment(segment, fill=0.9, opacity_3d=0)

    if margin.worst_point_ras is None:
        outputs.remove("worst point")
        return
    marker = outputs.node("worst point", "vtkMRMLMarkupsFiducialNode", "Smallest margin")
    marker.RemoveAllControlPoints()
    margin_mm = margin.minimal_margin_mm
    marker.AddControlPoint(margin.worst_point_ras.tolist(), "?" if margin_mm is None else f"{margin_mm:.1f} mm")
    marker.SetLocked(True)
    marker.GetDisplayNode().SetSelectedColor(*rgb("#ffffff"))


def worst_point_ras(outputs: Outputs) -> Any:
    marker = outputs.find("worst point")
    return np.array(marker.GetNthControlPointPositionWorld(0)) if marker and marker.GetNumberOfControlPoints() else None
