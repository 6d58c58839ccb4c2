"""Probes as Slicer line markups, and tables of a probe's ice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.probe_type import IceSize, ProbeType
from thermal_ablation.io.markups import Markup, read_markups, write_markups
from thermal_ablation.io.table import read_table

POINT_LABELS = ("tip", "entry")


def read_probes(path: Path | str) -> list[Probe]:
    """The first point of each line is its tip, unless the two are labelled "entry" and "tip"."""
    probes = []
    for number, markup in enumerate(read_markups(path), 1):
        name = markup.name or f"Probe {number}"
        if len(markup.points_ras) != 2 or not np.isfinite(markup.points_ras).all():
            raise InputError(f"{path}: {name} is not a line with two points. Mark each probe's tip, then its entry.")
        is_reversed = tuple(label.casefold() for label in markup.labels) == POINT_LABELS[::-1]
        tip_ras, entry_ras = markup.points_ras[:: -1 if is_reversed else 1]
        try:
            probes.append(Probe(tip_ras, entry_ras, name))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    if not probes:
        raise InputError(f"{path} holds no probes. Mark each one with a line, tip first.")
    return probes


def write_probes(path: Path | str, probes: Sequence[Probe]) -> None:
    lines = [Markup("Line", np.array([probe.tip_ras, probe.entry_ras]), POINT_LABELS, probe.name) for probe in probes]
    write_markups(path, lines)


def read_probe_table(path: Path | str) -> ProbeType:
    """A CSV file with the columns minutes, length_mm, width_mm and beyond_tip_mm."""
    path = Path(path)
    rows = read_table(path, ("minutes", *IceSize._fields))
    sizes = tuple(IceSize(*map(row.number, IceSize._fields)) for row in rows)
    return ProbeType(path.name, tuple(row.number("minutes") for row in rows), sizes)
