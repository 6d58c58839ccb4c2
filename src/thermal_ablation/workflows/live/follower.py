"""What each kind of procedure gives to the shared live mechanism."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from thermal_ablation.geometry import Volume
from thermal_ablation.io.live.items import Item
from thermal_ablation.report import Answer, Report, slices

Breaches = dict[str, str]
"""Limits that are broken now: a message for each, under a name that stays the same while it lasts."""


@dataclass(frozen=True)
class View:
    """What to show of one plane or volume."""

    background: Volume | None
    overlay: slices.Overlay | None = None
    outlines: Sequence[slices.Outline] = ()
    tiles: Sequence[Any] = ()  # Microwave monitoring's status for each region.


class Follower(Protocol):
    usual_interval_s: float
    """Between items, until the data show better."""

    def take(self, path: Path) -> None:
        """A new or changed file. InputError if it is not whole; OtherPatient if it is someone else's."""

    def channels(self) -> list[list[Item]]:
        """Every whole item so far, in order: one list for each plane."""

    def advance(self, state: Any, item: Item, content: Any) -> tuple[Any, Breaches]:
        """The state after one more item. It is None before the first, and may be changed in place."""

    def copy(self, state: Any) -> Any: ...

    def status(self, states: Sequence[Any]) -> tuple[Answer, list[View]]: ...

    def finish(self, states: Sequence[Any], folder: Path) -> Report:
        """Write the results so far into `folder`. The states are copies."""
