"""The ice of an MR-guided cryoablation, what it does not yet cover, and what it is about to touch."""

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


class IceballSegmentation(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe_module(
            parent,
            "Iceball Segmentation",
            "Finds the cryoprobes and the ice in each MR scan without drawing, and shows what is not yet covered and "
            "how near the ice is to structures at risk. Start with <b>Load a simulated case</b>.",
            "Automatic Iceball Segmentation With Adapted Shape Priors for MRI-Guided Cryoablation",
        )


class IceballSegmentationWidget(ModuleWidget):
    def create(self) -> tuple[ModuleLogic, dict[str, Any]]:
        from thermal_ablation.gui.iceball.panel import IceballPanel
        from thermal_ablation.gui.live.tabs import iceball_tab

        logic = IceballSegmentationLogic()
        panel = IceballPanel(logic.store)
        self._brush = panel.brush
        return logic, {"Ice": panel, "Live": iceball_tab(logic.store)}

    def exit(self) -> None:
        self._brush.stop()


class IceballSegmentationLogic(ModuleLogic):
    """Each method does what the panel does, and waits for it."""

    def loadDemo(self, seed: int = 0) -> None:
        from thermal_ablation.scene.iceball.loading import demo_job

        demo_job(self.store, seed).run()

    def findProbes(self, baseline: Any, count: int) -> list[Any]:
        """Line markups, tip first."""
        from thermal_ablation.scene.iceball import loading, probes

        loading.choose(self.store, {"baseline": baseline, "probe_count": count})
        probes.find_job(self.store, count).run()
        return probes.placed_lines(self.store)

    def segmentIce(self, scans: Sequence[Any] | None = None, minutes: Any = None, **choices: Any) -> Any:
        """The `Procedure` for these volumes, or sequences of them; by default the panel's.

        `choices` are inputs (baseline, probes, tumors, structures) or settings, by name.
        """
        from thermal_ablation.gui.dependencies import ensure_packages
        from thermal_ablation.scene.iceball import inputs, loading
        from thermal_ablation.scene.iceball.session import Session

        ensure_packages("PyMaxflow")
        loading.choose(self.store, choices)
        if scans is not None:
            inputs.choose_scans(self.store, scans, minutes)
        return Session(self.store).main_job().run()

    def report(self) -> Any:
        from thermal_ablation.progress import no_progress
        from thermal_ablation.scene.iceball.session import Session

        return Session(self.store).report_maker()(no_progress)


class IceballSegmentationTest(ModuleTest):
    def test_demo_paint_and_reopen(self) -> None:
        from thermal_ablation.gui import views

        panel = self.open_module().panel
        panel.refresh()
        self.assertFalse(panel.ui.mainButton.enabled)
        self.click(panel, panel.ui.demoButton)
        self.click(panel, panel.ui.mainButton)
        self.assertEqual(len(panel.store.nodes("probes")), 3)
        self.assertIn("Tumour is covered", panel.store.answer.headline)

        self.click(panel, panel.probe_row.add_button)
        selection = slicer.app.applicationLogic().GetSelectionNode()
        self.assertEqual(selection.GetActivePlaceNodeClassName(), "vtkMRMLMarkupsLineNode")
        slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
        slicer.mrmlScene.RemoveNode(panel.store.nodes("probes")[-1])

        panel.slider.value = 1
        self.wait_until(lambda: "not covered" in panel.shown_label.text)
        panel.slider.value = 5
        self.wait_until(lambda: "is covered" in panel.shown_label.text)

        if manager := slicer.app.layoutManager():
            views.jump_to(panel.worst_point_ras(), 100)
            self.click(panel, panel.brush.buttons["not_ice"])
            slicer.util.forceRenderAllViews()
            red = manager.sliceWidget("Red")
            middle = (red.sliceView().width // 2, red.sliceView().height // 2)
            slicer.util.clickAndDrag(red, start=(middle[0] - 30, middle[1]), end=(middle[0] + 30, middle[1]))
            self.wait_until(lambda: "not covered" in panel.shown_label.text, 30)
            self.click(panel, panel.brush.clear_button)
            self.wait_until(lambda: "is covered" in panel.shown_label.text, 30)
        self.wait_until(lambda: panel.store.is_answer_current(panel.inputs_fingerprint()), 30)
        headline = panel.store.answer.headline

        with tempfile.TemporaryDirectory() as folder:
            self.save_and_reopen(panel, folder)
            panel.export_report(Path(folder) / "report.html")
            self.wait_until(lambda: not panel.runner.is_busy)
            self.assertIn(headline, (Path(folder) / "report.html").read_text("utf-8"))

    def test_live(self) -> None:
        from thermal_ablation.gui.live.self_test import check_live

        check_live(self, item_count=5)
