"""What every panel has: a demo, inputs, one main button, the answer, details and a report."""

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer

from thermal_ablation.errors import Cancelled, InputError
from thermal_ablation.gui import views
from thermal_ablation.gui.answer_view import answer_html, error_html
from thermal_ablation.gui.background import Runner, wait_for_threads
from thermal_ablation.gui.dependencies import REPORTS, ensure_packages
from thermal_ablation.gui.inputs import NodeInput, SegmentInput, SegmentsInput
from thermal_ablation.gui.labels import fit_height, scroll_to
from thermal_ablation.gui.setting_control import SettingControl
from thermal_ablation.progress import Progress
from thermal_ablation.report import DISCLAIMER, Report
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.spotlight import show_only_this_panel
from thermal_ablation.scene.store import Store
from thermal_ablation.settings import Settings, declarations
from thermal_ablation.workflows.publish import write_page

_REFRESH_MS = 150
# A label gets its text, its height and its place in the layout on separate ticks.
_SETTLING_TICKS = 5


class Panel:
    """A subclass adds its controls, and overrides the methods down to `forget`.

    All state is in the store. While the panel is visible it follows the store and the scene on a timer,
    so changes from the console, from other modules and from a reopened scene all show in the same way.
    """

    def __init__(self, store: Store, main_text: str) -> None:
        self.store, self.error = store, ""
        self.widget = slicer.util.loadUI(str(Path(__file__).with_name("Panel.ui")))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.inputs_form, self.advanced_form = self.ui.inputsBox.layout(), self.ui.advancedBox.layout()
        self.runner = Runner(self._show_progress)
        self._controls: list[Any] = []
        self._failed_update: str | None = None
        self._news: list[Any] = []
        self._is_visible = False
        self.ui.mainButton.text, self.ui.disclaimerLabel.text = main_text, DISCLAIMER
        self._connect(self.ui.demoButton, lambda: self.start(self.demo_job(), self._present_inputs))
        self._connect(self.ui.mainButton, lambda: self.start(self.main_job(), self._present))
        self._connect(self.ui.cancelButton, self.runner.cancel)
        self._connect(self.ui.jumpButton, lambda: views.jump_to(self.worst_point_ras()))
        self._connect(self.ui.reportButton, self._ask_for_report)
        self._closing = store.scene.AddObserver(store.scene.StartCloseEvent, self._on_close)
        self._timer = qt.QTimer()
        self._timer.timeout.connect(self._tick)
        self._timer.start(_REFRESH_MS)

    def missing(self) -> str:
        """What the main button still needs, as a sentence; empty when nothing."""
        raise NotImplementedError

    def demo_job(self) -> Job:
        raise NotImplementedError

    def main_job(self) -> Job:
        raise NotImplementedError

    def inputs_fingerprint(self) -> str:
        """Of everything that the answer depends on. The answer is out of date when this differs from its own."""
        raise NotImplementedError

    def report(self) -> Report:
        raise NotImplementedError

    def report_maker(self) -> Callable[[Progress], Report]:
        """In place of `report`, where making it is long work: what this returns runs in the background."""
        report = self.report()
        return lambda progress: report

    def update_job(self) -> Job | None:
        """Asked for when the answer is out of date: quick work that needs no click, such as measuring an edit."""
        return None

    def worst_point_ras(self) -> Any:
        return None

    def show_inputs(self) -> None:
        """Set up the views after the demo has loaded."""

    def show_result(self) -> None:
        """Set up the views after the main job."""

    def refresh_details(self) -> None:
        """Bring the subclass's own widgets up to date. It is called often."""

    def forget(self) -> None:
        """The scene is closing: drop anything of it that the panel holds."""

    def add_node_input(self, role: str, label: str, classes: Sequence[str], tip: str = "", form: Any = None) -> Any:
        return self.add_control(label, NodeInput(self.store, role, classes), tip, form)

    def add_segment_input(self, role: str, label: str, tip: str = "", form: Any = None, several: bool = False) -> Any:
        return self.add_control(label, (SegmentsInput if several else SegmentInput)(self.store, role), tip, form)

    def add_settings(self, settings_type: type[Settings], skip: Collection[str] = (), form: Any = None) -> None:
        """A control for each setting: in `form`, by default among the inputs, or under Advanced if so declared."""
        for declared in declarations(settings_type):
            if declared.name not in skip:
                control = SettingControl(self.store, settings_type, declared, self.guarded)
                self.add_control(
                    declared.label, control, declared.help, self.advanced_form if declared.advanced else form
                )

    def add_control(self, label: str, control: Any, tip: str = "", form: Any = None) -> Any:
        """`control` is anything with a `widget` and a `refresh()`."""
        control.widget.toolTip = tip
        (self.inputs_form if form is None else form).addRow(label, control.widget)
        self._controls.append(control)
        return control.widget

    def add_section(self, title: str, *, collapsed: bool = True) -> Any:
        """A folding form below the answer."""
        box = ctk.ctkCollapsibleButton()
        box.text, form = title, qt.QFormLayout(box)
        self.ui.detailsBox.layout().addWidget(box)
        box.collapsed = collapsed
        return form

    def add_button(self, text: str, action: Callable[[], object], layout: Any = None) -> Any:
        """By default beside the demo's button."""
        button = qt.QPushButton(text)
        self._connect(button, action)
        layout = self.ui.startRow.layout() if layout is None else layout
        (layout.addRow if isinstance(layout, qt.QFormLayout) else layout.addWidget)(button)
        return button

    def ask_where_to_save(self, title: str, name: str, file_filter: str) -> Path | None:
        """A name that is typed without a suffix gets that of `name`."""
        dialog = qt.QFileDialog(self.widget, title, name, file_filter)
        dialog.acceptMode, dialog.defaultSuffix = qt.QFileDialog.AcceptSave, Path(name).suffix
        return Path(dialog.selectedFiles()[0]) if dialog.exec_() else None

    def guarded(self, action: Callable[..., object]) -> Callable[..., None]:
        """`action`, with any error shown in the panel."""

        def run(*arguments: Any) -> None:
            self.error = ""
            try:
                action(*arguments)
            except Exception as error:
                self._show_error(error)
            self.refresh()

        return run

    def start(self, job: Job, then: Callable[[], object] | None = None) -> None:
        """Run a job in the background, in place of any other. `then` follows if it was published."""

        def end(error: BaseException | None) -> None:
            if error is not None:
                self._show_error(error)
            elif then:
                self.guarded(then)()

        self.runner.start(job, end)

    def export_report(self, path: Path) -> None:
        ensure_packages(*REPORTS)
        make = self.report_maker()
        self.start(
            Job(
                lambda progress: write_page(path, make(progress)),
                lambda _: slicer.util.showStatusMessage(f"Saved {path}"),
            )
        )

    def refresh(self) -> None:
        if self.store.scene.IsBatchProcessing():
            return
        try:
            self._refresh()
        except InputError as error:
            self.error = str(error)
        self.ui.errorLabel.text, self.ui.errorLabel.visible = error_html(self.error), bool(self.error)
        for label in self.widget.findChildren(qt.QLabel):
            if label.wordWrap and label.visible:
                fit_height(label)

    def cleanup(self) -> None:
        self._timer.stop()
        self.runner.cancel()
        wait_for_threads()
        self.store.scene.RemoveObserver(self._closing)

    def _tick(self) -> None:
        was_visible, self._is_visible = self._is_visible, self.widget.visible
        if not self._is_visible:
            return
        if not was_visible and not self.error:
            self.guarded(self._take_views_back)()
        if self._news:
            scroll_to(self._news.pop())
        self.refresh()

    def _present_inputs(self) -> None:
        show_only_this_panel(self.store)
        self.show_inputs()

    def _present(self) -> None:
        self._news = [self.ui.answerLabel] * _SETTLING_TICKS
        show_only_this_panel(self.store)
        self.show_result()

    def _take_views_back(self) -> None:
        is_current = self.store.answer and self.store.is_answer_current(self.inputs_fingerprint())
        if is_current and show_only_this_panel(self.store):
            self.show_result()

    def _refresh(self) -> None:
        for control in self._controls:
            control.refresh()
        missing, answer, inputs = self.missing(), self.store.answer, self.inputs_fingerprint()
        is_current = answer is not None and self.store.is_answer_current(inputs)
        if answer and not is_current and not self.runner.is_busy and inputs != self._failed_update:
            self._failed_update = inputs  # Each state is tried once, so a refusal does not repeat for ever.
            if job := self.update_job():
                self.error = ""
                self.start(job)
        if is_current:
            self._failed_update = None
        is_idle = not self.runner.is_busy
        self.ui.mainButton.enabled = is_idle and not missing
        self.ui.startRow.enabled = is_idle
        self.ui.hintLabel.text, self.ui.hintLabel.visible = missing, bool(missing)
        self.ui.progressRow.visible = not is_idle
        self.ui.answerLabel.text = answer_html(answer, is_current) if answer else ""
        self.ui.answerLabel.visible = self.ui.actionsRow.visible = answer is not None
        self.ui.reportButton.enabled = is_current and is_idle
        self.ui.jumpButton.visible = is_current and self.worst_point_ras() is not None
        self.refresh_details()

    def _connect(self, button: Any, action: Callable[[], object]) -> None:
        button.connect("clicked()", lambda: self.guarded(action)())

    def _ask_for_report(self) -> None:
        if path := self.ask_where_to_save("Export report", "report.html", "Web page (*.html)"):
            self.export_report(path)

    def _show_progress(self, share: float, step: str) -> None:
        self.ui.progressBar.value, self.ui.progressBar.format = int(100 * share), f"{step} %p%"

    def _show_error(self, error: BaseException) -> None:
        if isinstance(error, Cancelled):
            return
        if not isinstance(error, InputError):
            logging.error("Unexpected error", exc_info=error)
        self.error = str(error) if isinstance(error, InputError) else f"Unexpected error, see the log: {error!r}"
        self._news = [self.ui.errorLabel] * _SETTLING_TICKS

    def _on_close(self, *_: Any) -> None:
        self.runner.cancel()
        self.error = self.ui.answerLabel.text = ""
        self.forget()
