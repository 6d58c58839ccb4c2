"""Keeping wrapped text whole."""

from typing import Any


def fit_height(label: Any) -> None:
    """Tabs and docks squeeze a wrapped label when space is short, which would cut off a warning or an alarm."""
    state = f"{label.width} {label.text}"
    if label.property("fittedTo") != state:
        label.setProperty("fittedTo", state)
        label.minimumHeight = 0
        label.minimumHeight = max(label.heightForWidth(label.width), 0)
