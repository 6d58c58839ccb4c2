"""A live session's newest results as nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thermal_ablation.scene import display
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.workflows.live.follower import View


def outline_meshes(views: Sequence[View]) -> list[list[Any]]:
    """Touches no node, so it can run off the main thread."""
    return [[display.surface_mesh(outline.volume, outline.level) for outline in view.outlines] for view in views]


def publish_views(outputs: Outputs, views: Sequence[View], meshes: list[list[Any]]) -> None:
    for plane, (view, surfaces) in enumerate(zip(views, meshes, strict=True)):
        if view.background is not None:
            is_first = outputs.find(f"background {plane}") is None
            background = outputs.volume(f"background {plane}", view.background)
            if is_first and view.overlay:
                display.dim_background(background, view.background)
        if overlay := view.overlay:
            is_new = outputs.find(f"overlay {plane}") is None
            node = outputs.volume(f"overlay {plane}", overlay.volume)
            if is_new or node.GetDisplayNode().GetLowerThreshold() != overlay.low:
                display.show_as_overlay(outputs, node, overlay.label, overlay.low, overlay.high)
        if not surfaces:
            continue
        classes = np.repeat(range(len(surfaces)), [surface.GetNumberOfPoints() for surface in surfaces])
        colors, labels = zip(*((outline.color, outline.label) for outline in view.outlines), strict=True)
        is_new = outputs.find(f"outlines {plane}") is None
        model = display.publish_classed_model(
            outputs, f"outlines {plane}", "Live outlines", display.joined_mesh(surfaces), classes, colors, labels
        )
        if is_new:
            shown = model.GetDisplayNode()
            shown.SetOpacity(0.35)
            shown.SetVisibility2D(True)
            shown.SetSliceIntersectionThickness(2)
            if plane == 0:
                display.add_legend(model, "Live", by_name=True, position=display.LEGEND_LEFT).SetVisibility2D(False)


def publish_segments(outputs: Outputs, views: Sequence[View]) -> None:
    """At the end, the outlines become segments, for the other modules to use."""
    for plane, view in enumerate(views):
        for index, outline in enumerate(view.outlines):
            mask = outline.volume.with_array(outline.volume.array, outline.label)
            segment = outputs.segment(f"segments {plane}", "Live result", f"outline {index}", mask, outline.color)
            display.style_segment(segment, opacity_3d=0)
