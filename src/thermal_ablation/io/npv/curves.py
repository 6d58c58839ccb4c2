"""Learning curves as a table, which can be read while training runs."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path

from thermal_ablation.io.staging import staged_file
from thermal_ablation.io.table import read_table, write_table
from thermal_ablation.npv.state import Epoch, TrainingState

CURVES_FILE = "curves.csv"
_FIGURES = tuple(Epoch.__annotations__)


def write_curves(path: Path, states: Mapping[int, TrainingState]) -> None:
    rows = [
        (fold, number, *astuple(epoch))
        for fold, state in sorted(states.items())
        for number, epoch in enumerate(state.history, 1)
    ]
    with staged_file(path) as scratch:
        write_table(scratch, ("fold", "epoch", *_FIGURES), rows)


def read_curves(path: Path) -> dict[int, list[Epoch]]:
    curves = defaultdict(list)
    for row in read_table(path, ("fold", *_FIGURES)):
        curves[int(row.number("fold"))].append(Epoch(**{name: row.number(name) for name in _FIGURES if row.has(name)}))
    return dict(curves)
