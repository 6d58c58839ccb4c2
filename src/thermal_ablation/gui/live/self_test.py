"""The check of a Live tab that each module's Test class runs."""

import json
from pathlib import Path
from typing import Any

import slicer

from thermal_ablation.workflows.live.session import LiveSettings


def check_live(test: Any, item_count: int) -> None:
    """Replay the simulated case, acknowledge its alarms and finish; then close the scene under a second replay."""
    panel = test.open_module().panels["Live"]
    panel.store.set_settings(LiveSettings(replay_speed=1000))
    test.click(panel, panel.ui.demoButton)
    test.wait_until(lambda: panel.live.session.item_count == item_count and panel.alarm_bar.shown)
    while panel.live.session.events.unacknowledged:
        panel.alarm_bar.button.click()
    panel.finish_button.click()
    test.wait_until(lambda: panel.live is None or panel.error)
    test.assertEqual(panel.error, "")
    result = json.loads((Path(panel.store.value("finished")) / "result.json").read_text("utf-8"))
    test.assertEqual(result["items"], item_count)
    test.assertTrue(all(alarm["acknowledged_at"] for alarm in result["alarm_log"]))

    panel.store.set_settings(LiveSettings())
    test.click(panel, panel.ui.demoButton)
    test.wait_until(lambda: panel.live.session.views)
    slicer.mrmlScene.Clear()
    test.wait_until(lambda: panel.live is None)
    test.assertIsNone(panel.store.answer)
    test.assertEqual(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"), [])
