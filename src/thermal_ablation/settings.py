"""Settings are declared once, as a frozen dataclass. Flags, panel controls and saved scenes derive from it."""

import dataclasses
import math
import numbers
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from thermal_ablation.errors import InputError


def setting(
    default: Any,
    label: str,
    help: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    choices: tuple[Any, ...] = (),
    advanced: bool = False,
    flag: str | None = None,
) -> Any:
    """Declare a field of type bool, int, float, str or tuple[float, ...]. `X | None` adds "automatic".

    `label` carries the unit. The flag is the field's name with dashes, unless `flag` gives another.
    """
    declared = {"label": label, "help": help, "minimum": minimum, "maximum": maximum}
    return dataclasses.field(
        default=default, metadata={**declared, "choices": choices, "advanced": advanced, "flag": flag}
    )


@dataclass(frozen=True)
class Declaration:
    """Everything that an interface needs to offer one setting."""

    name: str
    kind: type
    optional: bool
    default: Any
    label: str
    help: str
    minimum: float | None
    maximum: float | None
    choices: tuple[Any, ...]
    advanced: bool
    flag: str

    def check(self, value: Any) -> None:
        if value is None and self.optional:
            return
        if self.kind is tuple:
            if not isinstance(value, tuple):
                self._refuse("a tuple of numbers", value)
            for number in value:
                self._check_number(number)
        elif self.choices:
            if value not in self.choices:
                self._refuse("one of " + ", ".join(map(str, self.choices)), value)
        elif self.kind in (int, float):
            self._check_number(value)
        elif not isinstance(value, self.kind):
            self._refuse("on or off" if self.kind is bool else "text", value)

    def parse(self, text: str) -> Any:
        """A value as typed into a panel. A decimal comma is fine; lists are separated by semicolons or spaces."""
        text = text.strip()
        if self.kind is str or (self.optional and not text):
            return text or (None if self.optional else "")
        words = re.split(r"[;\s]+|,\s+", text) if self.kind is tuple else [text]
        if any(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", word) for word in words):
            self._refuse("written without a comma before three digits, which may mean thousands or decimals", text)
        if self.kind is tuple and len(words) == 1 and "," in text:
            self._refuse("numbers with semicolons between them and decimal points", text)
        try:
            values = [float(word.rstrip(",").replace(",", ".")) for word in words if word or self.kind is not tuple]
        except ValueError:
            self._refuse("numbers with semicolons between them" if self.kind is tuple else "a number", text)
        if self.kind is tuple:
            return tuple(values)
        return int(values[0]) if self.kind is int and values[0].is_integer() else values[0]

    def _check_number(self, value: Any) -> None:
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            self._refuse("a finite number", value)
        if self.kind is int and not isinstance(value, numbers.Integral):
            self._refuse("a whole number", value)
        if self.minimum is not None and float(value) < self.minimum:
            self._refuse(f"at least {self.minimum:g}", value)
        if self.maximum is not None and float(value) > self.maximum:
            self._refuse(f"at most {self.maximum:g}", value)

    def _refuse(self, expected: str, value: Any) -> typing.NoReturn:
        raise InputError(f"{self.label} ({self.flag}) must be {expected}, not {value!r}.")


@dataclass(frozen=True)
class Settings:
    """Base of every feature's settings: checks each field against its declaration."""

    def __post_init__(self) -> None:
        for declaration in declarations(type(self)):
            declaration.check(getattr(self, declaration.name))

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Take this class's fields from `values`; the others keep their defaults."""
        given = {field.name: values[field.name] for field in dataclasses.fields(cls) if field.name in values}
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in given.items()})


def declarations(settings_type: type) -> tuple[Declaration, ...]:
    hints = typing.get_type_hints(settings_type)
    found = []
    for field in dataclasses.fields(settings_type):
        hint = hints[field.name]
        optional = type(None) in typing.get_args(hint)
        if optional:
            hint = typing.get_args(hint)[0]
        declared = {**field.metadata, "flag": field.metadata["flag"] or "--" + field.name.replace("_", "-")}
        found.append(Declaration(field.name, typing.get_origin(hint) or hint, optional, field.default, **declared))
    return tuple(found)
