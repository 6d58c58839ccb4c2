"""Each segment's tissue, and whether it is monitored."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt

from thermal_ablation.gui.inputs import narrow
from thermal_ablation.microwave.setup import Region
from thermal_ablation.microwave.tissues import TISSUES
from thermal_ablation.scene.microwave import inputs
from thermal_ablation.scene.segments import Segment
from thermal_ablation.scene.store import Store

_TISSUES: dict[str | None, str] = {None: "choose…", "none": "leave out", **{name: name for name in TISSUES}}
# By the number of limits.
_ROLES = ("no", "protect", "target")


class SegmentTable:
    def __init__(self, store: Store, guarded: Callable[..., Callable[..., None]]) -> None:
        self._store, self._guarded = store, guarded
        self._segments: list[Segment] = []
        self.widget = qt.QTableWidget(0, 4)
        self.widget.setHorizontalHeaderLabels(["Segment", "Tissue", "Monitor", "Rise limits (°C)"])
        self.widget.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        self.widget.verticalHeader().visible = False
        self.widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.widget.minimumHeight = 220

    def clear(self) -> None:
        self._segments, self.widget.rowCount = [], 0

    def refresh(self) -> None:
        if (segments := inputs.segments_of(self._store)) != self._segments:
            self.widget.rowCount, self._segments = 0, segments
            for row, segment in enumerate(segments):
                self._add_row(row, segment)
        for row, segment in enumerate(segments):
            tissue, role, limits = (self.widget.cellWidget(row, column) for column in (1, 2, 3))
            region = inputs.region_of(segment)
            limits_c = region.limits_c if region else ()
            self.widget.item(row, 0).setText(segment.name)
            if not tissue.view().visible and not role.view().visible:
                tissue.currentIndex = tissue.findText(_TISSUES.get(inputs.tissue_of(segment), ""))
                role.currentIndex = len(limits_c)
            if not limits.hasFocus():
                limits.text, limits.enabled = ", ".join(f"{limit:g}" for limit in limits_c), bool(region)

    def _add_row(self, row: int, segment: Segment) -> None:
        tissue, role, limits = narrow(qt.QComboBox()), qt.QComboBox(), qt.QLineEdit()
        tissue.addItems(list(_TISSUES.values()))
        role.addItems(list(_ROLES))
        limits.toolTip = "Rises above the baseline. A target is therapeutic between its two; above the last, it is hot."
        tissue.connect("activated(int)", lambda index: inputs.set_tissue(segment, list(_TISSUES)[index]))
        role.connect("activated(int)", partial(_choose_role, segment))
        limits.connect("editingFinished()", lambda: self._guarded(_type_limits)(segment, limits))
        self.widget.insertRow(row)
        self.widget.setItem(row, 0, qt.QTableWidgetItem())
        for column, control in enumerate((tissue, role, limits), 1):
            self.widget.setCellWidget(row, column, control)


def _choose_role(segment: Segment, limit_count: int) -> None:
    region = inputs.region_of(segment)
    if region is None or len(region.limits_c) != limit_count:
        inputs.set_limits(segment, ((), Region.protected("").limits_c, Region.target("").limits_c)[limit_count])


def _type_limits(segment: Segment, box: Any) -> None:
    if segment.vtk is not None and (region := inputs.region_of(segment)):
        inputs.set_limits(segment, Region.parse(segment.name, box.text, region.is_target).limits_c)
