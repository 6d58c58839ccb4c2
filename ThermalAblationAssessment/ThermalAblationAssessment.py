"""Scans of several visits aligned, the non-perfused volume found or predicted, and the margin."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout the engine is in ../src; once installed, it is beside this file.
_ENGINE = Path(__file__).resolve().parents[1] / "src"
if (_ENGINE / "thermal_ablation").is_dir() and str(_ENGINE) not in sys.path:
    sys.path.insert(0, str(_ENGINE))

from thermal_ablation.gui.module import ModuleLogic, ModuleTest, ModuleWidget, describe_module  # noqa: E402


class ThermalAblationAssessment(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe_module(
            parent,
            "Thermal Ablation Assessment",
            "Aligns scans from before and after an ablation, segments or predicts the non-perfused volume, and sets "
            "the tumour's margin beside the alignment's own error. Start with <b>Load a simulated case</b>.",
            "Deep Learning Driven Evaluation of MR-guided Focused Ultrasound Ablation",
        )


class ThermalAblationAssessmentWidget(ModuleWidget):
    def create(self) -> tuple[ModuleLogic, dict[str, Any]]:
        from thermal_ablation.gui.npv.panels import npv_panels
        from thermal_ablation.gui.registration.panel import VisitsPanel

        logic = ThermalAblationAssessmentLogic()
        return logic, {"Margin across visits": VisitsPanel(logic.store), **npv_panels()}


class ThermalAblationAssessmentLogic(ModuleLogic):
    """Each method does what the panel does, and waits for it.

    `choices` are inputs (fixed, moving, contrast, tumor, zone, structures, fixed_landmarks, moving_landmarks,
    fixed_mask, moving_mask) or settings, by name.
    """

    @property
    def npv(self) -> Any:
        """Prediction of the non-perfused volume."""
        from thermal_ablation.gui.npv.logic import NpvLogic

        return NpvLogic()

    def loadDemo(self, seed: int = 0) -> None:
        from thermal_ablation.scene.registration.loading import demo_job

        demo_job(self.store, seed).run()

    def assignToVisit(self, node: Any, scan: Any) -> None:
        """From now on `node` moves with `scan`."""
        from thermal_ablation.scene.registration.visits import assign

        assign(node, scan)

    def register(self, fixed: Any, moving: Any, **choices: Any) -> Any:
        """The `Registration`. Unless it failed, `moving` and the rest of its visit are then under its transform."""
        from thermal_ablation.scene.registration import align, loading

        loading.choose(self.store, fixed=fixed, moving=moving, **choices)
        return align.align_job(self.store, moving).run()

    def segmentNonperfused(self, point_ras: Any, **choices: Any) -> Any:
        """The `Segment` around a point of the contrast scan, as the views show it. It becomes the treated zone."""
        from thermal_ablation.scene.registration import loading, nonperfused

        loading.choose(self.store, **choices)
        nonperfused.empty_seed(self.store).AddControlPointWorld([float(value) for value in point_ras])
        nonperfused.segment_job(self.store).run()
        return self.store.segment("zone")

    def assess(self, **choices: Any) -> Any:
        """The `Comparison` of tumour and zone, after whatever segmentation and registration is still to do."""
        from thermal_ablation.scene.registration import loading, measure

        loading.choose(self.store, **choices)
        return measure.assess_job(self.store).run()

    def report(self) -> Any:
        from thermal_ablation.scene.registration.measure import report_of

        return report_of(self.store)


class ThermalAblationAssessmentTest(ModuleTest):
    def test_a_second_case_hides_the_first(self) -> None:
        widget = self.open_module()
        widget.tabs.currentIndex = 0
        for button in [widget.panel.ui.demoButton, widget.panel.ui.mainButton] * 2:
            self.click(widget.panel, button)
        for name in ("Simulated anatomy", "Non-perfused volume", "Tumour margin"):
            first, second = slicer.util.getNode(name), slicer.util.getNode(f"{name}_1")
            self.assertEqual((first.GetDisplayVisibility(), second.GetDisplayVisibility()), (0, 1))

    def test_demo_edit_and_reopen(self) -> None:
        from thermal_ablation.registration.simulate import true_margin_mm
        from thermal_ablation.workflows.assessment import MarginSettings

        widget = self.open_module()
        widget.tabs.currentIndex, panel = 0, widget.panel
        panel.refresh()
        self.assertFalse(panel.ui.mainButton.enabled)
        self.click(panel, panel.ui.demoButton)
        self.wait_until(lambda: panel.store.segment("zone") and not panel.runner.is_busy)
        self.click(panel, panel.ui.mainButton)
        self.assertAlmostEqual(panel.store.answer.numbers[0].value, true_margin_mm(), delta=0.7)
        self.assertIsNotNone(panel.store.segment("tumor").node.GetParentTransformNode())

        panel.store.set_settings(MarginSettings(required_margin_mm=10))
        self.wait_until(lambda: "too thin" in panel.store.answer.headline)
        headline = panel.store.answer.headline

        with tempfile.TemporaryDirectory() as folder:
            self.save_and_reopen(panel, folder)
            widget.logic.exportReport(f"{folder}/report.html")
            self.assertIn(headline, (Path(folder) / "report.html").read_text("utf-8"))

    def test_npv(self) -> None:
        from thermal_ablation.gui.npv.self_test import check_npv

        check_npv(self)
