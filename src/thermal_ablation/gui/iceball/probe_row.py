"""The buttons for finding, adding and choosing probes."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from thermal_ablation.scene.iceball import probes
from thermal_ablation.scene.store import Store


class ProbeRow:
    def __init__(self, store: Store, find: Callable[[], None], add: Callable[[], None]) -> None:
        self._store = store
        self.widget = qt.QWidget()
        layout = qt.QHBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        self.find_button, self.add_button, self._chosen = (
            qt.QPushButton("Find"),
            qt.QPushButton("Add"),
            qt.QPushButton(),
        )
        self.find_button.toolTip = "Look for the probes in the baseline scan. Drag a tip or an entry to correct it."
        self.add_button.toolTip = "Click the tip, then the entry, on the baseline scan."
        self.find_button.connect("clicked()", find)
        self.add_button.connect("clicked()", add)
        self._menu = qt.QMenu(self._chosen)
        self._menu.connect("aboutToShow()", self._fill)
        self._chosen.setMenu(self._menu)
        for button in (self.find_button, self.add_button, self._chosen):
            layout.addWidget(button)

    def refresh(self) -> None:
        self._chosen.text = f"{len(probes.placed_lines(self._store))} marked"
        self.find_button.enabled = self.add_button.enabled = self._store.node("baseline") is not None
        probes.label_lines(self._store)

    def _fill(self) -> None:
        self._menu.clear()
        for line in slicer.util.getNodesByClass(probes.LINE_CLASS):
            action = self._menu.addAction(line.GetName().replace("&", "&&"))
            action.checkable, action.checked = True, line in self._store.nodes("probes")
            action.connect("toggled(bool)", lambda is_on, line=line: self._tick(line, is_on))

    def _tick(self, line: Any, is_on: bool) -> None:
        others = [each for each in self._store.nodes("probes") if each != line]
        self._store.set_nodes("probes", [*others, line] if is_on else others)
        line.SetDisplayVisibility(is_on)
