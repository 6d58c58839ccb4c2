"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and the step's name. It may raise `Cancelled`."""


def no_progress(share: float, step: str) -> None:
    """For callers that do not watch."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """A callback for one step that fills `progress` from `start` to `end`."""
    return lambda share, step: progress(start + share * (end - start), step)
