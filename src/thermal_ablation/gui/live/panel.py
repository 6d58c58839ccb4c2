"""Start, replay, resume and finish a procedure."""

import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import qt
import slicer

from thermal_ablation.errors import InputError
from thermal_ablation.gui.dependencies import IMAGE_FILES, REPORTS, ensure_packages
from thermal_ablation.gui.inputs import VOLUMES, FolderInput
from thermal_ablation.gui.live.alarm_bar import AlarmBar
from thermal_ablation.gui.live.runner import LiveRunner
from thermal_ablation.gui.panel import Panel
from thermal_ablation.io.live.journal import PLAN_FILE
from thermal_ablation.io.staging import staged_folder
from thermal_ablation.progress import Progress
from thermal_ablation.report import Report
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.live.display import publish_segments
from thermal_ablation.scene.live.spool import SPOOL_FOLDER, Spool
from thermal_ablation.scene.live.starts import Start
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.spotlight import show_only_this_panel
from thermal_ablation.scene.store import Store
from thermal_ablation.settings import Settings
from thermal_ablation.workflows.live.events import Alarm
from thermal_ablation.workflows.live.follower import View
from thermal_ablation.workflows.live.session import LiveSession, LiveSettings
from thermal_ablation.workflows.publish import write_results


@dataclass(frozen=True)
class LiveKind:
    """`nodes` are labels of the volumes that can be the source, by the word that their files begin with."""

    start: Callable[[Store, Store], Start]
    demo: Start
    settings: Sequence[type[Settings]]
    nodes: Mapping[str, str]
    packages: Sequence[str]
    note: str


