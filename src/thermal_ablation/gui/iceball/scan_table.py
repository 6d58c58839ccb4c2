"""The scene's volumes and sequences as a table in which the user ticks the scans and gives their minutes."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from thermal_ablation.errors import InputError
from thermal_ablation.scene.iceball import inputs
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import proxy_of

_ACQUISITION_TIME_TAG = "0008,0032"
_IMAGE_CLASS = "vtkMRMLScalarVolumeNode"
_ROW_PIXELS = 20
_MOST_ROWS = 5


class ScanTable:
    def __init__(self, store: Store, guard: Callable[..., Any]) -> None:
        self._store = store
        self._rows: list[tuple[str, str, bool, float | None]] | None = None
        self.widget = qt.QTableWidget(0, 2)
        self.widget.setHorizontalHeaderLabels(["Scan", "Minutes"])
        self.widget.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        self.widget.verticalHeader().hide()
        self.widget.verticalHeader().minimumSectionSize = self.widget.verticalHeader().defaultSectionSize = _ROW_PIXELS
        self.widget.connect("cellChanged(int,int)", guard(self._changed))

    def refresh(self) -> None:
        store = self._store
        sequences = [node for node in slicer.util.getNodesByClass(inputs.SEQUENCE_CLASS) if _holds_images(node)]
        # A sequence's proxy changes as it plays, so it is no scan.
        proxies = [proxy_of(node) for node in sequences]
        volumes = [
            node for node in slicer.util.getNodesByClass(_IMAGE_CLASS) if _is_image(node) and node not in proxies
        ]
        for node in volumes:
            _note_dicom_time(node)
        baseline, chosen = store.node("baseline"), store.nodes("scans")
        rows = [
            (node.GetID(), node.GetName(), node in chosen, inputs.minutes_of(store, node))
            for node in volumes
            if node != baseline
        ]
        rows += [(node.GetID(), f"{node.GetName()} (all frames)", False, None) for node in sequences]
        if rows == self._rows:
            return
        self._rows = rows
        self.widget.blockSignals(True)
        self.widget.setRowCount(len(rows))
        for row, (_, name, is_chosen, minutes) in enumerate(rows):
            item = qt.QTableWidgetItem(name)
            item.setFlags(qt.Qt.ItemIsEnabled | qt.Qt.ItemIsUserCheckable)
            item.setCheckState(qt.Qt.Checked if is_chosen else qt.Qt.Unchecked)
            self.widget.setItem(row, 0, item)
            self.widget.setItem(row, 1, qt.QTableWidgetItem("" if minutes is None else f"{minutes:.3g}"))
        self.widget.blockSignals(False)
        header_pixels = self.widget.horizontalHeader().sizeHint.height()
        self.widget.setFixedHeight(header_pixels + _ROW_PIXELS * min(max(len(rows), 1), _MOST_ROWS) + 4)

    def _changed(self, row: int, column: int) -> None:
        assert self._rows
        store, node, item = (
            self._store,
            self._store.scene.GetNodeByID(self._rows[row][0]),
            self.widget.item(row, column),
        )
        is_chosen = item.checkState() == qt.Qt.Checked
        if node.IsA(inputs.SEQUENCE_CLASS):
            self._rows = None  # Its frames are ticked in its place.
            frames = inputs.unpack_sequence(store, node)
            store.set_nodes("scans", [*(scan for scan in store.nodes("scans") if scan not in frames), *frames])
            return
        if column == 1:
            self._rows = None  # A refused entry gives way to the stored value.
            try:
                inputs.set_minutes(node, float(item.text().replace(",", ".")) if item.text().strip() else None)
            except ValueError as error:
                raise InputError(f"'{item.text()}' is not a number of minutes.") from error
            is_chosen = True
        others = [scan for scan in store.nodes("scans") if scan != node]
        store.set_nodes("scans", [*others, node] if is_chosen else others)


def _is_image(node: Any) -> bool:
    return node.GetClassName() == _IMAGE_CLASS and not node.GetHideFromEditors()


def _holds_images(sequence: Any) -> bool:
    return sequence.GetDataNodeClassName() == _IMAGE_CLASS


def _note_dicom_time(node: Any) -> None:
    """For a volume that Slicer's DICOM browser has loaded."""
    uids, database = node.GetAttribute("DICOM.instanceUIDs"), getattr(slicer, "dicomDatabase", None)
    if uids and database and node.GetAttribute(inputs.TIME_ATTRIBUTE) is None:
        from thermal_ablation.io.iceball import seconds_from_midnight

        time_s = seconds_from_midnight(database.instanceValue(uids.split()[0], _ACQUISITION_TIME_TAG))
        node.SetAttribute(inputs.TIME_ATTRIBUTE, "" if time_s is None else repr(time_s))
