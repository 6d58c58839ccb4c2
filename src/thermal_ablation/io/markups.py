"""Slicer's markups files (.mrk.json), as RAS millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import flip_ras_lps
from thermal_ablation.io.json_file import read_json, write_json

# An identifier that Slicer requires; nothing is downloaded from it.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_MM_PER_UNIT = {"um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3}


@dataclass(frozen=True, eq=False)
class Markup:
    """One point list ("Fiducial"), "Line" or other markup. `points_ras` is (n, 3), with NaN for a point not placed."""

    kind: str
    points_ras: np.ndarray
    labels: tuple[str, ...] = ()
    name: str = ""


def read_markups(path: Path | str) -> list[Markup]:
    path = Path(path)
    entries = read_json(path).get("markups")
    if not isinstance(entries, list):
        raise InputError(
            f"{path} is not a Slicer markups file: it has no list 'markups'. Save the points as .mrk.json."
        )
    try:
        return [_markup(entry, path) for entry in entries]
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged: each control point needs a position of three finite numbers. Save it again in Slicer."
        ) from error


def write_markups(path: Path | str, markups: Sequence[Markup]) -> None:
    write_json(Path(path), {"@schema": _SCHEMA, "markups": [_entry(markup) for markup in markups]})


def _markup(entry: dict[str, Any], path: Path) -> Markup:
    system = entry.get("coordinateSystem", "LPS")
    if system not in ("LPS", "RAS"):
        raise InputError(f"{path} has the coordinate system '{system}'. It must be LPS or RAS.")
    unit = entry.get("coordinateUnits") or "mm"
    unit = unit[0] if isinstance(unit, list) else unit  # A coded entry: value, scheme, meaning.
    if unit not in _MM_PER_UNIT:
        raise InputError(f"{path} has the unit '{unit}'. It must be one of {', '.join(_MM_PER_UNIT)}.")
    points = entry.get("controlPoints", [])
    positions_mm = np.reshape([_position(point) for point in points], (-1, 3)) * _MM_PER_UNIT[unit]
    return Markup(
        str(entry.get("type", "Fiducial")),
        flip_ras_lps(positions_mm) if system == "LPS" else positions_mm,
        tuple(str(point.get("label", "")) for point in points),
        str(entry.get("name", "")),
    )


def _position(point: dict[str, Any]) -> np.ndarray:
    if point.get("positionStatus", "defined") != "defined" or "position" not in point:
        return np.full(3, np.nan)
    return np.asarray_chkfinite(point["position"], float).reshape(3)


def _entry(markup: Markup) -> dict[str, Any]:
    labels = markup.labels or [f"{markup.name or 'F'}-{number + 1}" for number in range(len(markup.points_ras))]
    points = [
        {"label": label, "position": position, "positionStatus": "defined"}
        if np.isfinite(position).all()
        else {"label": label, "positionStatus": "undefined"}
        for label, position in zip(labels, flip_ras_lps(markup.points_ras), strict=True)
    ]
    named = {"name": markup.name} if markup.name else {}
    return {"type": markup.kind, **named, "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": points}
