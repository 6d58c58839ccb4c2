"""Runs in Slicer, for interfaces.py: from a click to its result, and the longest that the window stood still."""

import json
import sys
import time
from pathlib import Path

import slicer

from thermal_ablation.gui import views
from thermal_ablation.io.npv.cohort import read_cohort
from thermal_ablation.io.npv.model_file import MODEL_FILE
from thermal_ablation.scene.dose import loading as dose_loading
from thermal_ablation.scene.iceball import inputs as ice_inputs
from thermal_ablation.scene.iceball import loading as ice_loading
from thermal_ablation.scene.iceball.probes import find_job
from thermal_ablation.scene.microwave.sweeps import open_job as open_sweeps
from thermal_ablation.scene.npv import demo as npv_demo
from thermal_ablation.scene.npv import inputs as npv_inputs
from thermal_ablation.scene.registration import loading as visit_loading
from thermal_ablation.scene.registration.visits import assign
from thermal_ablation.scene.segments import Segment


def open_panel(module, tab=0):
    slicer.util.selectModule(module)
    widget = slicer.util.getModuleWidget(module)
    widget.tabs.currentIndex = tab
    return list(widget.panels.values())[tab]


def volume(name):
    return slicer.util.loadVolume(str(Path(f"{name}.nii.gz").resolve()))


def segment(name):
    node = slicer.util.loadSegmentation(str(Path(f"{name}.nii.gz").resolve()))
    return Segment(node, node.GetSegmentation().GetNthSegmentID(0))


def dose():
    panel, tumor = open_panel("DoseModelFit"), segment("tumor")

    def click():
        panel.start(dose_loading.open_job(panel.store, Path("dicom")), panel.show_inputs)
        yield
        panel.store.set_segment("tumor", tumor)
        yield from press_main(panel)

    return panel, click()


def margin():
    panel, scan, masks = open_panel("ThermalAblationAssessment"), volume("scan"), {}
    for role in ("tumor", "zone"):
        masks[role] = segment(role)
        assign(masks[role].node, scan)
    visit_loading.choose(panel.store, fixed=scan, **masks)
    return panel, press_main(panel)


def fit():
    panel = open_panel("DoseModelFit", 2)
    panel.store.set_value("table", str(Path("cohort.csv").resolve()))
    return panel, press_main(panel)


def probes():
    panel = open_panel("IceballSegmentation")
    ice_loading.choose(panel.store, {"baseline": volume("baseline"), "probe_count": 3})
    return panel, (panel.start(find_job(panel.store, 3)) for _ in range(1))


def iceball():
    panel = open_panel("IceballSegmentation")
    slicer.util.loadMarkups(str(Path("probes.mrk.json").resolve()))
    lines = slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")
    choices = {"baseline": volume("baseline"), "probes": lines, "tumors": [segment("tumor")], "probe_type": "IceRod"}
    ice_loading.choose(panel.store, choices)
    ice_inputs.choose_scans(panel.store, [volume(f"scan{number}") for number in range(5)], [3, 6, 9, 12, 15])
    return panel, press_main(panel)


def register():
    panel = open_panel("ThermalAblationAssessment")
    visit_loading.choose(panel.store, fixed=volume("after"), moving=volume("before"))
    return panel, press_main(panel)


def npv():
    import torch  # noqa: F401  Loading it is not part of the work.

    panel = open_panel("ThermalAblationAssessment", 1)
    npv_inputs.choose_model(panel.store, Path(MODEL_FILE))
    npv_demo.load_case(panel.store, read_cohort("case.csv")[0])
    return panel, press_main(panel)


def microwave():
    panel = open_panel("MWIMonitor")
    panel.demo_job().run()

    def click():
        panel.start(open_sweeps(panel.store, [Path("sweeps")], []))
        yield
        yield from press_main(panel)

    return panel, click()


def press_main(panel):
    panel.refresh()
    assert panel.ui.mainButton.enabled, panel.ui.hintLabel.text
    panel.ui.mainButton.click()
    yield


def timed(panel, steps):
    """Drawing is paused: without a graphics card it would be most of the time."""
    views.show_slices_and_3d()
    slicer.app.processEvents()
    stalls_s, started_s = [], time.process_time()
    with slicer.util.RenderBlocker():
        turn_s = time.thread_time()
        for _ in steps:
            while panel.runner.is_busy:
                slicer.app.processEvents()
                stalls_s.append(time.thread_time() - turn_s)
                turn_s = time.thread_time()
            assert not panel.error, panel.error
        return time.process_time() - started_s, max(stalls_s)


if __name__ == "__main__":
    Path("panel.json").write_text(json.dumps(timed(*globals()[sys.argv[-1]]())))
