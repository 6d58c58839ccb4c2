"""Setting up the application's views. Without a main window these do nothing."""

from typing import Any

import numpy as np
import slicer

from thermal_ablation.geometry import bounding_box
from thermal_ablation.scene.segments import Segment, mask_from_segment

_LAYOUTS = slicer.vtkMRMLLayoutNode


def _slice_widgets() -> list[Any]:
    manager = slicer.app.layoutManager()
    return [manager.sliceWidget(name) for name in manager.sliceViewNames()] if manager else []


def show_volumes(background: Any, overlay: Any = None, opacity: float = 0.6) -> None:
    """Slices are turned into the planes of the overlay, so that an oblique single slice shows whole."""
    for widget in _slice_widgets():
        composite = widget.mrmlSliceCompositeNode()
        composite.SetBackgroundVolumeID(background and background.GetID())
        composite.SetForegroundVolumeID(overlay and overlay.GetID())
        composite.SetLabelVolumeID(None)
        composite.SetForegroundOpacity(opacity)
        if overlay or background:
            widget.mrmlSliceNode().RotateToVolumePlane(overlay or background)
        widget.sliceLogic().FitSliceToAll()
    for index in range(overlay.GetNumberOfDisplayNodes() if overlay else 0):
        overlay.GetNthDisplayNode(index).Modified()  # A legend does not notice that its volume has come into view.


def jump_to(point_ras: Any, width_mm: float | None = None) -> None:
    """Centre the slices and the 3D views on a point, and zoom to `width_mm`."""
    point = [float(value) for value in point_ras]
    for widget in _slice_widgets():
        view = widget.mrmlSliceNode()
        view.SetSliceOrigin(0, 0, 0)
        view.JumpSliceByCentering(*point)
        if width_mm:
            wide, high, deep = view.GetFieldOfView()
            zoom = width_mm / min(wide, high)
            view.SetFieldOfView(wide * zoom, high * zoom, deep)
    manager = slicer.app.layoutManager()
    for index in range(manager.threeDViewCount if manager else 0):
        view = manager.threeDWidget(index).mrmlViewNode()
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetOrientationMarkerType(view.OrientationMarkerTypeAxes)
        camera = slicer.modules.cameras.logic().GetViewActiveCameraNode(view)
        away = np.subtract(camera.GetPosition(), camera.GetFocalPoint())
        camera.SetFocalPoint(point)
        camera.SetPosition((point + away * (1.6 * width_mm / np.linalg.norm(away) if width_mm else 1)).tolist())
        camera.ResetClippingRange()


def frame_segment(segment: Segment | None, times_its_width: float) -> None:
    mask = segment and mask_from_segment(segment)
    if mask and (box := bounding_box(mask.array)):
        around = mask.grid.crop(box)
        jump_to(around.center_ras, max(times_its_width * (around.spacing_mm * around.shape).max(), 50))


def show_slices_and_3d() -> None:
    if manager := slicer.app.layoutManager():
        manager.setLayout(_LAYOUTS.SlicerLayoutFourUpView)


def show_plot(chart: Any, *, alone: bool = False) -> None:
    """By default beside the slices and the 3D view."""
    if manager := slicer.app.layoutManager():
        manager.setLayout(_LAYOUTS.SlicerLayoutOneUpPlotView if alone else _LAYOUTS.SlicerLayoutConventionalPlotView)
        slicer.modules.plots.logic().ShowChartInLayout(chart)


def place_points(markups: Any, *, several: bool = False) -> None:
    """The user's next click in a view adds a point to `markups`."""
    slicer.modules.markups.logic().StartPlaceMode(several)
    slicer.modules.markups.logic().SetActiveList(markups)  # Second, since starting resets the kind of markup.


def edit_segment(segment: Any, source_volume: Any) -> None:
    """Open Segment Editor on a `scene.segments.Segment`."""
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segment.node)
    editor.setSourceVolumeNode(source_volume)
    editor.setCurrentSegmentID(segment.id)
