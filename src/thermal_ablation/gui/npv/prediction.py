"""From images of the day of treatment to the predicted NPV and its margin."""

from pathlib import Path
from typing import Any

import qt

from thermal_ablation.gui import views
from thermal_ablation.gui.child_process import run_command
from thermal_ablation.gui.dependencies import ensure_packages
from thermal_ablation.gui.inputs import VOLUMES
from thermal_ablation.gui.npv.controls import PathControl, demo_folder, ensure_commands, ensure_networks
from thermal_ablation.gui.panel import Panel
from thermal_ablation.npv import INPUTS
from thermal_ablation.report import Report
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.margin_display import worst_point_ras
from thermal_ablation.scene.npv import demo, inputs, predict
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.npv.predict import PredictionSettings

_KEY = "Blue outline: predicted NPV. Orange: CEM43 ≥ 240. Pink: folds disagree. Grey: an input's data ends."


def demo_job(store: Store) -> Job:
    ensure_commands()
    return demo.case_job(store, demo_folder(), run_command)


class PredictionPanel(Panel):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "Predict the NPV")
        self.model = PathControl(
            lambda: store.value("model", {}).get("path", ""),
            self.guarded(self._choose_model),
            lambda: qt.QFileDialog.getOpenFileName(self.widget, "A trained model", "", "Model (*.safetensors)"),
        )
        model_row = qt.QFormLayout()
        self.add_control("Model", self.model, "The model.safetensors that training wrote.", model_row)
        self._about, self._key = qt.QLabel(), qt.QLabel(_KEY)
        self._about.textFormat, self._about.wordWrap, self._key.wordWrap = qt.Qt.PlainText, True, True
        # Above the inputs' form, which squeezes a label of several lines.
        layout = self.widget.layout()
        layout.insertLayout(layout.indexOf(self.ui.inputsBox), model_row)
        layout.insertWidget(layout.indexOf(self.ui.inputsBox), self._about)
        self._images = {name: self.add_node_input(name, label, VOLUMES) for name, label in INPUTS.items()}
        self.add_segment_input("region", "Region", "The tissue to predict in. Give one if the model was trained so.")
        self.add_segment_input("tumor", "Tumour")
        self.add_segment_input("structures", "Structures at risk", several=True)
        self.add_settings(MarginSettings)
        self.add_settings(PredictionSettings)
        self.ui.detailsBox.layout().addWidget(self._key)

    def missing(self) -> str:
        return inputs.missing(self.store)

    def demo_job(self) -> Job:
        return demo_job(self.store)

    def main_job(self) -> Job:
        ensure_networks()
        return predict.prediction_job(self.store)

    def update_job(self) -> Job | None:
        return predict.measure_job(self.store) if predict.is_prediction_current(self.store) else None

    def inputs_fingerprint(self) -> str:
        return inputs.answer_fingerprint(self.store)

    def report(self) -> Report:
        return predict.report_of(self.store)

    def worst_point_ras(self) -> Any:
        return worst_point_ras(inputs.outputs_of(self.store))

    def show_inputs(self) -> None:
        views.show_volumes(inputs.reference_node(self.store))

    def show_result(self) -> None:
        outputs = inputs.outputs_of(self.store)
        outputs.show_only_this_case()
        views.show_slices_and_3d()
        views.show_volumes(outputs.case, outputs.find("probability"), opacity=0.35)
        views.frame_segment(outputs.find_segment("npv", "npv"), 2.5)

    def refresh_details(self) -> None:
        stored = self.store.value("model")
        self._about.text = stored["record"]["description"] if stored else ""
        self._about.visible, self._key.visible = bool(stored), self.store.answer is not None
        # Dose is always offered, since the prediction is shown beside its lesion.
        offered = [*inputs.needed_inputs(self.store), "dose"]
        for name, selector in self._images.items():
            selector.visible = self.inputs_form.labelForField(selector).visible = name in offered

    def _choose_model(self, path: str) -> None:
        if not path:
            self.store.set_value("model", None)
            return
        ensure_packages("safetensors")
        inputs.choose_model(self.store, Path(path))
