"""A row for each image and segmentation, with the visit that it belongs to."""

from typing import Any

import qt

from thermal_ablation.gui.inputs import narrow
from thermal_ablation.scene.registration import visits
from thermal_ablation.scene.store import Store


class VisitTable:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._shown: list[Any] = []
        self._boxes: list[Any] = []
        self.widget = qt.QTableWidget(0, 2)
        self.widget.setHorizontalHeaderLabels(["Image, segmentation or points", "Visit"])
        self.widget.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        self.widget.verticalHeader().visible = False
        self.widget.editTriggers = qt.QAbstractItemView.NoEditTriggers
        self.widget.selectionMode = qt.QAbstractItemView.NoSelection

    def refresh(self) -> None:
        scans = visits.known_visits(self._store)
        nodes = [node for node in visits.assignable(self._store) if node not in scans]
        shown = [[(node.GetID(), node.GetName()) for node in group] for group in (scans, nodes)]
        if shown != self._shown:
            self._shown = shown
            self._rebuild(*shown)
        for node, box in zip(nodes, self._boxes, strict=True):
            if not box.view().visible:
                box.currentIndex = [None, *scans].index(visits.visit_of(self._store, node))

    def _rebuild(self, scans: list[tuple[str, str]], nodes: list[tuple[str, str]]) -> None:
        self.widget.setRowCount(0)
        self.widget.setRowCount(len(nodes))
        self._boxes = [narrow(qt.QComboBox()) for _ in nodes]
        for row, ((node_id, name), box) in enumerate(zip(nodes, self._boxes, strict=True)):
            box.addItems(["None", *(scan_name for _, scan_name in scans)])
            box.connect("activated(int)", lambda index, node_id=node_id: self._assign(node_id, index))
            self.widget.setItem(row, 0, qt.QTableWidgetItem(name))
            self.widget.setCellWidget(row, 1, box)

    def _assign(self, node_id: str, index: int) -> None:
        visits.assign(self._store.scene.GetNodeByID(node_id), [None, *visits.known_visits(self._store)][index])
