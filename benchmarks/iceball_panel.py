"""The time from an edit, in desktop Slicer, until the scan in the views and then the whole answer are new.

The first includes drawing the edit itself, and ends when the new nodes are ready to be drawn.

Slicer --no-splash --testing --additional-module-paths IceballSegmentation --python-script benchmarks/iceball_panel.py
"""

import time

import numpy as np
import slicer

from thermal_ablation.geometry import Volume
from thermal_ablation.scene.iceball import corrections, display
from thermal_ablation.scene.segments import write_segment
from thermal_ablation.scene.volumes import volume_from_node


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def wait_until(condition):
    while not condition():
        slicer.app.processEvents()
    return clocks()


slicer.util.selectModule("IceballSegmentation")
panel = slicer.util.getModuleWidget("IceballSegmentation").panel
for button in (panel.ui.demoButton, panel.ui.mainButton):
    panel.refresh()
    button.click()
    wait_until(lambda: not panel.runner.is_busy)

store = panel.store
line, scan = store.nodes("probes")[0], display.shown_scan(store)
stroke, grid = corrections.stroke_segment(store, scan, "not_ice"), volume_from_node(scan).grid
from_tip_mm = np.linalg.norm(grid.points_ras() - tuple(line.GetNthControlPointPositionWorld(0)), axis=-1)


def paint(number):
    write_segment(stroke.node, stroke.id, Volume(from_tip_mm < 3 + number / 2, grid, stroke.name), "#ffffff")


def move_probe(_):
    line.SetNthControlPointPositionWorld(0, np.add(tuple(line.GetNthControlPointPositionWorld(0)), (0.3, 0, 0)))


for name, edit in (("A stroke on the last scan", paint), ("Moving a probe", move_probe)):
    shown_s, whole_s = [], []
    for number in range(9):
        earlier = store.value("shown_answer")["key"]
        edit(number)
        started = clocks()
        shown_s.append(wait_until(lambda key=earlier: store.value("shown_answer")["key"] != key) - started)
        whole_s.append(wait_until(lambda: store.is_answer_current(panel.inputs_fingerprint())) - started)
    for what, seconds in (("the scan in the views", shown_s), ("the whole answer", whole_s)):
        print("{}, {}: {:.2f} s, or {:.2f} CPU seconds with rendering".format(name, what, *np.median(seconds, axis=0)))
