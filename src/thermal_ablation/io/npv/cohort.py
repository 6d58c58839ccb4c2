"""A cohort as a table, with one row for each subject and a path in each cell."""

import difflib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.staging import staged_file, staged_folder
from thermal_ablation.io.table import Row, read_table, write_table
from thermal_ablation.io.transform import read_transform, write_transform
from thermal_ablation.npv import INPUTS, Case

MASKS = ("npv", "region", "tumor", "day0_npv", "second_reader")
TRANSFORMS = ("pre_transform", "npv_transform")
COLUMNS = ("subject", *INPUTS, *MASKS, *TRANSFORMS, "deformations", "simulated")
FOLLOW_UP = ("npv", "second_reader", "npv_transform", "deformations")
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
    def read(columns: Iterable[str], reader: Callable[[str], Any]) -> Iterator[tuple[str, Any]]:
        for column in columns:
            if row.has(column) and column not in skip:
                try:
                    yield column, reader(column)
                except InputError as error:
                    raise InputError(f"{row.place}, column '{column}': {error}") from error

    simulated = row.cells.get("simulated", "").lower()
    if simulated not in _YES + _NO:
        raise InputError(f"{row.place}: the column 'simulated' must be yes or no, not '{simulated}'.")
    images = dict(read(INPUTS, lambda column: read_volume(row.path(column))))
    if not images:
        raise InputError(f"{row.place} names no image. Fill in some of the columns {', '.join(INPUTS)}.")
    others = [
        *read(MASKS, lambda column: read_mask(row.path(column))),
        *read(TRANSFORMS, lambda column: read_transform(row.path(column))),
        *read(["deformations"], lambda column: tuple(map(read_transform, row.paths(column)))),
    ]
    return Case(row.text("subject"), images, simulated=simulated in _YES, **dict(others))


def write_cohort(path: Path | str, cases: Sequence[Case]) -> None:
    """The table, with a folder of files beside it for each case."""
    _write_rows(Path(path), [_write_case(Path(path), number, case) for number, case in enumerate(cases, 1)])


def add_to_cohort(path: Path, case: Case) -> int:
    """Append a case to a table, or begin one. Gives the number of subjects."""
    rows = [row.cells for row in cohort_rows(path)] if path.exists() else []
    if case.subject.casefold() in (cells["subject"].casefold() for cells in rows):
        raise InputError(f"{path.name} already has the subject '{case.subject}'. Each subject may be there once.")
    number = next(number for number in itertools.count(1) if not (path.parent / f"{path.stem}_{number}").exists())
    _write_rows(path, [*rows, _write_case(path, number, case)])
    return len(rows) + 1


def _write_case(table: Path, number: int, case: Case) -> dict[str, str]:
    folder = f"{table.stem}_{number}"
    cells = {"subject": case.subject, "simulated": "yes" if case.simulated else "no"}
    with staged_folder(table.parent / folder) as scratch:
        for column, value in {**case.images, **{name: getattr(case, name) for name in MASKS + TRANSFORMS}}.items():
            if value is not None:
                suffix, write = (".h5", write_transform) if column in TRANSFORMS else (".nrrd", write_volume)
                write(scratch / f"{column}{suffix}", value)
                cells[column] = f"{folder}/{column}{suffix}"
        applied = {f"deformation_{index}.h5": each for index, each in enumerate(case.deformations, 1)}
        for name, transform in applied.items():
            write_transform(scratch / name, transform)
    return {**cells, "deformations": "|".join(f"{folder}/{name}" for name in applied)}


def _write_rows(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    columns = list(dict.fromkeys(column for cells in rows for column, text in cells.items() if text))
    with staged_file(path) as scratch:
        write_table(scratch, columns, [[cells.get(column, "") for column in columns] for cells in rows])
