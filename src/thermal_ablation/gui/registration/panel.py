"""From scans of several visits to a margin."""

from functools import partial
from typing import Any

import qt
import slicer

from thermal_ablation.errors import InputError
from thermal_ablation.gui import views
from thermal_ablation.gui.inputs import VOLUMES, NodeInput, SegmentInput
from thermal_ablation.gui.panel import Panel
from thermal_ablation.gui.registration.visit_table import VisitTable
from thermal_ablation.registration import RegistrationSettings
from thermal_ablation.registration.nonperfused import NonperfusedSettings
from thermal_ablation.report import Report
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.margin_display import worst_point_ras
from thermal_ablation.scene.registration import loading, measure, nonperfused, visits
from thermal_ablation.scene.registration.visits import VisitStore
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.assessment import MarginSettings

_FLICKER_MS = 500
_SCAN_NAMES = {"fixed": "reference scan", "moving": "scan to align"}


class VisitsPanel(Panel):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "Align and assess")
        self._visit, self._tried_click = VisitStore(store), ""
        self.add_node_input("fixed", "Reference scan", VOLUMES, "It stays where it is. Usually the latest visit's.")
        self.add_node_input("moving", "Scan to align", VOLUMES, "Another visit's, best of the same contrast.")
        self.add_segment_input("tumor", "Tumour")
        self.add_segment_input("zone", "Treated zone", "A non-perfused volume, a dose lesion, an iceball or any other.")
        zone_row = qt.QHBoxLayout()
        self.inputs_form.addRow("", zone_row)
        self.click_button = self.add_button("Click in non-perfused tissue", self._place_seed, zone_row)
        self.edit_button = self.add_button("Edit…", self._edit_zone, zone_row)
        self.add_segment_input("structures", "Structures at risk", several=True)
        self.add_settings(MarginSettings)
        self.add_settings(RegistrationSettings)

        self._look_row = qt.QWidget()
        self.ui.detailsBox.layout().addWidget(self._look_row)
        looks = qt.QHBoxLayout(self._look_row)
        looks.setContentsMargins(0, 0, 0, 0)
        self.board_button = self.add_button("Checkerboard", self._show_checkerboard, looks)
        self.flicker_button = self.add_button("Flicker", self._toggle_flicker, looks)
        self.flicker_button.checkable = True
        self.add_button("Reference only", lambda: self._show(self.store.node("fixed")), looks)
        self._flicker, self._is_moving_shown = qt.QTimer(), False
        self._flicker.timeout.connect(self._swap_layers)

        self._visits = self.add_section("Visits")
        self.visit_table = VisitTable(store)
        self._visits.addRow(self.visit_table.widget)
        guides = self.add_section("Landmarks and masks of the scan to align")
        for role, name in _SCAN_NAMES.items():
            points = NodeInput(self._visit, f"{role}_landmarks", ("vtkMRMLMarkupsFiducialNode",), can_create=True)
            self.add_control(f"On the {name}", points, "The same points, in the same order, on both scans.", guides)
            self.add_button(f"Place points on the {name}", partial(self._place_landmarks, role), guides)
        for role, name in _SCAN_NAMES.items():
            mask = SegmentInput(self._visit, f"{role}_mask")
            self.add_control(f"Mask of the {name}", mask, "Only tissue inside it is matched.", guides)
        quality = self.add_section("Registration quality")
        self._tables = [slicer.qMRMLTableView() for _ in range(3)]
        for table in self._tables:
            quality.addRow(table)

        tip = "Where the non-perfused volume is segmented; by default the reference scan."
        self.add_node_input("contrast", "Contrast scan", VOLUMES, tip, self.advanced_form)
        self.add_settings(NonperfusedSettings)
        self._threshold = qt.QLabel()
        self.advanced_form.addRow("Threshold last used", self._threshold)

    def missing(self) -> str:
        missing = measure.missing(self.store)
        if "under Visits" in missing:
            self._visits.parentWidget().collapsed = False
        return missing

    def demo_job(self) -> Job:
        return loading.demo_job(self.store)

    def main_job(self) -> Job:
        return measure.assess_job(self.store)

    def update_job(self) -> Job | None:
        return measure.assess_job(self.store) if measure.can_measure(self.store) else None

    def inputs_fingerprint(self) -> str:
        return measure.answer_fingerprint(self.store)

    def report(self) -> Report:
        return measure.report_of(self.store)

    def worst_point_ras(self) -> Any:
        return worst_point_ras(measure.outputs_of(self.store))

    def show_inputs(self) -> None:
        measure.outputs_of(self.store).show_only_this_case()
        views.show_slices_and_3d()
        self._show(self.store.node("fixed"), fit=True)

    def show_result(self) -> None:
        self.show_inputs()
        if (point_ras := self.worst_point_ras()) is not None:
            views.jump_to(point_ras, 80)
        elif self.store.node("moving"):
            self._show_checkerboard()

    def refresh_details(self) -> None:
        self.visit_table.refresh()
        self.edit_button.enabled = self.store.segment("zone") is not None
        self._look_row.visible = self._checkerboard() is not None
        threshold = self.store.value("threshold")
        self._threshold.text = "" if threshold is None else f"{threshold:.4g}"
        for index, view in enumerate(self._tables):
            table = self.store.node("fixed") and measure.outputs_of(self.store).find(f"quality {index}")
            if table != view.mrmlTableNode():
                view.setMRMLTableNode(table)
            view.visible = table is not None
        # Each click is tried once, so that Cancel stops it for good.
        click = nonperfused.request(self.store) if nonperfused.is_due(self.store) else ""
        if click != self._tried_click and not self.runner.is_busy:
            self._tried_click = click
            if click:
                self.error = ""
                self.start(nonperfused.segment_job(self.store))

    def forget(self) -> None:
        self._stop_flicker()
        self._tried_click = ""
        for view in self._tables:
            view.setMRMLTableNode(None)

    def cleanup(self) -> None:
        self._stop_flicker()
        super().cleanup()

    def _checkerboard(self) -> Any:
        return self.store.node("moving") and self._visit.outputs.find("checkerboard")

    def _show(self, background: Any, *, fit: bool = False) -> None:
        self._stop_flicker()
        if fit:
            views.show_volumes(background)
        else:
            slicer.util.setSliceViewerLayers(background=background, foreground=None)

    def _show_checkerboard(self) -> None:
        self._show(self._checkerboard())

    def _toggle_flicker(self) -> None:
        if self._flicker.active:
            self._show(self.store.node("fixed"))
            return
        self._is_moving_shown = False
        slicer.util.setSliceViewerLayers(self.store.node("fixed"), self.store.node("moving"), foregroundOpacity=0)
        self._flicker.start(_FLICKER_MS)

    def _swap_layers(self) -> None:
        self._is_moving_shown = self.widget.visible and not self._is_moving_shown
        slicer.util.setSliceViewerLayers(foregroundOpacity=float(self._is_moving_shown))
        if not self.widget.visible:
            self._stop_flicker()

    def _stop_flicker(self) -> None:
        self._flicker.stop()
        self.flicker_button.checked = False

    def _place_seed(self) -> None:
        seed = nonperfused.empty_seed(self.store)
        self._show(nonperfused.contrast_scan(self.store))
        views.place_points(seed)

    def _place_landmarks(self, role: str) -> None:
        if self.store.node("fixed") is None or self.store.node("moving") is None:
            raise InputError("Choose both scans first.")
        scan, points = self.store.node(role), self._visit.node(f"{role}_landmarks")
        if points is None:
            name = self.store.scene.GenerateUniqueName(role.capitalize())
            points = self.store.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", name)
            self._visit.set_node(f"{role}_landmarks", points)
        visits.assign(points, scan)
        points.SetDisplayVisibility(True)
        self._show(scan)
        views.place_points(points, several=True)

    def _edit_zone(self) -> None:
        if zone := self.store.segment("zone"):
            visit, contrast = visits.visit_of(self.store, zone.node), nonperfused.contrast_scan(self.store)
            views.edit_segment(zone, contrast if contrast and visits.visit_of(self.store, contrast) == visit else visit)