class LivePanel(Panel):
    """`case` is the store of the module's first tab, which holds the anatomy and the method's settings.

    `large_html` words the newest view and its time, for above the answer.
    """

    def __init__(self, case: Store, kind: LiveKind, large_html: Callable[[View, float], str] | None = None) -> None:
        super().__init__(Store(case.scene, f"{case.name}.Live"), "Start following")
        self._case, self._kind = case, kind
        self._settings_types: list[type[Settings]] = [LiveSettings, *kind.settings]
        self._unfinished_key = f"ThermalAblation/{case.name}/Unfinished"
        self._rehearsal: tempfile.TemporaryDirectory[str] | None = None
        self.live: LiveRunner | None = None
        self.alarm_bar = AlarmBar(self._acknowledge)
        self.ui.demoButton.text = "Replay a simulated case"
        self.resume_button = self.add_button("Resume", self._resume)
        note = qt.QLabel(kind.note)
        note.wordWrap = True
        self.inputs_form.addRow(note)
        self.add_control("Watch the folder", FolderInput(self.store, "source"), "It is only ever read.")
        for word, label in kind.nodes.items():
            self.add_node_input(word, label, VOLUMES, "In place of a folder: a volume that something else updates.")
        self.add_control(
            "Keep procedures in",
            FolderInput(self.store, "results"),
            "If blank, Slicer's scene folder.",
            self.advanced_form,
        )
        for group in self._settings_types:
            self.add_settings(group)
        self._large_html, self._large = large_html, qt.QLabel()
        self._large.wordWrap = True
        self.widget.layout().insertWidget(0, self._large)
        self.running_row = qt.QWidget()
        qt.QHBoxLayout(self.running_row).setContentsMargins(0, 0, 0, 0)
        self.ui.detailsBox.layout().addWidget(self.running_row)
        self.finish_button = self.add_button("Finish, and save the results", self._finish, self.running_row.layout())
        self._log = qt.QPlainTextEdit()
        self._log.readOnly = True
        self.add_section("Alarm log", collapsed=False).addRow(self._log)
        self._open_results = self.add_button("Open the report", self._show_report, self.ui.actionsRow.layout())

    def missing(self) -> str:
        if self.live or self.store.value("source") or any(map(self.store.node, list(self._kind.nodes)[:1])):
            return ""
        return "Choose the folder that the data arrives in, or replay the simulated case."

    def inputs_fingerprint(self) -> str:
        return ""

    def demo_job(self) -> Job:
        self._rehearsal = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        folder = Path(self._rehearsal.name)
        return self._start_job(self._kind.demo, folder, folder / SPOOL_FOLDER, is_rehearsal=True)

    def main_job(self) -> Job:
        has_nodes = any(map(self.store.node, self._kind.nodes))
        if has_nodes and self.store.value("source"):
            raise InputError("Both a folder and a volume are chosen as the source. Clear one.")
        parent = Path(self.store.value("results") or Path(slicer.app.defaultScenePath) / "ThermalAblation")
        folder = parent / f"{self._case.name} {datetime.now():%Y-%m-%d %H%M%S}"
        source = folder / SPOOL_FOLDER if has_nodes else Path(self.store.value("source"))
        return self._start_job(self._kind.start(self._case, self.store), folder, source)

    def show_result(self) -> None:
        if self.live:
            self.live.set_up_views()

    def refresh_details(self) -> None:
        is_running = self.live is not None
        self.running_row.visible = is_running
        # An answer without numbers is stale or in doubt, and then nothing else may look current either.
        views = self.live.session.views if self.live and self.live.answer.numbers else []
        self._large.text = (
            self._large_html(views[0], self.live.session.time_s) if self.live and views and self._large_html else ""
        )
        self._large.visible = bool(self._large.text)
        for widget in (self.ui.startRow, self.ui.inputsBox, self.ui.mainButton, self.ui.advancedBox):
            widget.visible = not is_running
        self.ui.reportButton.hide()
        self._open_results.visible = not is_running and self.store.value("finished") is not None
        self.resume_button.text = "Resume the unfinished procedure" if self._unfinished() else "Resume…"
        if self._log.plainText != (text := "\n".join(self.store.value("log", []))):
            self._log.plainText = text

    def forget(self) -> None:
        self._stop()
        self._log.plainText = ""

    def cleanup(self) -> None:
        self._stop()
        self.alarm_bar.cleanup()
        super().cleanup()

    def resume(self, folder: Path) -> None:
        ensure_packages(*self._kind.packages, *IMAGE_FILES, *REPORTS)
        self.start(Job(lambda progress: LiveSession(folder), self._follow))

    def _start_job(self, start: Start, folder: Path, source: Path, *, is_rehearsal: bool = False) -> Job:
        ensure_packages(*self._kind.packages, *IMAGE_FILES, *REPORTS)
        settings = [self.store.settings(group) for group in self._settings_types]

        def compute(progress: Progress) -> LiveSession:
            if source.parent == folder:
                source.mkdir(parents=True)
            start(folder, source, settings)
            return LiveSession(folder)

        return Job(compute, lambda session: self._follow(session, is_rehearsal))

    def _follow(self, session: LiveSession, is_rehearsal: bool = False) -> None:
        folder, spool = session.journal.folder, None
        nodes = {word: node for word in self._kind.nodes if (node := self.store.node(word))}
        if not is_rehearsal:
            qt.QSettings().setValue(self._unfinished_key, str(folder))
            qt.QSettings().sync()
            if Path(session.journal.plan["source"]) == (folder / SPOOL_FOLDER).resolve():
                spool = Spool(folder / SPOOL_FOLDER, nodes, (folder / PLAN_FILE).stat().st_mtime) if nodes else None
                self.error = "" if nodes else "No new frames can arrive. Finish, choose the volumes again, and resume."
        self.store.set_value("finished", None)
        show_only_this_panel(self.store)
        procedure = Store(self.store.scene, f"{self.store.name}.{time.time_ns()}").parameter_node
        self.live = LiveRunner(session, Outputs(self.store.scene, self.store.name, procedure), spool, self._updated)

    def _updated(self, error: BaseException | None) -> None:
        if self.live is None:
            return
        session = self.live.session
        if error is not None:
            self._show_error(error)
            session.events.alarm("fault", f"The monitor has failed: {error}", session.time_s, from_data=False)
        self.store.set_answer(None if error else self.live.answer)
        self.store.set_value(
            "log", [f"{alarm.raised_at[-8:]}  {alarm.message}" for alarm in session.events.alarms[::-1]]
        )
        self.alarm_bar.show(session.events.unacknowledged)

    def _acknowledge(self, alarms: list[Alarm]) -> None:
        if self.live:
            self.live.session.events.acknowledge(alarms, self.live.session.time_s)
        self.alarm_bar.show(self.live.session.events.unacknowledged if self.live else [])

    def _unfinished(self) -> Path | None:
        remembered = qt.QSettings().value(self._unfinished_key)
        return Path(remembered) if remembered and (Path(remembered) / PLAN_FILE).exists() else None

    def _resume(self) -> None:
        if folder := self._unfinished() or qt.QFileDialog.getExistingDirectory(self.widget, "A procedure's folder"):
            self.resume(Path(folder))

    def _finish(self) -> None:
        live = self.live
        assert live is not None

        def write(progress: Progress) -> Report:
            with staged_folder(live.session.journal.folder) as scratch:
                report = live.session.finish(scratch)
                write_results(scratch, report)
            return report

        def publish(report: Report) -> None:
            publish_segments(live.outputs, live.session.views)
            self.store.set_answer(report.answer)
            self.store.set_value("finished", str(live.session.journal.folder))
            self._stop()

        live.stop(lambda: self.start(Job(write, publish)))

    def _stop(self) -> None:
        if self.live:
            self.live.stop()
            if self._unfinished() == self.live.session.journal.folder:
                qt.QSettings().remove(self._unfinished_key)
        self.live = None
        self.alarm_bar.show([])

    def _show_report(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(Path(self.store.value("finished")) / "report.html")))
