"""MR thermometry, thermal dose, and dose models fitted to a site's own cases."""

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


class DoseModelFit(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe_module(
            parent,
            "Dose Model Fit",
            "Turns MR phase images into temperature, thermal dose, the predicted lesion and the tumour's margin, "
            "afterwards or live, and fits dose models to your own cases. Start with <b>Load a simulated case</b>.",
            "A methodology for thermal dose model parameter development using perioperative MRI",
        )


class DoseModelFitWidget(ModuleWidget):
    def create(self) -> tuple[ModuleLogic, dict[str, Any]]:
        from thermal_ablation.gui.dose.fit_panel import FitPanel
        from thermal_ablation.gui.dose.panel import DosePanel
        from thermal_ablation.gui.live.tabs import thermometry_tab

        logic = DoseModelFitLogic()

        def use_model(model: Any) -> None:
            logic.useModel(model)
            self.tabs.currentIndex = 0

        return logic, {
            "Dose": DosePanel(logic.store),
            "Live": thermometry_tab(logic.store),
            "Fit models": FitPanel(logic.fitStore, use_model),
        }


class DoseModelFitLogic(ModuleLogic):
    """Each method does what the panel does, and waits for it."""

    def loadDemo(self, seed: int = 0) -> None:
        from thermal_ablation.scene.dose.loading import demo_job

        demo_job(self.store, seed).run()

    def openImages(self, path: str, magnitude: str | None = None) -> Any:
        """Load a DICOM folder or a 4D file, and return the sequence of its first plane."""
        from thermal_ablation.gui.dependencies import IMAGE_FILES, ensure_packages
        from thermal_ablation.scene.dose.loading import open_job

        ensure_packages(*IMAGE_FILES)
        open_job(self.store, Path(path), Path(magnitude) if magnitude else None).run()
        return self.store.node("source")

    def computeDose(self, images: Any = None, kind: str = "temperature", **choices: Any) -> Any:
        """The `DoseResult` for `images`, which hold "phase", "temperature" or "dose"; by default the panel's.

        `choices` are inputs (magnitude, tumor, structures, region, reference, fat, points) or settings, by name.
        """
        from thermal_ablation.scene.dose.compute import dose_job
        from thermal_ablation.scene.dose.loading import choose

        choose(self.store, images, kind, choices)
        return dose_job(self.store).run()

    @property
    def fitStore(self) -> Any:
        from thermal_ablation.scene.dose.fitting import FIT_STORE
        from thermal_ablation.scene.store import Store

        return Store(slicer.mrmlScene, FIT_STORE)

    def addCase(self, subject: str, temperature: Any, **segments: Any) -> None:
        """Add one plane to the cohort, with its segments: core and ring, and optionally tumor and excluded."""
        from thermal_ablation.scene.dose.fitting import add_case

        add_case(self.fitStore, subject, temperature, **segments)

    def fitModels(self) -> Any:
        """The cohort's `FitResult`."""
        from thermal_ablation.scene.dose.fitting import fit_job

        return fit_job(self.fitStore).run()

    def useModel(self, model: Any) -> None:
        """Choose a fitted `DoseModel` for `computeDose`. The scene keeps it."""
        from thermal_ablation.scene.dose.inputs import use_model

        use_model(self.store, model)

    def report(self) -> Any:
        from thermal_ablation.scene.dose.measure import report_of

        return report_of(self.store)


class DoseModelFitTest(ModuleTest):
    def test_demo_edit_and_reopen(self) -> None:
        from thermal_ablation.workflows.assessment import MarginSettings

        panel = self.open_module().panel
        panel.refresh()
        self.assertFalse(panel.ui.mainButton.enabled)
        self.click(panel, panel.ui.demoButton)
        self.click(panel, panel.ui.mainButton)
        self.assertIn("too thin", panel.store.answer.headline)

        panel.store.set_settings(MarginSettings(required_margin_mm=1))
        self.wait_until(lambda: "is covered" in panel.ui.answerLabel.text)
        headline = panel.store.answer.headline

        with tempfile.TemporaryDirectory() as folder:
            self.save_and_reopen(panel, folder)
            panel.export_report(Path(folder) / "report.html")
            self.wait_until(lambda: not panel.runner.is_busy)
            self.assertIn(headline, (Path(folder) / "report.html").read_text("utf-8"))

    def test_fitted_model_predicts_another_case(self) -> None:
        widget = self.open_module()
        fit, dose = widget.panels["Fit models"], widget.panels["Dose"]
        self.click(fit, fit.ui.demoButton)
        self.click(fit, fit.ui.mainButton)
        self.assertAlmostEqual(fit.store.value("models")[0]["activation_energy_kj_mol"], 162, delta=40)
        self.click(dose, dose.ui.demoButton)
        self.click(fit, fit.use_button)
        result = widget.logic.computeDose()
        self.assertEqual(result.lesion.model.label, "Inner, fitted")
        self.assertLess(result.zone_volume_ml, result.model_table.rows[1][2])

    def test_the_views_follow_the_tab(self) -> None:
        widget = self.open_module()
        dose, live = widget.panels["Dose"], widget.panels["Live"]
        widget.tabs.currentIndex = 0
        self.click(dose, dose.ui.demoButton)
        self.click(dose, dose.ui.mainButton)
        lesion = slicer.util.getNode("Predicted lesion")
        widget.tabs.currentIndex = 1
        self.click(live, live.ui.demoButton)
        self.wait_until(lambda: slicer.util.getFirstNodeByName("Live outlines"))
        self.assertFalse(lesion.GetDisplayVisibility())
        widget.tabs.currentIndex = 0
        self.wait_until(lesion.GetDisplayVisibility)
        self.assertFalse(slicer.util.getNode("Live outlines").GetDisplayVisibility())
        slicer.mrmlScene.Clear()

    def test_live(self) -> None:
        from thermal_ablation.gui.live.self_test import check_live

        check_live(self, item_count=45)

    def test_live_from_a_volume_that_is_updated(self) -> None:
        from thermal_ablation.scene.volumes import write_volume_node
        from thermal_ablation.thermometry.settings import ThermometrySettings
        from thermal_ablation.thermometry.simulate import simulate_laser

        widget, case = self.open_module(), simulate_laser(shape=(3, 64, 64), frame_count=6)
        panel, source = widget.panels["Live"], slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
        widget.logic.store.set_settings(ThermometrySettings(te_ms=12, field_t=3))
        panel.store.set_node("phase", source)
        with tempfile.TemporaryDirectory() as folder:
            panel.store.set_value("results", folder)
            self.click(panel, panel.ui.mainButton)
            for index in range(6):
                write_volume_node(source, case.phase.frame(index))
                self.wait_until(lambda: len(list(Path(folder).glob("*/frames/*.nrrd"))) > index)  # noqa: B023
            self.wait_until(lambda: panel.live.session.item_count == 6 and panel.live.session.views)
            procedure = panel.live.session.journal.folder
            slicer.mrmlScene.Clear()
            panel.resume(procedure)
            self.wait_until(lambda: panel.live and panel.live.session.item_count == 6)
            slicer.mrmlScene.Clear()
