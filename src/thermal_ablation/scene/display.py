"""Colours, legends and surfaces for output nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
from vtkmodules.util import numpy_support
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkAppendPolyData, vtkFlyingEdges3D, vtkPolyDataNormals

from thermal_ablation.geometry import Volume, bounding_box
from thermal_ablation.scene.images import fill_image
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import Segment, rgb

HEAT_COLORS = ("#3b0f70", "#8c2981", "#de4968", "#fe9f6d", "#fcfdbf")
LINE_COLORS = ("#5b7cff", "#3ddc84", "#f0e442", "#ffffff", "#cc79a7", "#e69f00")
LEGEND_LEFT, LEGEND_RIGHT = (0.02, 0.9), (0.97, 0.6)


def color_table(outputs: Outputs, role: str, colors: Sequence[str], names: Sequence[str] = ()) -> Any:
    """One entry for each name, or without names a smooth ramp through the colours."""
    table = outputs.node(f"{role} colours", "vtkMRMLColorTableNode", f"{role.capitalize()} colours")
    table.SetTypeToUser()
    table.SetHideFromEditors(True)
    stops = np.array([rgb(color) for color in colors])
    steps = np.arange(len(names)) if names else np.linspace(0, len(stops) - 1, 256)
    modifying = table.StartModify()
    table.SetNumberOfColors(len(steps))
    table.GetLookupTable().SetRange(0, len(steps))
    for index, step in enumerate(steps):
        parts = [float(np.interp(step, range(len(stops)), channel)) for channel in stops.T]
        table.SetColor(index, names[index] if names else str(index), *parts, 1.0)
    table.EndModify(modifying)
    return table


def add_legend(node: Any, title: str, *, by_name: bool = False, position: tuple[float, float] = LEGEND_RIGHT) -> Any:
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(node)
    legend.SetTitleText(title)
    legend.SetUseColorNamesForLabels(by_name)
    legend.SetLabelFormat("%s" if by_name else "%.3g")
    legend.SetPosition(*position)
    legend.SetSize(*((0.26, 0.3) if by_name else (0.09, 0.4)))
    legend.GetTitleTextProperty().SetFontSize(12)
    legend.GetLabelTextProperty().SetFontSize(11)
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontFamilyToArial()
        text.SetBold(True)
    legend.SetVisibility(True)
    return legend


def show_as_overlay(
    outputs: Outputs, node: Any, title: str, low: float, high: float, colors: Sequence[str] = HEAT_COLORS
) -> None:
    """Colour a volume from `low` to `high`, clear below `low`, with a legend."""
    display = node.GetDisplayNode()
    display.SetAndObserveColorNodeID(color_table(outputs, "overlay " + colors[0][1:], colors).GetID())
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(low, high)
    display.SetThreshold(low, 1e30)
    display.SetApplyThreshold(True)
    add_legend(node, title)


def dim_background(node: Any, volume: Volume) -> None:
    """Mid-grey for the brightest tissue, so that colours and white text read on top of it."""
    node.GetDisplayNode().SetAutoWindowLevel(False)
    node.GetDisplayNode().SetWindowLevelMinMax(0, 1.8 * float(np.nanpercentile(volume.array, 99)))


def style_segment(segment: Segment, *, fill: float = 0.0, opacity_3d: float = 0.3) -> None:
    """An outline in the slices, and a surface in 3D unless `opacity_3d` is 0."""
    display = segment.node.GetDisplayNode()
    display.SetSliceIntersectionThickness(2)
    display.SetSegmentOpacity2DFill(segment.id, fill)
    display.SetSegmentOpacity3D(segment.id, opacity_3d)
    display.SetSegmentVisibility3D(segment.id, opacity_3d > 0)
    if opacity_3d:
        segment.node.CreateClosedSurfaceRepresentation()


def surface_mesh(field: Volume, level: float) -> Any:
    """The surface, in RAS, around the voxels above `level`. Where the image ends, it closes at the voxels' faces."""
    near = field.crop(bounding_box(field.array > level, 1) or (slice(0, 1),) * 3)
    values = np.pad(near.array.astype(np.float32) - np.float32(level), 1, mode="edge")
    border = np.ones(values.shape, bool)
    border[1:-1, 1:-1, 1:-1] = False
    values[border] = -np.abs(values[border]) - 1e-6
    contour = vtkFlyingEdges3D()
    contour.SetInputData(fill_image(vtkImageData(), values))
    contour.SetValue(0, 0)
    contour.ComputeNormalsOff()
    contour.ComputeScalarsOff()
    contour.Update()
    mesh = contour.GetOutput()
    if not mesh.GetNumberOfPoints():
        return mesh
    points = numpy_support.vtk_to_numpy(mesh.GetPoints().GetData())
    points[:] = near.grid.to_ras(points[:, ::-1] - 1)
    normals = vtkPolyDataNormals()
    normals.SetInputData(mesh)
    normals.SplittingOff()
    normals.SetFlipNormals(bool(np.linalg.det(near.grid.ijk_to_ras) < 0))
    normals.Update()
    return normals.GetOutput()


def joined_mesh(meshes: Sequence[Any]) -> Any:
    joined = vtkAppendPolyData()
    for mesh in meshes:
        joined.AddInputData(mesh)
    joined.Update()
    return joined.GetOutput()


def add_point_values(mesh: Any, name: str, values: np.ndarray) -> None:
    array = numpy_support.numpy_to_vtk(np.asarray(values, np.float32), deep=True)
    array.SetName(name)
    mesh.GetPointData().AddArray(array)


def publish_classed_model(
    outputs: Outputs, role: str, name: str, mesh: Any, classes: np.ndarray, colors: Sequence[str], labels: Sequence[str]
) -> Any:
    """A model whose points each take one of `colors`, with a legend of `labels`."""
    add_point_values(mesh, "Class", classes + 0.5)
    model = outputs.node(role, "vtkMRMLModelNode", name)
    model.SetAndObservePolyData(mesh)
    display = model.GetDisplayNode()
    display.SetAndObserveColorNodeID(color_table(outputs, role, colors, labels).GetID())
    display.SetActiveScalar("Class", 0)
    display.SetScalarRangeFlag(display.UseManualScalarRange)
    display.SetScalarRange(0, len(labels))
    display.SetScalarVisibility(True)
    return model
