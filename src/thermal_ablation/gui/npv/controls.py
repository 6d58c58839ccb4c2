"""What the two tabs share."""

from collections.abc import Callable
from pathlib import Path

import qt
import slicer

from thermal_ablation import __version__
from thermal_ablation.gui.dependencies import IMAGE_FILES, REPORTS, ensure_packages


def ensure_networks() -> None:
    ensure_packages("torch", "monai", "einops", "safetensors")


def ensure_commands() -> None:
    ensure_networks()
    ensure_packages("tqdm", *REPORTS, *IMAGE_FILES)


def demo_folder() -> Path:
    return Path(slicer.app.temporaryPath) / "ThermalAblation" / f"npv_demo_{__version__}"


class PathControl:
    """A path that is typed or browsed for. `read` gives the stored one, and `choose` stores another."""

    def __init__(
        self, read: Callable[[], str], choose: Callable[[str], object], browse: Callable[[], str], blank: str = ""
    ) -> None:
        self._read, self._choose, self._shown = read, choose, ""
        self.widget, self.edit, button = qt.QWidget(), qt.QLineEdit(), qt.QToolButton()
        self.edit.placeholderText, button.text = blank, "…"
        row = qt.QHBoxLayout(self.widget)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.edit)
        row.addWidget(button)
        self.edit.connect("editingFinished()", self._typed)
        button.connect("clicked()", lambda: (path := browse()) and choose(path))

    def _typed(self) -> None:
        if self.edit.modified:
            typed = self.edit.text.strip()
            self.edit.text = self._shown  # A refused path gives way to the stored one.
            self._choose(typed)

    def refresh(self) -> None:
        if self._shown != (stored := self._read()):
            self.edit.text = self._shown = stored
