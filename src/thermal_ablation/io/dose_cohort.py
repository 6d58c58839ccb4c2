"""A table of treated cases for dose fitting."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from thermal_ablation.dose.fit.cases import FitCase
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.series import read_series
from thermal_ablation.io.table import Row, read_table
from thermal_ablation.io.transform import read_transform

MAX_ROWS = 2000

_SPELLINGS = {"tumor": ("tumor", "tumour"), "excluded": ("exclude", "excluded")}


class DoseCohort:
    """Rows with the same subject are its planes. Each row's images are read only when its turn comes."""

    def __init__(self, path: Path | str) -> None:
        self._rows = read_table(Path(path), ("subject", "temperature", "core", "ring"))
        if len(self._rows) > MAX_ROWS:
            raise InputError(f"{path} has {len(self._rows):,} rows; the limit is {MAX_ROWS:,}.")
        seen = set()
        for row in self._rows:
            for series in row.paths("temperature"):
                if series in seen:
                    raise InputError(f"{row.place}: {series.name} is listed twice, and would count as two planes.")
                seen.add(series)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[FitCase]:
        for row in self._rows:
            subject = " ".join(row.text("subject").split())
            try:
                case = _read_case(row, subject)
            except InputError as error:
                raise InputError(f"Case {subject}: {error}") from error
            yield case


def _read_case(row: Row, subject: str) -> FitCase:
    optional = {
        name: read_mask(row.path(column))
        for name, columns in _SPELLINGS.items()
        for column in columns
        if row.has(column)
    }
    return FitCase(
        subject,
        [_timed(read_series(path), row) for path in row.paths("temperature")],
        read_mask(row.path("core")),
        read_mask(row.path("ring")),
        transform=read_transform(row.path("transform")) if row.has("transform") else None,
        **optional,
    )


def _timed(series: Series, row: Row) -> Series:
    return replace(series, times_s=row.number("frame_s") * np.arange(len(series))) if row.has("frame_s") else series
