"""A cohort as a table, with one row for each subject and a path in each cell."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.table import Row, read_table, write_table
from thermal_ablation.io.transform import read_transform, write_transform
from thermal_ablation.npv import INPUTS, Case

MASKS = ("npv", "region", "tumor", "day0_npv", "second_reader")
TRANSFORMS = ("pre_transform", "npv_transform")
COLUMNS = ("subject", *INPUTS, *MASKS, *TRANSFORMS, "simulated")
FOLLOW_UP = ("npv", "second_reader", "npv_transform")
MAX_SUBJECTS = 1000
_YES, _NO = ("yes", "true", "1"), ("no", "false", "0", "")


def read_cohort(path: Path | str) -> list[Case]:
    return [read_case(row) for row in cohort_rows(Path(path))]


def cohort_rows(path: Path) -> list[Row]:
    """The table's rows, checked before any image is read."""
    rows = read_table(path, ["subject"])
    if len(rows) > MAX_SUBJECTS:
        raise InputError(f"{path} has {len(rows):,} subjects, and the limit is {MAX_SUBJECTS:,}.")
    given = {column for row in rows for column in row.cells}
    for column in given - set(COLUMNS):
        # Other columns are the user's own, but a misspelt one would silently drop an input.
        if near := difflib.get_close_matches(column, set(COLUMNS) - given, 1, 0.85):
            raise InputError(f"{path} has the column '{column}'. Name it '{near[0]}', or something unlike that.")
    lines: dict[str, int] = {}
    for row in rows:
        if (first := lines.setdefault(row.text("subject").casefold(), row.line)) != row.line:
            raise InputError(f"{row.place}: the subject '{row.text('subject')}' is on line {first} too. Keep one row.")
    return rows


def read_case(row: Row, skip: Sequence[str] = ()) -> Case:
    def read(columns: Sequence[str], reader: Any) -> Iterator[tuple[str, Any]]:
        for column in columns:
            if row.has(column) and column not in skip:
                try:
                    yield column, reader(row.path(column))
                except InputError as error:
                    raise InputError(f"{row.place}, column '{column}': {error}") from error

    simulated = row.cells.get("simulated", "").lower()
    if simulated not in _YES + _NO:
        raise InputError(f"{row.place}: the column 'simulated' must be yes or no, not '{simulated}'.")
    images = dict(read(list(INPUTS), read_volume))
    if not images:
        raise InputError(f"{row.place} names no image. Fill in some of the columns {', '.join(INPUTS)}.")
    others = dict([*read(MASKS, read_mask), *read(TRANSFORMS, read_transform)])
    return Case(row.text("subject"), images, simulated=simulated in _YES, **others)


def write_cohort(path: Path | str, cases: Sequence[Case]) -> None:
    """The table, with a folder of files beside it for each case."""
    path = Path(path)
    rows = []
    for number, case in enumerate(cases, 1):
        folder = f"{path.stem}_{number}"
        (path.parent / folder).mkdir(parents=True, exist_ok=True)
        cells = {"subject": case.subject, "simulated": "yes" if case.simulated else "no"}
        for column, value in {**case.images, **{name: getattr(case, name) for name in MASKS + TRANSFORMS}}.items():
            if value is not None:
                suffix, write = (".h5", write_transform) if column in TRANSFORMS else (".nrrd", write_volume)
                cells[column] = f"{folder}/{column}{suffix}"
                write(path.parent / cells[column], value)
        rows.append(cells)
    columns = [column for column in COLUMNS if any(column in cells for cells in rows)]
    write_table(path, columns, [[cells.get(column, "") for column in columns] for cells in rows])
