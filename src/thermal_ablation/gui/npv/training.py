"""From a cohort to a model, in a child process."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer

from thermal_ablation.gui import views
from thermal_ablation.gui.child_process import run_command
from thermal_ablation.gui.dependencies import ensure_packages
from thermal_ablation.gui.inputs import VOLUMES
from thermal_ablation.gui.npv.controls import PathControl, demo_folder, ensure_commands
from thermal_ablation.gui.panel import Panel
from thermal_ablation.io.npv.cohort import MASKS
from thermal_ablation.io.staging import staged_file
from thermal_ablation.npv import INPUTS, PRESETS, TrainingSettings
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.npv import demo, training
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.train import EnsembleSettings

_MASK_LABELS = ("Final NPV", "Region", "Tumour", "Day-0 NPV", "Second reader")


def training_job(store: Store) -> Job:
    ensure_commands()
    ensure_packages("dask[distributed]")
    return training.training_job(store, run_command)


class TrainingPanel(Panel):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "Train, or go on training")
        self.ui.demoButton.text = "Load a simulated cohort"
        self.add_button("Default recipe", lambda: store.set_settings(PRESETS["default"]))
        self.add_button("Paper's recipe", lambda: store.set_settings(PRESETS["paper"]))
        self.table = PathControl(
            lambda: store.value("table", ""), lambda path: store.set_value("table", path or None), self._browse_table
        )
        self.add_control("Cohort table", self.table, "A CSV file with a row for each subject.")
        folder = PathControl(
            lambda: store.value("folder", ""),
            lambda path: store.set_value("folder", path or None),
            lambda: qt.QFileDialog.getExistingDirectory(self.widget, "A folder for the model"),
            "beside the table",
        )
        self.add_control("Results folder", folder, "Training that was stopped goes on from what is here.")
        for settings in (TrainingSettings, EnsembleSettings, ClusterSettings):
            self.add_settings(settings)

        curves = self.add_section("Learning curves")
        for figure, title in training.CURVES.items():
            self.add_button(title, lambda figure=figure: self._show_curves(figure), curves)  # type: ignore[misc]
        case = self.add_section("Add a case from the scene to the table")
        self.subject = qt.QLineEdit()
        case.addRow("Subject code", self.subject)
        for name, label in INPUTS.items():
            self.add_node_input(name, label, VOLUMES, "Registered to the scans taken just after ablation.", case)
        for role, label in zip(MASKS, _MASK_LABELS, strict=True):
            self.add_segment_input(role, label, form=case)
        self.add_case_button = self.add_button("Save this case beside the table", self._add_case, case)
        self._live: training.LiveCurves | None = None
        self._earlier_layout: int | None = None

    def missing(self) -> str:
        if Path(self.store.value("table", "")).is_file():
            return ""
        return "Choose a cohort table, or name a new one and add cases to it from the scene."

    def demo_job(self) -> Job:
        return demo.cohort_job(self.store, demo_folder())

    def main_job(self) -> Job:
        job = training_job(self.store)
        self._live = training.LiveCurves(self.store)
        return job

    def start(self, job: Job, then: Callable[[], object] | None = None) -> None:
        def publish(result: Any) -> object:
            self._end_live()  # First, so that the lasting curves get the names and the view.
            return job.publish(result)

        super().start(Job(job.compute, publish), then)

    def inputs_fingerprint(self) -> str:
        return training.training_fingerprint(self.store)

    def export_report(self, path: Path) -> None:
        with staged_file(path) as scratch:
            shutil.copyfile(self.store.value("report"), scratch)

    def show_result(self) -> None:
        self._show_curves("loss")

    def refresh_details(self) -> None:
        self.add_case_button.enabled = not self.runner.is_busy
        if not self.runner.is_busy:
            self._end_live()
        elif self._live and self._live.update() and self._earlier_layout is None:
            self._earlier_layout = slicer.app.layoutManager().layout
            self._show_curves("loss")

    def forget(self) -> None:
        self._end_live()
        self.subject.clear()

    def _end_live(self) -> None:
        if self._live:
            self._live.remove()
        self._live = None
        if self._earlier_layout is not None:
            self._show_curves("loss")
            slicer.app.layoutManager().setLayout(self._earlier_layout)
        self._earlier_layout = None

    def _show_curves(self, figure: str) -> None:
        if chart := (self._live.outputs if self._live else training.training_outputs(self.store)).find(figure):
            views.show_plot(chart)

    def _browse_table(self) -> str:
        dialog = qt.QFileDialog(self.widget, "A cohort table, or a name for a new one", "", "Table (*.csv)")
        dialog.fileMode, dialog.defaultSuffix = qt.QFileDialog.AnyFile, "csv"
        return dialog.selectedFiles()[0] if dialog.exec_() else ""

    def _add_case(self) -> None:
        def done() -> None:
            slicer.util.showStatusMessage(f"Added {self.subject.text} to {self.store.value('table')}")
            self.subject.clear()

        self.start(training.add_case_job(self.store, self.subject.text), done)
