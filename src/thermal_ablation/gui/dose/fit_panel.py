"""Fitting dose models to a cohort."""

from collections.abc import Callable
from pathlib import Path

import qt
import slicer

from thermal_ablation.dose.models import DoseModel
from thermal_ablation.errors import InputError
from thermal_ablation.gui import views
from thermal_ablation.gui.dependencies import IMAGE_FILES, REPORTS, ensure_packages
from thermal_ablation.gui.inputs import SEQUENCES, VOLUMES, narrow
from thermal_ablation.gui.panel import Panel
from thermal_ablation.gui.pictures import show_pictures
from thermal_ablation.io.dose_model import model_from_dict
from thermal_ablation.io.json_file import write_json
from thermal_ablation.io.staging import staged_file
from thermal_ablation.report import Report
from thermal_ablation.scene.dose import fitting
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.dose_fit import FitSettings

_SEGMENT_LABELS = {"core": "Core", "ring": "Ring", "tumor": "Tumour before", "excluded": "Excluded"}


class FitPanel(Panel):
    def __init__(self, store: Store, use_model: Callable[[DoseModel], None]) -> None:
        super().__init__(store, "Fit dose models")
        self._use_model = use_model
        self.ui.demoButton.text = "Load a simulated cohort"
        self.add_button("Open a cohort table…", self._open_table)
        self._cases = qt.QListWidget()
        self._cases.setFixedHeight(90)
        self._listed: list[str] = []
        self.inputs_form.addRow(self._cases)
        self._remove = self.add_button("Remove the selected case", self._remove_case, self.inputs_form)

        self._fitted = self.add_section("Fitted models", collapsed=False)
        self._models = narrow(qt.QComboBox())
        self._model_labels: list[str] = []
        self._fitted.addRow("Model", self._models)
        self.use_button = self.add_button("Use it in the Dose tab", self._use, self._fitted)
        self.add_button("Save it…", self._save, self._fitted)
        self.plots_button = self.add_button("Show all plots", self._show_plots, self._fitted)
        self._table = slicer.qMRMLTableView()
        self._table.setFixedHeight(150)
        self._fitted.addRow(self._table)

        case = self.add_section("Add a case from the scene")
        self._subject = qt.QLineEdit()
        self._subject.placeholderText = "The same for each of a subject's planes"
        case.addRow("Subject", self._subject)
        self.add_node_input("temperature", "Temperature", SEQUENCES, form=case)
        for role, label in _SEGMENT_LABELS.items():
            self.add_segment_input(role, label, form=case)
        self.add_button("Add this plane", self._add_case, case)

        drawing = self.add_section("Start the core and ring from contrast scans")
        self.add_node_input("plain", "Without contrast", VOLUMES, form=drawing)
        self.add_node_input("enhanced", "With contrast", VOLUMES, form=drawing)
        self.add_button("Mark the lesion's centre", self._mark_lesion, drawing)
        self.subtract_button = self.add_button("Subtract, and start the segments", self._subtract, drawing)
        self.add_button("Finish them in Segment Editor", self._edit, drawing)
        self.add_settings(FitSettings)

    def missing(self) -> str:
        has_cases = self.store.value("cases") or self.store.value("table")
        return "" if has_cases else "Add cases, open a cohort table, or load the simulated cohort."

    def demo_job(self) -> Job:
        return fitting.demo_job(self.store)

    def main_job(self) -> Job:
        return fitting.fit_job(self.store)

    def inputs_fingerprint(self) -> str:
        return fitting.cohort_fingerprint(self.store)

    def report_maker(self) -> Callable[..., Report]:
        # The fit is seeded and quick, so the scene keeps its models and not its pixels.
        job = fitting.fit_job(self.store)
        return lambda progress: job.compute(progress).report

    def show_result(self) -> None:
        views.show_plot(fitting.fit_outputs(self.store).find("profile"), alone=True)

    def refresh_details(self) -> None:
        listed = [
            f"{case.value('subject')}: {node.GetName() if (node := case.node('temperature')) else 'deleted'}"
            for case in fitting.case_stores(self.store)
        ] + [f"All cases in {Path(table).name}" for table in filter(None, [self.store.value("table")])]
        if listed != self._listed:
            self._listed = listed
            self._cases.clear()
            self._cases.addItems(listed)
        self._remove.enabled = self._cases.currentRow >= 0
        labels = [model["label"] for model in self.store.value("models", [])]
        if labels != self._model_labels:
            self._model_labels = labels
            self._models.clear()
            self._models.addItems(labels)
        self._fitted.parentWidget().visible = bool(labels)
        table = fitting.fit_outputs(self.store).find("fit table 0")
        if table != self._table.mrmlTableNode():
            self._table.setMRMLTableNode(table)

    def forget(self) -> None:
        self._subject.text = ""
        self._table.setMRMLTableNode(None)

    def _open_table(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(self.widget, "A cohort table", "", "Table (*.csv *.tsv *.txt)"):
            ensure_packages(*IMAGE_FILES)
            self.store.set_value("table", path)

    def _add_case(self) -> None:
        segments = {role: self.store.segment(role) for role in fitting.SEGMENT_ROLES}
        fitting.add_case(self.store, self._subject.text, self.store.node("temperature"), **segments)

    def _remove_case(self) -> None:
        if self._cases.currentRow < len(self.store.value("cases", [])):
            fitting.remove_case(self.store, self._cases.currentRow)
        else:
            self.store.set_value("table", None)

    def _use(self) -> None:
        self._use_model(model_from_dict(self.store.value("models")[self._models.currentIndex], "The fitted model"))

    def _save(self) -> None:
        if path := self.ask_where_to_save("Save the model", "model.json", "Dose model (*.json)"):
            with staged_file(path) as scratch:
                write_json(scratch, self.store.value("models")[self._models.currentIndex])

    def _show_plots(self) -> None:
        ensure_packages(*REPORTS)
        from thermal_ablation.report.page import render_png

        make = self.report_maker()
        self.start(
            Job(lambda progress: [(each.caption, render_png(each)) for each in make(progress).pictures], show_pictures)
        )

    def _mark_lesion(self) -> None:
        if self.store.node("lesion point") is None:
            self.store.set_node(
                "lesion point", self.store.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Lesion")
            )
        views.place_points(self.store.node("lesion point"))

    def _subtract(self) -> None:
        self.start(fitting.subtraction_job(self.store), lambda: views.show_volumes(self.store.node("subtraction")))

    def _edit(self) -> None:
        if self.store.segment("ring") is None:
            raise InputError("There is no ring yet. Mark the lesion's centre, then subtract.")
        views.edit_segment(self.store.segment("ring"), self.store.node("subtraction"))
