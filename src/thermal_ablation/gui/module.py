"""Bases of the four modules' classes. Slicer imports this at start-up, so it imports nothing of the engine."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

if TYPE_CHECKING:
    from thermal_ablation.gui.panel import Panel
    from thermal_ablation.report import Report
    from thermal_ablation.scene.store import Store


def describe_module(parent: Any, title: str, help_text: str, paper: str) -> None:
    parent.title = title
    parent.categories = ["Thermal Ablation"]
    parent.dependencies = ["Colors", "Markups", "Plots", "Segmentations", "Sequences", "Tables"]
    parent.contributors = ["The ThermalAblation contributors"]
    parent.helpText = f"{help_text}<p>Research software, not a medical device.</p>"
    parent.acknowledgementText = f"Implements the method of “{paper}”."


class ModuleLogic(ScriptedLoadableModuleLogic):
    """It keeps no state: all of that is in the scene."""

    @property
    def store(self) -> "Store":
        from thermal_ablation.scene.store import Store

        return Store(slicer.mrmlScene, self.moduleName)

    def report(self) -> "Report":
        raise NotImplementedError

    def exportReport(self, path: str) -> None:
        from thermal_ablation.gui.dependencies import REPORTS, ensure_packages
        from thermal_ablation.workflows.publish import write_page

        ensure_packages(*REPORTS)
        write_page(Path(path), self.report())


class ModuleWidget(ScriptedLoadableModuleWidget):
    """Shows one panel, or several as tabs."""

    def create(self) -> tuple[ModuleLogic, dict[str, "Panel"]]:
        """The logic, and the panels by their tabs' titles. Import the panels in here."""
        raise NotImplementedError

    def setup(self) -> None:
        super().setup()
        self.logic, self.panels = self.create()
        self.panel = next(iter(self.panels.values()))
        self.tabs = qt.QTabWidget()
        self.tabs.tabBarAutoHide = True
        self.tabs.documentMode = True
        for title, panel in self.panels.items():
            self.tabs.addTab(panel.widget, title)
        self.layout.addWidget(self.tabs)

    def cleanup(self) -> None:
        for panel in self.panels.values():
            panel.runner.cancel()
        for panel in self.panels.values():
            panel.cleanup()


class ModuleTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def open_module(self) -> Any:
        name = type(self).__name__.removesuffix("Test")
        slicer.util.selectModule(name)
        return slicer.util.getModuleWidget(name)

    def wait_until(self, condition: Callable[[], object], timeout_s: float = 180) -> None:
        deadline = time.monotonic() + timeout_s
        while not condition():
            self.assertLess(time.monotonic(), deadline, "Timed out")
            slicer.app.processEvents()
            time.sleep(0.005)

    def click(self, panel: "Panel", button: Any) -> None:
        """Press a button as a user would, wait for its work, and fail on any error that the panel shows."""
        panel.refresh()
        self.assertTrue(button.enabled, panel.ui.hintLabel.text)
        button.click()
        self.wait_until(lambda: not panel.runner.is_busy)
        self.assertEqual(panel.error, "")

    def save_and_reopen(self, panel: "Panel", folder: str) -> None:
        """The answer must go when the scene closes, and come back current."""
        self.assertTrue(slicer.util.saveScene(f"{folder}/case.mrb"))
        slicer.mrmlScene.Clear()
        self.assertIsNone(panel.store.answer)
        slicer.util.loadScene(f"{folder}/case.mrb")
        self.assertTrue(panel.store.is_answer_current(panel.inputs_fingerprint()))
