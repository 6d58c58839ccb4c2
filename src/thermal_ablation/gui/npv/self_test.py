"""The two tabs' part of the module's Test class."""

import tempfile
from pathlib import Path
from typing import Any

from thermal_ablation.gui.module import ModuleTest
from thermal_ablation.npv import TrainingSettings
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.npv.cluster import ClusterSettings


def check_npv(test: ModuleTest) -> None:
    widget = test.open_module()
    panel, trainer = widget.panels["Predict NPV"], widget.panels["Train"]
    widget.tabs.setCurrentWidget(panel.widget)
    panel.refresh()
    test.assertFalse(panel.ui.mainButton.enabled)
    test.click(panel, panel.ui.demoButton)
    test.click(panel, panel.ui.mainButton)
    test.assertIn("simulations", panel.store.answer.headline)
    test.assertGreater(_number(panel, "Tumour covered"), 99)

    panel.store.set_settings(MarginSettings(required_margin_mm=20))
    test.wait_until(lambda: "Surface with 20 mm" in panel.ui.answerLabel.text)
    with tempfile.TemporaryDirectory() as folder:
        test.save_and_reopen(panel, folder)
        panel.export_report(Path(folder) / "report.html")
        test.wait_until(lambda: not panel.runner.is_busy)
        test.assertIn("Folds disagree", (Path(folder) / "report.html").read_text("utf-8"))

        widget.tabs.setCurrentWidget(trainer.widget)
        test.click(trainer, trainer.ui.demoButton)
        trainer.store.set_value("folder", folder)
        trainer.store.change_settings({"steps_per_epoch": 1, "workers": 1}, TrainingSettings, ClusterSettings)
        test.click(trainer, trainer.ui.mainButton)
        test.assertGreater(_number(trainer, "CEM43 ≥ 240, Dice"), 0.5)
        test.assertTrue(Path(panel.store.value("model")["path"]).parent.samefile(folder))
        test.assertFalse(panel.store.is_answer_current(panel.inputs_fingerprint()))


def _number(panel: Any, label: str) -> float:
    return next(number.value for number in panel.store.answer.numbers if number.label == label)
