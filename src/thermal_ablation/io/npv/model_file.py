"""A model as one safetensors file."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.io.npv.tensor_file import read_tensors, write_tensors
from thermal_ablation.npv import Model, TrainingSettings
from thermal_ablation.npv.model import Member, SubjectRecord
from thermal_ablation.npv.scores import Score
from thermal_ablation.npv.state import Arrays

MODEL_FILE = "model.safetensors"
_KIND, _VERSION = "npv-model", 1


def record_of(model: Model) -> dict[str, Any]:
    """All of a model but its weights."""
    return {
        "description": model.description,
        "settings": model.settings.to_dict(),
        "members": [{"threshold": each.threshold, "sharpness": each.sharpness} for each in model.members],
        "subjects": [asdict(subject) for subject in model.subjects],
    }


def write_model(path: Path | str, model: Model) -> None:
    groups = {str(index): member.weights for index, member in enumerate(model.members)}
    write_tensors(Path(path), _KIND, _VERSION, record_of(model), groups)


def read_model(path: Path | str) -> Model:
    """`path` is the file, or the folder that training wrote."""
    path = Path(path)
    if path.is_dir():
        path /= MODEL_FILE
    with read_tensors(path, _KIND, _VERSION) as (record, groups):
        model = model_from(record, groups, path.name)
        if set(groups) != set(map(str, range(len(model.members)))):
            raise ValueError("its networks are not those that it lists")
        return model


def model_from(record: Mapping[str, Any], groups: Mapping[str, Arrays], name: str) -> Model:
    """Without `groups` the model cannot predict, but still knows its errors."""
    # Every setting must be there: a default could differ from what the networks were trained with.
    settings = TrainingSettings(**{key: record["settings"][key] for key in TrainingSettings().to_dict()})
    members = [Member(groups.get(str(index), {}), **each) for index, each in enumerate(record["members"])]
    subjects = [_subject(values) for values in record["subjects"]]
    if not (members and subjects and settings.input_names):
        raise ValueError("it has no networks, subjects or inputs")
    for member in members:
        is_finite = all(np.isfinite(array).all() for array in member.weights.values())
        if not (is_finite and 0 < member.threshold < 1 and 0 < member.sharpness < np.inf):
            raise ValueError("a threshold or weight is out of range")
    return Model(settings, members, subjects, name)


def _subject(values: dict[str, Any]) -> SubjectRecord:
    return SubjectRecord(
        [str(fingerprint) for fingerprint in values["fingerprints"]],
        _size(values["npv_ml"]),
        _size(values["voxel_diagonal_mm"]),
        {name: _size(level) for name, level in values["tissue_levels"].items()},
        bool(values["had_region"]),
        bool(values["simulated"]),
        Score(**{name: _score(name, value) for name, value in values["held_out"].items()}),
        None if (mm := values["overstated_margin_mm"]) is None else math.copysign(_size(abs(mm)), mm),
        _score("dice", values["dose_threshold_dice"]),
    )


def _score(name: str, value: Any) -> float | None:
    return None if value is None else _size(value, 1 if name.endswith("dice") else np.inf)


def _size(value: Any, most: float = np.inf) -> float:
    """A negative or NaN error would let any margin pass."""
    if not 0 <= float(value) <= most:
        raise ValueError(f"{value} is out of range")
    return float(value)
