"""The error of outlines that were carried over from another scan."""

import math
from typing import Any

from thermal_ablation.settings import setting

UNKNOWN_ALIGNMENT_MM = 100.0


def alignment_setting() -> Any:
    return setting(
        0.0,
        "Alignment error (mm)",
        "Of outlines that came from another scan; 100 is unknown. That of a registration in the scene is added.",
        minimum=0,
        maximum=UNKNOWN_ALIGNMENT_MM,
        advanced=True,
    )


def with_alignment(error_mm: float, alignment_error_mm: float) -> float:
    return math.hypot(error_mm, alignment_error_mm) if alignment_error_mm < UNKNOWN_ALIGNMENT_MM else math.inf
