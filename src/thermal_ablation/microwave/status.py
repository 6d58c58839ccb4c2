"""From an estimate of a region's rise to a status that can be believed."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from thermal_ablation.microwave.parts import Parts
from thermal_ablation.microwave.settings import StatusSettings
from thermal_ablation.microwave.setup import Heat, Region

Z_95 = 1.96
# A status other than "hot" needs a reading that a region a degree outside it would give under 1% of the time.
_Z_SAFE, SLACK_C = 2.35, 1.0
_UNDECIDED, _PROVISIONAL = "Cannot tell", "Not confirmed"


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

    @property
    def is_provisional(self) -> bool:
        """Unheated if the temperature law holds and the region warms evenly, but not surely so otherwise."""
        return self.reason.startswith(_PROVISIONAL)

    @property
    def is_undecided(self) -> bool:
        """A sound reading that is too near a limit to be sure of."""
        return self.is_provisional or self.reason.startswith(_UNDECIDED)

    @property
    def words(self) -> str:
        return f"probably {self.status}" if self.is_provisional else str(self.status)


@dataclass(frozen=True, eq=False)
class Rise:
    """A region's mean rise as read. Standard errors: `error_c` of the sweep, and `scale_error` as a share."""

    mean_c: float
    error_c: float
    scale_error: float = 0.0
    parts: Parts | None = None

    def distance_to(self, true_c: float, law_error: float) -> float:
        """In standard deviations of what a region at `true_c` would read. Positive if that is warmer."""
        return float((true_c - self.mean_c) / np.hypot(self.error_c, np.hypot(self.scale_error, law_error) * true_c))

    def interval_c(self, law_error: float) -> tuple[float, float]:
        """Fieller's: every rise within 1.96 of the reading. A weak response hides more than a strong one adds."""
        share = Z_95 * np.hypot(self.scale_error, law_error)
        reach_c = np.hypot(Z_95 * self.error_c * np.sqrt(1 - share**2), share * self.mean_c)
        return float((self.mean_c - reach_c) / (1 - share**2)), float((self.mean_c + reach_c) / (1 - share**2))


def judge(region: Region, rise: Rise, settings: StatusSettings, *, whole_degrees: bool = False) -> RegionStatus:
    """`whole_degrees` rounds the rise before it is classed."""
    law_error = settings.law_error_percent / 100
    status = region.classes[region.class_numbers(round(rise.mean_c) if whole_degrees else rise.mean_c)]
    status, reason = _checked(region, status, rise, settings)
    below = np.maximum.accumulate(ndtr([rise.distance_to(limit_c, law_error) for limit_c in region.limits_c]))
    probabilities = dict(zip(region.classes, np.diff([0, *below, 1]).tolist(), strict=True))
    t90_rise_c = rise.parts.coolest_c if rise.parts and rise.parts.resolved else None
    return RegionStatus(region, status, rise.mean_c, rise.interval_c(law_error), probabilities, t90_rise_c, reason)


def _checked(region: Region, status: Heat, rise: Rise, settings: StatusSettings) -> tuple[Heat, str]:
    """The status of the mean if the evidence bears it out, and otherwise another, with the reason."""
    law_error, parts, too_hot_c = settings.law_error_percent / 100, rise.parts, region.limits_c[-1] + SLACK_C
    resolved = _Z_SAFE * rise.error_c < region.limits_c[0] + SLACK_C
    if rise.distance_to(-SLACK_C, law_error) > _Z_SAFE:
        return Heat.UNRELIABLE, "It reads as colder than at the baseline. Was the baseline taken before the heating?"
    if status is not Heat.HOT and resolved and parts and parts.warmest_c >= too_hot_c:
        return Heat.HOT, f"Part of it has risen by about {parts.warmest_c:.1f} °C."
    # A needless alarm costs less than a missed one, so a resolved region need only be clear of the class below.
    if status is Heat.HOT and rise.mean_c - Z_95 * rise.error_c > (0, *region.limits_c)[-2 if resolved else -1]:
        return status, ""
    if not resolved:
        return Heat.UNRELIABLE, f"This set-up cannot resolve it in this sweep: ±{Z_95 * rise.error_c:.1f} °C."
    if status is Heat.HOT:
        return Heat.UNRELIABLE, f"{_UNDECIDED}: it may be hot, but the error is ±{Z_95 * rise.error_c:.1f} °C."
    if status is Heat.THERAPEUTIC:
        return _checked_therapeutic(region, rise, law_error)
    too_warm_c = region.limits_c[0] + SLACK_C
    if rise.distance_to(too_warm_c, 0) < _Z_SAFE:
        return _cannot_rule_out(too_warm_c)
    if region.is_target:  # There, "unheated" promises nothing.
        return status, ""
    if rise.distance_to(too_warm_c, law_error) < _Z_SAFE:
        return status, f"{_PROVISIONAL}: tissue that responds weakly may have risen by {too_warm_c:g} °C."
    if parts:
        spreads_c = np.hypot(parts.half_errors_c, np.hypot(rise.scale_error, law_error) * too_hot_c)
        if ((parts.halves_c - too_hot_c) / spreads_c).max() > ndtri(settings.half_miss_percent / 100):
            return status, f"{_PROVISIONAL}: half of it may have risen by {too_hot_c:g} °C."
    return status, ""


def _checked_therapeutic(region: Region, rise: Rise, law_error: float) -> tuple[Heat, str]:
    too_cool_c, too_hot_c = region.limits_c[0] - SLACK_C, region.limits_c[1] + SLACK_C
    if rise.distance_to(too_cool_c, law_error) > -_Z_SAFE:
        return _cannot_rule_out(too_cool_c)
    # With the law's error here, the upper half of the range could never be confirmed. The interval shows it.
    if rise.distance_to(too_hot_c, 0) < _Z_SAFE:
        return _cannot_rule_out(too_hot_c)
    if rise.parts and rise.parts.coolest_c < too_cool_c:
        if rise.parts.resolved:
            return Heat.UNHEATED, f"Part of it has risen by only about {rise.parts.coolest_c:.1f} °C."
        return _cannot_rule_out(too_cool_c, " or less in part of it")
    return Heat.THERAPEUTIC, ""


def _cannot_rule_out(rise_c: float, where: str = "") -> tuple[Heat, str]:
    return Heat.UNRELIABLE, f"{_UNDECIDED}: a rise of {rise_c:g} °C{where} is not ruled out."
