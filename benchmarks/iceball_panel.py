"""The time from moving a probe, in desktop Slicer, until the scan in the views and then the whole answer are new.

Slicer --no-splash --testing --additional-module-paths IceballSegmentation --python-script benchmarks/iceball_panel.py
"""

import statistics
import time

import slicer


def wait_until(condition):
    while not condition():
        slicer.app.processEvents()
    return time.perf_counter()


slicer.util.selectModule("IceballSegmentation")
panel = slicer.util.getModuleWidget("IceballSegmentation").panel
for button in (panel.ui.demoButton, panel.ui.mainButton):
    panel.refresh()
    button.click()
    wait_until(lambda: not panel.runner.is_busy)

store, shown_s, whole_s = panel.store, [], []
line = store.nodes("probes")[0]
for _ in range(7):
    earlier, started = store.value("shown_answer")["key"], time.perf_counter()
    right, anterior, superior = line.GetNthControlPointPositionWorld(0)
    line.SetNthControlPointPositionWorld(0, (right + 0.3, anterior, superior))
    shown_s.append(wait_until(lambda key=earlier: store.value("shown_answer")["key"] != key) - started)
    whole_s.append(wait_until(lambda: not panel.runner.is_busy) - started)
print(f"Scan in the views: {statistics.median(shown_s):.2f} s. All five scans: {statistics.median(whole_s):.2f} s.")
