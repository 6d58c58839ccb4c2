"""The time from moving a probe, in desktop Slicer, until the scan in the views and then the whole answer are new.

Slicer --no-splash --testing --additional-module-paths IceballSegmentation --python-script benchmarks/iceball_panel.py
"""

import time

import numpy as np
import slicer

from thermal_ablation.progress import no_progress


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

store, shown_s, whole_s = panel.store, [], []
line = store.nodes("probes")[0]
for _ in range(7):
    earlier, started = store.value("shown_answer")["key"], clocks()
    right, anterior, superior = line.GetNthControlPointPositionWorld(0)
    line.SetNthControlPointPositionWorld(0, (right + 0.3, anterior, superior))
    shown_s.append(wait_until(lambda key=earlier: store.value("shown_answer")["key"] != key) - started)
    whole_s.append(wait_until(lambda: not panel.runner.is_busy) - started)

compute_s, publish_s = [], []
for _ in range(7):
    line.SetNthControlPointPositionWorld(0, np.add(tuple(line.GetNthControlPointPositionWorld(0)), (0, 0.3, 0)))
    started = time.thread_time()
    job = panel.session.shown_scan_job()
    result = job.compute(no_progress)
    computed = time.thread_time()
    job.publish(result)
    compute_s.append(computed - started)
    publish_s.append(time.thread_time() - computed)

for name, seconds in (("The scan in the views", shown_s), ("All five scans", whole_s)):
    print("{}: {:.2f} s, or {:.2f} CPU seconds with rendering".format(name, *np.median(seconds, axis=0)))
for step, seconds in (("compute", compute_s), ("publish", publish_s)):
    print(f"Of which {step}: {np.median(seconds):.2f} CPU seconds")
