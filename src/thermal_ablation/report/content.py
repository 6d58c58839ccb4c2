"""What a result says, in the one form that the panel, the terminal and the page all show."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from thermal_ablation.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DISCLAIMER = "Research software, not a medical device."


class Status(StrEnum):
    GOOD = "good"
    INFO = "info"
    UNCERTAIN = "uncertain"
    BAD = "bad"

    @property
    def symbol(self) -> str:
        """So that colour is never the only signal."""
        return {"good": "✓", "info": "•", "uncertain": "?", "bad": "✗"}[self]

    @property
    def color(self) -> str:
        """Dark enough to carry white text, in a light or a dark theme."""
        return {"good": "#1b6e3c", "info": "#2a5d8f", "uncertain": "#8a5a00", "bad": "#b3261e"}[self]


WORST_FIRST = (Status.BAD, Status.UNCERTAIN, Status.GOOD, Status.INFO)


@dataclass(frozen=True)
class Number:
    """One large figure. None, NaN and infinity read "unknown"."""

    label: str
    value: float | None
    unit: str = ""
    decimals: int = 1

    @property
    def text(self) -> str:
        if self.value is None or not math.isfinite(self.value):
            return "unknown"
        return f"{self.value:.{self.decimals}f} {self.unit}".strip()


@dataclass(frozen=True)
class Answer:
    headline: str
    status: Status = Status.INFO
    numbers: Sequence[Number] = ()
    warnings: Sequence[str] = ()

    def doubted(self, doubt: str) -> "Answer":
        """With `doubt`, if any, said first. Good news becomes uncertain; bad news stays bad."""
        status = Status.BAD if self.status == Status.BAD else Status.UNCERTAIN
        return replace(self, headline=f"{doubt} {self.headline}", status=status) if doubt else self

    def __str__(self) -> str:
        numbers = [f"  {number.label}: {number.text}" for number in self.numbers]
        return "\n".join([self.headline, *numbers, *(f"Warning: {warning}" for warning in self.warnings)])


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers, or None for unknown."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Picture:
    """A plot that is drawn only when it is shown."""

    caption: str
    draw: Callable[["Figure"], None]
    size_inches: tuple[float, float] = (9.0, 3.2)


@dataclass(frozen=True)
class Report:
    """A whole result. `values` is what result.json holds."""

    title: str
    answer: Answer
    values: Mapping[str, Any] = field(default_factory=dict)
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    settings: Sequence[Settings] = ()


def cell_text(cell: Any) -> str:
    if cell is None:
        return "unknown"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, str | int):
        return str(cell)
    if not math.isfinite(cell):
        return "unknown"
    return f"{cell:.0f}" if 100 <= abs(cell) < 1e6 else f"{cell:.3g}"
