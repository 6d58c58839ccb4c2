"""Sweeps, and their order in time."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Sweep:
    """`values` is complex (frequency, receiving port, sending port). `time_s` is None if it was not recorded."""

    values: np.ndarray
    time_s: float | None = None
    name: str = "sweep"

    @cached_property
    def key(self) -> tuple[int, float | None]:
        """The same for a file that was sent twice."""
        return zlib.crc32(self.values.tobytes()), self.time_s


def are_timed(sweeps: Iterable[Sweep]) -> bool:
    times_s = {sweep.time_s for sweep in sweeps}
    return len(times_s) > 1 and None not in times_s


def split_baselines(sweeps: Sequence[Sweep]) -> tuple[list[Sweep], list[Sweep]]:
    """Those named "baseline...", or else the first; and the others."""
    ordered = sorted(sweeps, key=lambda sweep: sweep.time_s or 0) if are_timed(sweeps) else list(sweeps)
    baselines = [sweep for sweep in ordered if sweep.name.lower().startswith("baseline")] or ordered[:1]
    return baselines, [sweep for sweep in ordered if sweep not in baselines]


def distinct(sweeps: Iterable[Sweep]) -> list[Sweep]:
    first: dict[object, Sweep] = {}
    for sweep in sweeps:
        first.setdefault(sweep.key, sweep)
    return list(first.values())


def timetable(baselines: Sequence[Sweep], sweeps: Sequence[Sweep], sweep_s: float) -> list[tuple[float, Sweep]]:
    """Each sweep once, in order, with its time since the last baseline. Without times they are `sweep_s` apart."""
    later = distinct([*baselines, *sweeps])[len(distinct(baselines)) :]
    if not are_timed([*baselines, *later]):
        return [(count * sweep_s, sweep) for count, sweep in enumerate(later, 1)]
    start_s = max((sweep.time_s or 0 for sweep in baselines), default=0)
    return sorted((((sweep.time_s or 0) - start_s, sweep) for sweep in later), key=lambda pair: pair[0])
