"""Pairs of landmarks, from two Slicer point lists or from one table."""

from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.io.markups import read_markups
from thermal_ablation.io.table import read_table
from thermal_ablation.registration.landmarks import Landmarks

COLUMNS = tuple(f"{scan}_{axis}" for scan in ("fixed", "moving") for axis in "ras")


def read_landmark_table(path: Path | str) -> Landmarks:
    """A CSV file with a row for each pair, in RAS millimetres."""
    rows = np.array([[row.number(column) for column in COLUMNS] for row in read_table(Path(path), COLUMNS)])
    return Landmarks(rows[:, :3], rows[:, 3:])


def read_landmark_lists(fixed: Path | str, moving: Path | str) -> Landmarks:
    """Two .mrk.json files."""
    (fixed_ras, fixed_labels), (moving_ras, moving_labels) = _points(fixed), _points(moving)
    return Landmarks.paired(fixed_ras, moving_ras, fixed_labels, moving_labels)


def _points(path: Path | str) -> tuple[np.ndarray, list[str]]:
    markups = read_markups(path)
    labels = [label for markup in markups for label in markup.labels]
    if not labels:
        raise InputError(f"{path} has no points. Place landmarks in it, or leave it out.")
    return np.concatenate([markup.points_ras for markup in markups]), labels
