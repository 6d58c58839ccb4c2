"""From scans to ice, coverage and distances."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import qt
import slicer

from thermal_ablation.gui import views
from thermal_ablation.gui.dependencies import ensure_packages
from thermal_ablation.gui.iceball.brush import Brush
from thermal_ablation.gui.iceball.probe_row import ProbeRow
from thermal_ablation.gui.iceball.scan_table import ScanTable
from thermal_ablation.gui.inputs import VOLUMES, NodeInput
from thermal_ablation.gui.panel import Panel
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.io.probes import read_probe_table
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report, Status
from thermal_ablation.scene.iceball import display, inputs, loading, probes
from thermal_ablation.scene.iceball.session import Session
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.store import Store

_WATCHING_MS, _RESTING_MS = 40, 150
_VIEW_WIDTH_MM = 110.0


class IceballPanel(Panel):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "Segment the ice")
        self.session = Session(store)
        self._catching_up_with: str | None = None
        self.add_button("Open DICOM…", self._open_folder)
        baseline = NodeInput(store, "baseline", VOLUMES, choose=self.guarded(self._choose_baseline))
        self.add_control("Baseline", baseline, "The last scan before freezing, with the probes in place.")
        self.scan_table = ScanTable(store, self.guarded)
        self.add_control("Scans", self.scan_table, "Minutes count from the start of the first freeze.")
        self.add_segment_input("tumors", "Tumours", "Drawn on the baseline.", several=True)
        self.add_segment_input("structures", "Structures at risk", "Drawn on the baseline.", several=True)
        self.add_settings(IceballSettings)
        self.add_settings(inputs.ProbeSettings)
        self.probe_row = ProbeRow(store, lambda: self.guarded(self._find)(), lambda: self.guarded(self._add_probe)())
        self.add_control("Probes", self.probe_row)
        self._probe_doubts = _wrapped_label(self.inputs_form, qt.Qt.PlainText)

        shown = self.add_section("Scan in the views", collapsed=False)
        self._details = [shown.parentWidget()]
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.pageStep, self.slider.tickPosition = 1, qt.QSlider.TicksBelow
        self.slider.connect("valueChanged(int)", self.guarded(self._show))
        shown.addRow(self.slider)
        self.shown_label = _wrapped_label(shown, qt.Qt.RichText)
        _wrapped_label(shown, qt.Qt.RichText).text = " ".join(
            f'<nobr><span style="color: {color}">■</span>&nbsp;{name}</nobr>' for name, color in display.LEGEND.items()
        )
        self.brush = Brush(store, self.guarded)
        self.add_control("Correct", self.brush, "Strokes apply to the scan in the views.", shown)

        course = self.add_section("Table and plots")
        self._details.append(course.parentWidget())
        self._table = slicer.qMRMLTableView()
        course.addRow(self._table)
        self._plot_buttons = {
            unit: self.add_button(f"Plot: {title.lower()}", lambda unit=unit: self._show_plot(unit), course)  # type: ignore[misc]
            for unit, title in display.PLOTS.items()
        }
        self._table_button = self.add_button("", self._toggle_probe_table, self.advanced_form)

    def missing(self) -> str:
        return inputs.missing(self.store)

    def demo_job(self) -> Job:
        return loading.demo_job(self.store)

    def main_job(self) -> Job:
        ensure_packages("PyMaxflow")
        return self.session.main_job()

    def update_job(self) -> Job | None:
        if self.missing() or not probes.placed_lines(self.store):
            return None
        shown, read_as = self.session.shown_scan_job(), self.inputs_fingerprint()

        def publish(result: Any) -> Job | None:
            shown.publish(result)
            self._show_background()
            if self.missing() or not probes.placed_lines(self.store) or self.inputs_fingerprint() != read_as:
                return None
            self._catching_up_with = read_as
            return self.session.procedure_job()

        return Job(shown.compute, publish)

    def start(self, job: Job, then: Callable[[], object] | None = None) -> None:
        self._catching_up_with = None
        super().start(job, then)

    def inputs_fingerprint(self) -> str:
        return self.session.fingerprint()

    def report_maker(self) -> Callable[[Progress], Report]:
        ensure_packages("PyMaxflow")
        return self.session.report_maker()

    def worst_point_ras(self) -> Any:
        return display.smallest_margin_ras(self.store)

    def show_inputs(self) -> None:
        views.show_slices_and_3d()
        display.set_visibilities(self.store)
        views.show_volumes(display.shown_scan(self.store))

    def show_result(self) -> None:
        self.show_inputs()
        self._look_at_probes()

    def refresh_details(self) -> None:
        store = self.store
        # An edit must be noticed at once, but a running job needs the interpreter more.
        self._timer.interval = _WATCHING_MS if store.answer and not self.runner.is_busy else _RESTING_MS
        if self.runner.is_busy and self._catching_up_with not in (None, self.inputs_fingerprint()):
            self.runner.cancel()  # A newer edit goes first.
        doubts = probes.probe_doubts(store, store.settings(inputs.ProbeSettings).probe_count)
        self._probe_doubts.text = "\n".join(f"⚠ {doubt}" for doubt in doubts)
        self._probe_doubts.visible = bool(doubts) and store.answer is None
        for section in self._details:
            section.visible = store.answer is not None
        self.slider.blockSignals(True)
        self.slider.maximum, self.slider.value = len(store.nodes("scans")), store.value("shown", 0)
        self.slider.blockSignals(False)
        self.shown_label.text = self._shown_html()
        outputs = inputs.outputs_of(store)
        if (table := outputs.find("table")) != self._table.mrmlTableNode():
            self._table.setMRMLTableNode(table)
        if self._table.visible:
            for unit, button in self._plot_buttons.items():
                button.enabled = outputs.find(f"plot {unit}") is not None
        own = inputs.probe_table(store)
        self._table_button.text = f"Stop using {own.name}" if own else "Open a probe table…"

    def forget(self) -> None:
        self.brush.stop()
        self.session.forget()
        self._table.setMRMLTableNode(None)
        self.shown_label.text = ""

    def cleanup(self) -> None:
        self.brush.stop()
        super().cleanup()

    def _shown_html(self) -> str:
        scan, answer = display.shown_scan(self.store), self.store.value("shown_answer")
        if scan == self.store.node("baseline") or answer is None:
            return "<b>Baseline.</b> Probes, tumours and structures are marked here."
        title = f"<b>Scan {self.store.value('shown')}, {inputs.minutes_of(self.store, scan) or 0:.3g} min.</b>"
        if answer["key"] != self.session.shown_key():
            return f"{title} Out of date."
        return f"{title} {Status(answer['status']).symbol} {escape(answer['headline'])}"

    def _choose_baseline(self, node: Any) -> None:
        inputs.choose_baseline(self.store, node)
        self.show_inputs()

    def _show(self, number: int) -> None:
        job = self.session.show(number)
        self._show_background()
        if job:
            ensure_packages("PyMaxflow")
            self.start(job)

    def _show_background(self) -> None:
        slicer.util.setSliceViewerLayers(background=display.shown_scan(self.store))

    def _find(self) -> None:
        self._show(0)
        self.start(
            probes.find_job(self.store, self.store.settings(inputs.ProbeSettings).probe_count), self._look_at_probes
        )

    def _add_probe(self) -> None:
        self.brush.stop()
        self._show(0)
        views.place_points(probes.add_line(self.store))

    def _look_at_probes(self) -> None:
        points_ras = [probes.probe_from(line).point_at(15) for line in probes.placed_lines(self.store)]
        if points_ras:
            views.jump_to(sum(points_ras) / len(points_ras), _VIEW_WIDTH_MM)

    def _show_plot(self, unit: str) -> None:
        views.show_plot(inputs.outputs_of(self.store).find(f"plot {unit}"))

    def _open_folder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, "One patient's DICOM export"):
            self.start(loading.open_job(self.store, Path(folder)))

    def _toggle_probe_table(self) -> None:
        if inputs.probe_table(self.store):
            inputs.set_probe_table(self.store, None)
        elif path := qt.QFileDialog.getOpenFileName(self.widget, "The size of a probe's ice", "", "Table (*.csv)"):
            inputs.set_probe_table(self.store, read_probe_table(path))


def _wrapped_label(form: Any, text_format: Any) -> Any:
    label = qt.QLabel()
    label.wordWrap, label.textFormat = True, text_format
    form.addRow(label)
    return label
