"""Keeping text whole and in view."""

from typing import Any

import qt


def fit_height(label: Any) -> None:
    """Tabs and docks squeeze a wrapped label when space is short, which would cut off a warning or an alarm."""
    state = f"{label.width} {label.text}"
    if label.property("fittedTo") != state:
        label.setProperty("fittedTo", state)
        label.minimumHeight = 0
        label.minimumHeight = max(label.heightForWidth(label.width), 0)


def scroll_to(label: Any) -> None:
    """On a laptop the answer and any error lie below the inputs, out of sight."""
    area = label.parentWidget()
    while area and not area.inherits("QScrollArea"):
        area = area.parentWidget()
    if area and label.visible:
        top = label.mapTo(area.widget(), qt.QPoint(0, 0)).y()
        for y in (top + label.height, top):  # The top last, so that it wins if the label is the taller.
            area.ensureVisible(0, y, 0, 8)
