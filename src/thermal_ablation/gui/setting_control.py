"""A panel's control for one setting, made from its declaration."""

import dataclasses
from collections.abc import Callable
from typing import Any

import qt

from thermal_ablation.gui.inputs import narrow
from thermal_ablation.scene.store import Store
from thermal_ablation.settings import Declaration, Settings


class SettingControl:
    """`guard` wraps a callback so that a refused value shows in the panel."""

    def __init__(self, store: Store, settings_type: type[Settings], declared: Declaration, guard: Callable[..., Any]):
        self._store, self._type, self._declared = store, settings_type, declared
        self._choices = [*([None] if declared.optional else []), *declared.choices]
        self._shown: Any = object()
        if declared.kind is bool:
            self.widget = qt.QCheckBox()
            self.widget.connect("clicked(bool)", guard(self._set))
        elif declared.choices:
            self.widget = narrow(qt.QComboBox())
            self.widget.addItems(["automatic" if choice is None else str(choice) for choice in self._choices])
            self.widget.connect("activated(int)", guard(lambda index: self._set(self._choices[index])))
        else:
            # A spin box would round the value, and cannot be left blank for "automatic".
            self.widget = qt.QLineEdit()
            self.widget.placeholderText = "automatic" if declared.optional else "none" if declared.kind is tuple else ""
            self.widget.connect("editingFinished()", guard(self._typed))
        self.widget.objectName = declared.name
        self.widget.toolTip = declared.help

    def _typed(self) -> None:
        if self.widget.modified:
            self._shown = object()  # A refused entry gives way to the stored value.
            self.widget.modified = False
            self._set(self._declared.parse(self.widget.text))

    def _set(self, value: Any) -> None:
        settings = self._store.settings(self._type)
        self._store.set_settings(dataclasses.replace(settings, **{self._declared.name: value}))

    def refresh(self) -> None:
        value = self._store.value(self._type.__name__, {}).get(self._declared.name, self._declared.default)
        if value == self._shown:
            return
        self._shown = value
        if self._declared.kind is bool:
            self.widget.checked = value
        elif self._declared.choices:
            self.widget.currentIndex = self._choices.index(value)
        elif self._declared.kind is tuple:
            self.widget.text = "; ".join(f"{number:.10g}" for number in value)
        else:
            self.widget.text = "" if value is None else value if self._declared.kind is str else f"{value:.10g}"
