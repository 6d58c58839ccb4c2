"""Alarms across the top of the main window, whichever module is open."""

from collections.abc import Callable

import qt
import slicer

from thermal_ablation.gui.answer_view import without_flags
from thermal_ablation.gui.labels import fit_height
from thermal_ablation.report import Status
from thermal_ablation.workflows.live.events import Alarm

_MOST_SHOWN = 4


class AlarmBar:
    def __init__(self, acknowledge: Callable[[list[Alarm]], None]) -> None:
        self.shown: list[Alarm] = []
        self.label, self.button = qt.QLabel(), qt.QPushButton("Acknowledge")
        self.label.textFormat, self.label.wordWrap = qt.Qt.PlainText, True
        self.label.styleSheet = "color: white; font-size: 22px; font-weight: bold"
        self.button.styleSheet = "background: white; color: black; font-size: 18px; padding: 12px"
        self.button.connect("clicked()", lambda: acknowledge(self.shown))
        row = qt.QFrame()
        row.styleSheet = f"background: {Status.BAD.color}"
        layout = qt.QHBoxLayout(row)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.button)
        # A dock without a title bar or features cannot be closed or dragged away.
        self._dock = qt.QDockWidget()
        self._dock.objectName = "ThermalAblationAlarms"
        self._dock.setFeatures(qt.QDockWidget.NoDockWidgetFeatures)
        self._dock.setTitleBarWidget(qt.QWidget())
        self._dock.setWidget(row)
        if window := slicer.util.mainWindow():
            window.addDockWidget(qt.Qt.TopDockWidgetArea, self._dock)
        self._dock.hide()

    def show(self, alarms: list[Alarm]) -> None:
        newest = alarms[::-1][:_MOST_SHOWN]
        if newest and newest != self.shown:
            qt.QApplication.beep()
        self.shown = newest
        lines = [f"⚠ {alarm.raised_at[-8:]}  {without_flags(alarm.message)}" for alarm in self.shown]
        more = len(alarms) - len(self.shown)
        self.label.text = "\n".join([*lines, *([f"and {more} earlier"] if more else [])])
        self._dock.visible = bool(alarms) and slicer.util.mainWindow() is not None
        fit_height(self.label)

    def cleanup(self) -> None:
        self._dock.deleteLater()
