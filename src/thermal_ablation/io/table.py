"""Tables as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.io.limits import read_text

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Row:
    """One record. Column names are lower case, with underscores for spaces."""

    table: Path
    line: int
    cells: dict[str, str]
    delimiter: str

    @property
    def place(self) -> str:
        return f"{self.table.name}, line {self.line}"

    def has(self, column: str) -> bool:
        return bool(self.cells.get(column))

    def text(self, column: str) -> str:
        if not self.has(column):
            raise InputError(f"{self.place}: the column '{column}' is empty.")
        return self.cells[column]

    def number(self, column: str) -> float:
        text = self.text(column).replace("−", "-")
        if self.delimiter != ";" and _THOUSANDS_OR_DECIMAL.fullmatch(text):
            raise InputError(f"{self.place}: the comma in '{text}' may mark thousands or decimals. Use a point.")
        if not _NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
            raise InputError(f"{self.place}: '{text}' in the column '{column}' is not a number.")
        return value

    def path(self, column: str) -> Path:
        """A path relative to the table, with either kind of slash."""
        return self.paths(column, separator="\0")[0]

    def paths(self, column: str, separator: str = "|") -> list[Path]:
        return [self.table.parent / part.strip().replace("\\", "/") for part in self.text(column).split(separator)]


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The records below the first line that names all of the `required` columns."""
    text = read_text(path)
    nearest: set[str] = set()
    for delimiter in ",;\t":
        lines = _split(text, delimiter, path)
        for position, (_, cells) in enumerate(lines):
            columns = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]
            if set(required) <= set(columns) and not _is_other_dialect(cells, delimiter):
                return _records(path, columns, lines[position + 1 :], delimiter)
            nearest = max(nearest, set(required) & set(columns), key=len)
    missing = ", ".join(column for column in required if column not in nearest)
    raise InputError(f"{path} has no header with the columns {', '.join(required)}. Missing: {missing}.")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A CSV file in which no text cell can run as a spreadsheet formula."""
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([_as_text(cell) for cell in row] for row in [columns, *rows])


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + cell if is_formula else cell


def _is_other_dialect(cells: list[str], delimiter: str) -> bool:
    return len(cells) == 1 and any(other in cells[0] for other in ",;\t" if other != delimiter)


def _split(text: str, delimiter: str, path: Path) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num} is not valid CSV: {error}.") from error


def _records(path: Path, columns: list[str], lines: list[tuple[int, list[str]]], delimiter: str) -> list[Row]:
    while not columns[-1]:
        columns.pop()
    named = [column for column in columns if column]
    if len(set(named)) < len(named):
        raise InputError(f"{path} has the column '{max(named, key=named.count)}' twice. Remove or rename one.")
    if not lines:
        raise InputError(f"{path} has a header but no rows.")
    for line, cells in lines:
        if any(cells[len(columns) :]):
            raise InputError(f"{path}, line {line} has more cells than the header. Quote cells with '{delimiter}'.")
    return [Row(path, line, dict(zip(columns, cells, strict=False)), delimiter) for line, cells in lines]
