"""From images to lesion and margin."""

from pathlib import Path
from typing import Any

import qt
import slicer

from thermal_ablation.dose.models import MODELS
from thermal_ablation.gui import views
from thermal_ablation.gui.dependencies import IMAGE_FILES, ensure_packages
from thermal_ablation.gui.inputs import SEQUENCES, VOLUMES, NodeInput, narrow
from thermal_ablation.gui.panel import Panel
from thermal_ablation.io.dose_model import find_model
from thermal_ablation.report import Report
from thermal_ablation.scene.dose import inputs, loading, measure
from thermal_ablation.scene.dose.compute import dose_job
from thermal_ablation.scene.dose.curves import temperature_sequence
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.margin_display import worst_point_ras
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import browser_of, proxy_of
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.dose import DoseSettings
from thermal_ablation.workflows.isodose import IsodoseSettings

_IMAGE_FILTER = "Time series (*.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd)"


class ModelChoice:
    """The published dose models, and fitted ones that the scene holds."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._names: list[str] = []
        self.widget = narrow(qt.QComboBox())
        self.widget.connect("activated(int)", lambda index: store.set_settings(DoseSettings(self._names[index])))

    def refresh(self) -> None:
        models = {**MODELS, **inputs.own_models(self._store)}
        chosen = self._store.settings(DoseSettings).model
        if (names := list(dict.fromkeys([*models, chosen]))) != self._names:
            self._names = names
            self.widget.clear()
            self.widget.addItems(
                [
                    f"{models[name].label}, lethal at {models[name].threshold:.3g}" if name in models else name
                    for name in names
                ]
            )
        if not self.widget.view().visible:
            self.widget.currentIndex = self._names.index(chosen)


class DosePanel(Panel):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "Predict the lesion")
        self.add_button("Open DICOM…", self._open_folder)
        self.add_button("Open file…", self._open_file)
        source = NodeInput(store, "source", SEQUENCES + VOLUMES, choose=lambda node: loading.choose_source(store, node))
        self.add_control("Images", source, "A sequence of phase or temperature, or another program's dose map.")
        self.add_settings(inputs.SourceSettings)
        self.add_node_input("magnitude", "Magnitude", SEQUENCES + VOLUMES, "Shows where there is signal, and movement.")
        self.add_segment_input("tumor", "Tumour")
        self.add_segment_input("structures", "Structures at risk", several=True)
        self.add_control("Dose model", ModelChoice(store))
        self.add_settings(MarginSettings)

        self._player = slicer.qMRMLSequenceBrowserSeekWidget()
        self._play = slicer.qMRMLSequenceBrowserPlayWidget()
        self._browser = None
        self.ui.detailsBox.layout().addWidget(self._player)
        self.ui.detailsBox.layout().addWidget(self._play)
        shown = self.add_section("Isodose lines and curves")
        self.add_settings(IsodoseSettings, form=shown)
        self.add_node_input("anatomy", "Anatomical image", VOLUMES, "Shown under the temperature.", shown)
        points = NodeInput(store, "points", ("vtkMRMLMarkupsFiducialNode",), can_create=True)
        self.add_control("Curves at points", points, "Without points: where the dose is highest.", shown)
        self.add_button("Place a point", self._place_point, shown)
        self.add_button("Show temperature curves", lambda: self._show_plot("temperature plot"), shown)
        self.add_button("Show dose curves", lambda: self._show_plot("dose plot"), shown)
        self._models = slicer.qMRMLTableView()
        self.add_section("Models side by side").addRow(self._models)

        self._thermometry = self.add_section("Thermometry")
        self.add_settings(ThermometrySettings, form=self._thermometry)
        self.add_segment_input(
            "reference", "Drift reference", "Unheated tissue; found if not given.", self._thermometry
        )
        self.add_segment_input("fat", "Fat", "Fat reads cold while it burns, so it becomes unknown.", self._thermometry)
        self.add_segment_input("region", "Search region", "The lesion is looked for only here.", self.advanced_form)
        self.add_settings(DoseSettings, skip=["model"])
        self.add_button("Open a fitted model…", self._open_model, self.advanced_form)
        self._background = None

    def missing(self) -> str:
        missing = inputs.missing(self.store)
        if "echo time" in missing:
            self._thermometry.parentWidget().collapsed = False
        return missing

    def demo_job(self) -> Job:
        return loading.demo_job(self.store)

    def main_job(self) -> Job:
        return dose_job(self.store)

    def update_job(self) -> Job | None:
        return measure.measure_job(self.store) if measure.is_dose_current(self.store) else None

    def inputs_fingerprint(self) -> str:
        return inputs.answer_fingerprint(self.store)

    def report(self) -> Report:
        return measure.report_of(self.store)

    def worst_point_ras(self) -> Any:
        return worst_point_ras(inputs.outputs_of(self.store))

    def show_inputs(self) -> None:
        views.show_volumes(measure.background_of(self.store) or proxy_of(self.store.node("source")))

    def show_result(self) -> None:
        outputs, sequence = inputs.outputs_of(self.store), temperature_sequence(self.store)
        outputs.show_only_this_case()
        self._show_plot("temperature plot")
        overlay = (sequence and proxy_of(sequence)) or outputs.find("dose 0")
        self._background = measure.background_of(self.store)
        views.show_volumes(self._background or overlay, overlay)
        views.frame_segment(outputs.find_segment("lesion", "lesion"), 3)

    def refresh_details(self) -> None:
        sequence = temperature_sequence(self.store)
        browser = sequence and browser_of(sequence)
        if browser != self._browser:
            self._browser = browser
            self._player.setMRMLSequenceBrowserNode(browser)
            self._play.setMRMLSequenceBrowserNode(browser)
        self._player.visible = self._play.visible = browser is not None
        table = inputs.outputs_of(self.store).find("model table")
        if table != self._models.mrmlTableNode():
            self._models.setMRMLTableNode(table)
        background = measure.background_of(self.store)
        if background != self._background and self.store.node("anatomy"):
            self._background = background
            views.show_volumes(background, sequence and proxy_of(sequence))

    def forget(self) -> None:
        self._browser = self._background = None
        self._player.setMRMLSequenceBrowserNode(None)
        self._play.setMRMLSequenceBrowserNode(None)
        self._models.setMRMLTableNode(None)

    def _show_plot(self, role: str) -> None:
        if chart := inputs.outputs_of(self.store).find(role):
            views.show_plot(chart)
        else:
            views.show_slices_and_3d()  # The plot in view would be another case's.

    def _place_point(self) -> None:
        if self.store.node("points") is None:
            self.store.set_node("points", self.store.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "P"))
        views.place_points(self.store.node("points"))

    def _open_folder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, "A folder with phase and magnitude images"):
            self.start(loading.open_job(self.store, Path(folder)), self.show_inputs)

    def _open_file(self) -> None:
        if images := qt.QFileDialog.getOpenFileName(self.widget, "Phase or temperature", "", _IMAGE_FILTER):
            magnitude = qt.QFileDialog.getOpenFileName(
                self.widget, "Magnitude, if any", str(Path(images).parent), _IMAGE_FILTER
            )
            ensure_packages(*IMAGE_FILES)
            self.start(
                loading.open_job(self.store, Path(images), Path(magnitude) if magnitude else None), self.show_inputs
            )

    def _open_model(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(self.widget, "A fitted dose model", "", "Dose model (*.json)"):
            inputs.use_model(self.store, find_model(path))
