"""Temperature status from microwave measurements during hyperthermia."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout the engine is in ../src; once installed, it is beside this file.
_ENGINE = Path(__file__).resolve().parents[1] / "src"
if (_ENGINE / "thermal_ablation").is_dir() and str(_ENGINE) not in sys.path:
    sys.path.insert(0, str(_ENGINE))

from thermal_ablation.gui.module import ModuleLogic, ModuleTest, ModuleWidget, describe_module  # noqa: E402


class MWIMonitor(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe_module(
            parent,
            "MWI Monitor",
            "Reads a network analyser's sweeps, and says whether each region is unheated, therapeutic or hot, or that "
            "the measurement is unreliable. Tested only in simulation. Start with <b>Load a simulated case</b>.",
            "Hyperthermia Treatment Monitoring via Deep Learning Enhanced Microwave Imaging: A Numerical Assessment",
        )


class MWIMonitorWidget(ModuleWidget):
    def create(self) -> tuple[ModuleLogic, dict[str, Any]]:
        from thermal_ablation.gui.live.tabs import microwave_tab
        from thermal_ablation.gui.microwave.panel import MicrowavePanel

        logic = MWIMonitorLogic()
        return logic, {"Monitor": MicrowavePanel(logic.store), "Live": microwave_tab(logic.store)}


class MWIMonitorLogic(ModuleLogic):
    """Each method does what the panel does, and waits for it."""

    def loadDemo(self, seed: int = 0) -> None:
        from thermal_ablation.scene.microwave.demo import demo_job

        demo_job(self.store, seed).run()

    def setUpArray(self, segmentation: Any, antennas: Any, **settings: Any) -> None:
        """`settings` are fields of `SetupSettings` or `MonitorSettings`, by name."""
        from thermal_ablation.microwave.settings import MonitorSettings, SetupSettings

        self.store.change_settings(settings, SetupSettings, MonitorSettings)
        self.store.set_node("segmentation", segmentation)
        self.store.set_node("antennas", antennas)

    def setSegment(self, name: str, tissue: str | None = None, limits_c: Sequence[float] | None = None) -> None:
        """Two limits (rises, in °C) make the segment a target, one a structure to protect, and () neither."""
        from thermal_ablation.scene.microwave.inputs import describe_segment

        describe_segment(self.store, name, tissue, limits_c)

    def openSweeps(self, *paths: str, baselines: Sequence[str] = ()) -> Any:
        """Load Touchstone files or folders as a new case, and return its node."""
        from thermal_ablation.gui.dependencies import ensure_packages
        from thermal_ablation.scene.microwave.sweeps import open_job

        ensure_packages("scikit-rf")
        open_job(self.store, [*map(Path, paths)], [*map(Path, baselines)]).run()
        return self.store.node("sweeps")

    def readSweeps(self) -> Any:
        """The `SweepMonitor`, with a step for each sweep."""
        from thermal_ablation.scene.microwave.results import monitor_job

        return monitor_job(self.store).run()

    def report(self) -> Any:
        from thermal_ablation.workflows.microwave.monitor_report import monitor_report

        return monitor_report(self.readSweeps())


class MWIMonitorTest(ModuleTest):
    def test_demo_replay_new_limit_and_reopen(self) -> None:
        from thermal_ablation.scene.microwave.inputs import outputs_of

        panel = self.open_module().panel
        panel.refresh()
        self.assertFalse(panel.ui.mainButton.enabled)
        self.click(panel, panel.ui.demoButton)
        self.click(panel, panel.ui.mainButton)
        self.assertEqual(panel.store.answer.headline, "Tumor: therapeutic. Cord: hot.")
        self.wait_until(lambda: "HOT" in panel.tiles.text, 5)

        outputs_of(panel.store).find("browser").SetSelectedItemNumber(16)
        self.wait_until(lambda: "REPLAY" in panel.tiles.text and "UNRELIABLE" in panel.tiles.text, 5)

        limits = panel.segment_table.widget.cellWidget(12, 3)
        limits.text = "6.5, 9"
        limits.editingFinished()
        self.wait_until(lambda: "Tumor: unheated" in panel.store.answer.headline)

        with tempfile.TemporaryDirectory() as folder:
            self.save_and_reopen(panel, folder)
            self.wait_until(lambda: "UNHEATED" in panel.tiles.text, 5)
            panel.export_report(Path(folder) / "report.html")
            self.wait_until(lambda: not panel.runner.is_busy)
            self.assertIn("Tumor: unheated. Cord: hot.", (Path(folder) / "report.html").read_text("utf-8"))
        slicer.mrmlScene.Clear()
        self.assertEqual(panel.tiles.text, "")

    def test_live(self) -> None:
        from thermal_ablation.gui.live.self_test import check_live

        check_live(self, item_count=30)
