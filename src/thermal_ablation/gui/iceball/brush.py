"""Painting "ice" and "not ice" strokes, with Segment Editor's brush but without leaving the panel."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from thermal_ablation.scene.iceball import corrections, display
from thermal_ablation.scene.store import Store

_BRUSH_MM = 5


class Brush:
    def __init__(self, store: Store, guard: Callable[..., Any]) -> None:
        self._store = store
        self._editor: Any = None
        self._scan = None
        self.widget = qt.QWidget()
        layout = qt.QHBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        self.buttons = {"ice": qt.QPushButton("Paint ice"), "not_ice": qt.QPushButton("Paint not ice")}
        for kind, button in self.buttons.items():
            button.checkable = True
            button.connect("clicked(bool)", guard(lambda is_on, kind=kind: self._start(kind) if is_on else self.stop()))
            layout.addWidget(button)
        self.clear_button = qt.QPushButton("Clear strokes")
        self.clear_button.connect("clicked()", lambda: guard(self._clear)())
        layout.addWidget(self.clear_button)

    def refresh(self) -> None:
        shown = display.shown_scan(self._store)
        self.widget.enabled = shown != self._store.node("baseline")
        if self._scan is not None and (self._scan != shown or self._editor.activeEffect() is None):
            self.stop()

    def stop(self) -> None:
        self._scan = None
        for button in self.buttons.values():
            button.checked = False
        if self._editor is not None and self._editor.mrmlSegmentEditorNode() is not None:
            self._editor.setActiveEffect(None)
            self._editor.removeViewObservations()
            self._editor.setSegmentationNode(None)
            self._editor.setMRMLScene(None)
            self._editor.setMRMLSegmentEditorNode(None)

    def _start(self, kind: str) -> None:
        self.stop()
        scene, scan = self._store.scene, display.shown_scan(self._store)
        if self._editor is None:
            self._editor = slicer.qMRMLSegmentEditorWidget(self.widget)
            self._editor.hide()
            self._editor.setAutoShowSourceVolumeNode(False)
        self._editor.setMRMLScene(scene)
        segment = corrections.stroke_segment(self._store, scan, kind)
        settings = corrections.scan_outputs(self._store, scan).node("brush", "vtkMRMLSegmentEditorNode", "Ice brush")
        self._editor.setMRMLSegmentEditorNode(settings)
        self._editor.setSegmentationNode(segment.node)
        self._editor.setSourceVolumeNode(scan)
        self._editor.setCurrentSegmentID(segment.id)
        self._editor.setupViewObservations()
        self._editor.setActiveEffectByName("Paint")
        self._editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
        self._editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", _BRUSH_MM)
        self._scan, self.buttons[kind].checked = scan, True

    def _clear(self) -> None:
        self.stop()
        corrections.scan_outputs(self._store, display.shown_scan(self._store)).remove("strokes")
