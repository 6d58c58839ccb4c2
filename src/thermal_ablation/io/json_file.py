"""Strict JSON files, and the version stamp of the formats that users keep."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.io.limits import read_text


def plain(value: Any) -> Any:
    """`value` in JSON's types, with None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(plain(values), indent=2, ensure_ascii=False) + "\n", "utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold a JSON object.")
    return values


def stamp(kind: str, version: int) -> dict[str, Any]:
    """The two keys that open each of our stored formats."""
    return {"format": f"thermal-ablation/{kind}", "format_version": version}


def check_stamp(values: Mapping[str, Any], kind: str, version: int, name: str) -> None:
    if values.get("format") != stamp(kind, version)["format"]:
        raise InputError(f"{name} is not a {kind} file of this program.")
    if values.get("format_version") != version:
        raise InputError(
            f"{name} has format version {values.get('format_version')!r}, and this release reads {version}. "
            "Update the extension."
        )
