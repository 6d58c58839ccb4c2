"""A fitted dose model as a small JSON file, at full precision."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from thermal_ablation.dose.models import MODELS, REFERENCE_K, DoseModel
from thermal_ablation.errors import InputError
from thermal_ablation.io.json_file import check_stamp, plain, read_json, stamp


def model_to_dict(model: DoseModel) -> dict[str, Any]:
    return plain({**stamp("dose-model", 1), **asdict(model), "reference_k": REFERENCE_K})


def model_from_dict(values: Mapping[str, Any], name: str) -> DoseModel:
    check_stamp(values, "dose-model", 1, name)
    if values.get("kind") != "arrhenius" or values.get("reference_k") != REFERENCE_K:
        raise InputError(f"{name}: 'kind' must be \"arrhenius\", and 'reference_k' {REFERENCE_K}.")

    def number(key: str, minimum: float = 0.0) -> float:
        value = values.get(key)
        if isinstance(value, bool) or not isinstance(value, int | float) or not minimum < value < math.inf:
            raise InputError(f"{name}: '{key}' must be a number above {minimum:g}, not {value!r}.")
        return float(value)

    has_logistic = values.get("logit_k") is not None
    return DoseModel(
        str(values.get("label") or name),
        "arrhenius",
        number("threshold"),
        number("activation_energy_kj_mol"),
        number("log_reference_rate", -1000),
        number("logit_k") if has_logistic else None,
        number("fc50", -100) if has_logistic else None,
        str(values.get("caution") or ""),
    )


def find_model(name_or_path: str) -> DoseModel:
    """One of `MODELS`, or a fitted model's file."""
    if name_or_path.lower() in MODELS:
        return MODELS[name_or_path.lower()]
    if not Path(name_or_path).is_file():
        raise InputError(f"The dose model (--model) '{name_or_path}' is no file, and none of: {', '.join(MODELS)}.")
    return model_from_dict(read_json(Path(name_or_path)), name_or_path)
