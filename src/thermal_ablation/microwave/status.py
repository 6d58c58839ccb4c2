"""From an estimate of a region's rise to a status that can be believed."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from thermal_ablation.microwave.setup import Heat, Region

Z_95 = 1.96
# A status other than "hot" needs a reading that a region a degree outside it would give under 1% of the time.
_Z_SAFE, SLACK_C = 2.35, 1.0


@dataclass(frozen=True)
class RegionStatus:
    """Rises are above the baseline, and None if the sweep cannot be believed. `reason` explains a doubt.

    `t90_rise_c` is exceeded by 90% of the region, and None where the data cannot resolve differences within it.
    """

    region: Region
    status: Heat
    rise_c: float | None = None
    interval_c: tuple[float, float] | None = None
    probabilities: dict[Heat, float] | None = None
    t90_rise_c: float | None = None
    reason: str = ""


def class_of(region: Region, rise_c: float) -> Heat:
    return region.classes[int(np.searchsorted(region.limits_c, rise_c, side="right"))]


def can_resolve(region: Region, error_c: float) -> bool:
    """Whether a region at rest would be called unheated, with this standard error."""
    return _Z_SAFE * error_c < region.limits_c[0] + SLACK_C


def judge(
    region: Region,
    rise_c: float,
    error_c: float,
    *,
    scale_error: float = 0.0,
    law_error: float = 0.0,
    warmest_c: float = -np.inf,
    t90_rise_c: float | None = None,
    whole_degrees: bool = False,
) -> RegionStatus:
    """Standard errors: `error_c` of the sweep, and relative ones of the region's signal and the temperature law.

    `warmest_c` is the rise of the region's warmest tenth. `whole_degrees` rounds the rise before it is classed.
    """
    spread_c = float(np.hypot(error_c, np.hypot(scale_error, law_error) * rise_c))
    edges = np.array([-np.inf, *region.limits_c, np.inf])
    probabilities = dict(zip(region.classes, np.diff(ndtr((edges - rise_c) / spread_c)).tolist(), strict=True))
    status, reason = class_of(region, round(rise_c) if whole_degrees else rise_c), ""
    low, high = edges[region.classes.index(status) :][:2]
    if status is Heat.HOT:
        # A needless alarm costs less than a missed one, so a resolved region need only be clear of the class below.
        sure = rise_c - Z_95 * error_c > ((0, *region.limits_c)[-2] if can_resolve(region, error_c) else low)
    else:
        outside_c = np.array([edge for edge in (low - SLACK_C, high + SLACK_C) if np.isfinite(edge)])
        sure = (np.abs(outside_c - rise_c) > _Z_SAFE * np.hypot(error_c, scale_error * outside_c)).all()
        sure &= can_resolve(region, error_c)
    if rise_c + _Z_SAFE * spread_c < -SLACK_C - 2:
        status, reason = Heat.UNRELIABLE, "It reads as much colder than at the baseline. Check the baseline sweep."
    elif not sure and not can_resolve(region, error_c):
        status, reason = Heat.UNRELIABLE, f"This set-up cannot resolve it in this sweep: ±{Z_95 * error_c:.1f} °C."
    elif not sure:
        status, reason = Heat.UNRELIABLE, f"Too near its limit to tell, at ±{Z_95 * error_c:.1f} °C."
    elif status is not Heat.HOT and warmest_c >= region.limits_c[-1] + SLACK_C:
        status, reason = Heat.HOT, f"Part of it has risen by about {warmest_c:.1f} °C."
    elif status is Heat.THERAPEUTIC and t90_rise_c is not None and t90_rise_c < low - SLACK_C:
        status, reason = Heat.UNHEATED, f"Part of it has risen by only about {t90_rise_c:.1f} °C."
    interval_c = rise_c - Z_95 * spread_c, rise_c + Z_95 * spread_c
    return RegionStatus(region, status, rise_c, interval_c, probabilities, t90_rise_c, reason)
