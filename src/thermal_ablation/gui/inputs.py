"""Selectors that keep a role of the store. They never pick anything by themselves."""

from collections.abc import Callable, Sequence
from typing import Any

import qt
import slicer

from thermal_ablation.scene.segments import Segment, all_segments
from thermal_ablation.scene.store import Store

VOLUMES = ("vtkMRMLScalarVolumeNode",)
SEQUENCES = ("vtkMRMLSequenceNode",)


def narrow(combo: Any) -> Any:
    """So that a long name does not widen the panel."""
    combo.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
    combo.minimumContentsLength = 8
    return combo


class NodeInput:
    def __init__(
        self,
        store: Store,
        role: str,
        classes: Sequence[str],
        *,
        can_create: bool = False,
        choose: Callable[[Any], None] | None = None,
    ) -> None:
        """`choose` replaces the plain storing of what the user picks."""
        self._store, self._role = store, role
        self._choose = choose or (lambda node: store.set_node(role, node))
        self.widget = slicer.qMRMLNodeComboBox()
        self.widget.nodeTypes = list(classes)
        self.widget.noneEnabled = True
        self.widget.addEnabled = can_create
        self.widget.removeEnabled = False
        self.widget.showChildNodeTypes = False
        self.widget.setMRMLScene(store.scene)
        # Not currentNodeChanged: that also fires when the box moves on from a deleted node to another.
        self.widget.connect("nodeActivated(vtkMRMLNode*)", self._choose)
        self.widget.connect("nodeAddedByUser(vtkMRMLNode*)", self._choose)

    def refresh(self) -> None:
        if self.widget.currentNode() != self._store.node(self._role):
            self.widget.setCurrentNode(self._store.node(self._role))


class SegmentInput:
    def __init__(self, store: Store, role: str) -> None:
        self._store, self._role = store, role
        self._offered: list[Segment | None] = []
        self._labels: list[str] = []
        self.widget = narrow(qt.QComboBox())
        self.widget.connect("activated(int)", lambda index: store.set_segment(role, self._offered[index]))

    def refresh(self) -> None:
        segments = all_segments(self._store.scene)
        self._offered, labels = [None, *segments], ["None", *map(_label, segments)]
        if labels != self._labels:
            self._labels = labels
            self.widget.clear()
            self.widget.addItems(labels)
        if not self.widget.view().visible:
            self.widget.currentIndex = self._offered.index(self._store.segment(self._role))


class SegmentsInput:
    """Any number of segments, ticked in a menu."""

    def __init__(self, store: Store, role: str) -> None:
        self._store, self._role = store, role
        self.widget = qt.QPushButton()
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self._menu = qt.QMenu(self.widget)
        self._menu.connect("aboutToShow()", self._fill)
        self.widget.setMenu(self._menu)

    def _fill(self) -> None:
        self._menu.clear()
        for segment in all_segments(self._store.scene):
            action = self._menu.addAction(_label(segment).replace("&", "&&"))
            action.checkable, action.checked = True, segment in self._store.segments(self._role)
            action.connect("toggled(bool)", lambda is_on, segment=segment: self._tick(segment, is_on))

    def _tick(self, segment: Segment, is_on: bool) -> None:
        others = [each for each in self._store.segments(self._role) if each != segment]
        self._store.set_segments(self._role, [*others, segment] if is_on else others)

    def refresh(self) -> None:
        names = ", ".join(segment.name for segment in self._store.segments(self._role))
        self.widget.text = names.replace("&", "&&") or "None"


class FolderInput:
    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key
        self.widget = qt.QLineEdit()
        self.widget.connect("textEdited(QString)", lambda text: store.set_value(key, text))
        icon = self.widget.style().standardIcon(qt.QStyle.SP_DirOpenIcon)
        self.widget.addAction(icon, qt.QLineEdit.TrailingPosition).connect("triggered()", self._browse)

    def _browse(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, "Choose a folder", self.widget.text):
            self._store.set_value(self._key, folder)

    def refresh(self) -> None:
        if self.widget.text != self._store.value(self._key, ""):
            self.widget.text = self._store.value(self._key, "")


def _label(segment: Segment) -> str:
    return f"{segment.name} ({segment.node.GetName()})"
