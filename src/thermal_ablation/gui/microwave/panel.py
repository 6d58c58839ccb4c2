"""From a tissue map, antennas and sweeps to a status for each region."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer

from thermal_ablation.gui import views
from thermal_ablation.gui.answer_view import answer_html
from thermal_ablation.gui.dependencies import ensure_packages
from thermal_ablation.gui.inputs import VOLUMES, NodeInput
from thermal_ablation.gui.microwave.segment_table import SegmentTable
from thermal_ablation.gui.microwave.tiles import tiles_html
from thermal_ablation.gui.panel import Panel
from thermal_ablation.io.microwave.setup_file import SETUP_FILE, write_setup
from thermal_ablation.io.microwave.touchstone import natural_order
from thermal_ablation.io.staging import staged_file
from thermal_ablation.microwave.settings import ForecastSettings, MonitorSettings, SetupSettings
from thermal_ablation.progress import Progress
from thermal_ablation.report import Answer, Report
from thermal_ablation.scene.images import matrix_from
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.microwave import inputs, results
from thermal_ablation.scene.microwave.demo import demo_job
from thermal_ablation.scene.microwave.sweeps import SWEEPS_ATTRIBUTE, open_job
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import proxy_of
from thermal_ablation.workflows.microwave.monitor_report import monitor_report
from thermal_ablation.workflows.microwave.prepare import forecast

_LAYOUT_ID = 7301
_SLICE_OVER_PLOT = """<layout type="vertical" split="true">
<item splitSize="600"><view class="vtkMRMLSliceNode" singletontag="Red"/></item>
<item splitSize="400"><view class="vtkMRMLPlotViewNode" singletontag="PlotView1"/></item></layout>"""


class MicrowavePanel(Panel):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "Read the sweeps")
        self.add_button("Open sweeps…", self._open_sweeps)
        self.add_node_input("segmentation", "Tissues", ("vtkMRMLSegmentationNode",), "One segment for each tissue.")
        antennas = NodeInput(store, "antennas", ("vtkMRMLMarkupsFiducialNode",), can_create=True)
        self.add_control("Antennas", antennas, "One point for each port, in port order. Their plane is the slice.")
        sweeps = self.add_node_input("sweeps", "Sweeps", VOLUMES, "Touchstone files, once opened.")
        sweeps.addAttribute(VOLUMES[0], SWEEPS_ATTRIBUTE)

        self.tiles = qt.QLabel()
        self.tiles.wordWrap, self.tiles.textFormat = True, qt.Qt.RichText
        self._seek, self._play = slicer.qMRMLSequenceBrowserSeekWidget(), slicer.qMRMLSequenceBrowserPlayWidget()
        self._browser = None
        layout = self.ui.answerLabel.parentWidget().layout()
        for widget in (self.tiles, self._seek, self._play):
            layout.insertWidget(layout.indexOf(self.ui.answerLabel), widget)
        self._alarms = slicer.qMRMLTableView()
        self._alarms.horizontalHeader().stretchLastSection = True
        self.add_section("Alarms", collapsed=False).addRow(self._alarms)

        self._regions = self.add_section("Tissues and regions")
        self.segment_table = SegmentTable(store, self.guarded)
        self._regions.addRow(self.segment_table.widget)
        array = self.add_section("Array and analyser")
        self.add_button("Place antennas", self._place_antennas, array)
        self.add_settings(SetupSettings, form=array)
        self.add_settings(MonitorSettings, form=array)
        self.add_settings(ForecastSettings, form=array)
        self.check_button = self.add_button("Check what this set-up can resolve", self._check, array)
        self.forecast_label = qt.QLabel()
        self.forecast_label.wordWrap, self.forecast_label.textFormat = True, qt.Qt.RichText
        array.addRow(self.forecast_label)
        self._forecast: tuple[Answer, Any] | None = None
        self.add_button("Save the set-up for the command line…", self._save_setup, array)

    def missing(self) -> str:
        missing = inputs.missing(self.store)
        if "Tissues and regions" in missing or "names no single tissue" in self.error:
            self._regions.parentWidget().collapsed = False
        return missing

    def demo_job(self) -> Job:
        return demo_job(self.store)

    def main_job(self) -> Job:
        if self.store.settings(MonitorSettings).compare_paper:
            ensure_packages("torch")
        return results.monitor_job(self.store)

    def update_job(self) -> Job | None:
        """Only for sweeps that have been read before: others may belong to another patient's anatomy."""
        is_quick = not self.store.settings(MonitorSettings).compare_paper
        is_known = not inputs.missing(self.store) and results.was_read_with(self.store)
        return results.monitor_job(self.store) if is_quick and is_known else None

    def inputs_fingerprint(self) -> str:
        return inputs.answer_fingerprint(self.store)

    def report_maker(self) -> Callable[[Progress], Report]:
        monitor = results.monitoring(self.store)
        return lambda progress: monitor_report(monitor(progress))

    def show_inputs(self) -> None:
        self._show_slice(None)

    def show_result(self) -> None:
        outputs = inputs.outputs_of(self.store)
        self._show_slice(proxy_of(outputs.find("contrast")))
        if manager := slicer.app.layoutManager():
            manager.plotWidget(0).mrmlPlotViewNode().SetPlotChartNodeID(outputs.find("plot").GetID())

    def refresh_details(self) -> None:
        self.segment_table.refresh()
        outputs, state = inputs.outputs_of(self.store), self._forecast_inputs()
        is_current = self.store.answer is not None and self.store.is_answer_current(state[0])
        shown = results.shown_sweep(outputs) if is_current else None
        self.tiles.text = tiles_html(shown) if shown else ""
        self.tiles.visible = self._seek.visible = self._play.visible = shown is not None
        self._follow(outputs.find("browser") if shown else None, outputs.find("alarms") if shown else None)
        self.check_button.enabled = not self.runner.is_busy
        self.forecast_label.text = answer_html(self._forecast[0], self._forecast[1] == state) if self._forecast else ""

    def forget(self) -> None:
        self._forecast, self.tiles.text = None, ""
        self.segment_table.clear()
        self._follow(None, None)

    def _follow(self, browser: Any, alarms: Any) -> None:
        if browser != self._browser:
            self._browser = browser
            self._seek.setMRMLSequenceBrowserNode(browser)
            self._play.setMRMLSequenceBrowserNode(browser)
        if alarms != self._alarms.mrmlTableNode():
            self._alarms.setMRMLTableNode(alarms)
            self._alarms.resizeColumnsToContents()
        self._alarms.parentWidget().visible = alarms is not None

    def _show_slice(self, overlay: Any) -> None:
        manager, anatomy = slicer.app.layoutManager(), inputs.outputs_of(self.store).find("permittivity")
        if not manager:
            return
        layouts = manager.layoutLogic().GetLayoutNode()
        if not layouts.IsLayoutDescription(_LAYOUT_ID):
            layouts.AddLayoutDescription(_LAYOUT_ID, _SLICE_OVER_PLOT)
        manager.setLayout(_LAYOUT_ID)
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)
        normal = matrix_from(anatomy.GetIJKToRASMatrix)[:3, 2]
        manager.sliceWidget("Red").setSliceOrientation(("Sagittal", "Coronal", "Axial")[np.abs(normal).argmax()])
        views.show_volumes(anatomy, overlay, opacity=0.85)
        antennas_ras = inputs.antennas_ras(self.store)
        views.jump_to(antennas_ras.mean(axis=0), 1.15 * np.ptp(antennas_ras, axis=0).max())

    def _forecast_inputs(self) -> tuple[str, ForecastSettings]:
        return self.inputs_fingerprint(), self.store.settings(ForecastSettings)

    def _check(self) -> None:
        make_setup, state = inputs.setup_maker(self.store), self._forecast_inputs()
        monitoring = self.store.settings(MonitorSettings)

        def keep(answer: Answer) -> None:
            self._forecast = answer, state

        self.start(Job(lambda progress: forecast(make_setup(), state[1], progress, monitoring).report().answer, keep))

    def _place_antennas(self) -> None:
        if self.store.node("antennas") is None:
            self.store.set_node("antennas", self.store.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Port"))
        views.place_points(self.store.node("antennas"), several=True)

    def _open_sweeps(self) -> None:
        inputs.setup_maker(self.store)
        title = "The sweeps, with their baseline: files named baseline…, or else the first"
        if paths := qt.QFileDialog.getOpenFileNames(self.widget, title, "", "Touchstone (*.s*p *.S*P *.ts)"):
            ensure_packages("scikit-rf")
            self.start(open_job(self.store, sorted(map(Path, paths), key=natural_order)))

    def _save_setup(self) -> None:
        setup = inputs.setup_maker(self.store)()
        if path := self.ask_where_to_save("Save the set-up", SETUP_FILE, "Set-up (*.json)"):
            with staged_file(path) as scratch:
                write_setup(scratch, setup)
