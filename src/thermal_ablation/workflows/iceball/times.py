"""Minutes of freezing from the clock times of the scans."""

from collections.abc import Sequence

from thermal_ablation.errors import InputError
from thermal_ablation.io.dicom import DAY_S

_LONGEST_S = 6 * 3600
COUNTED_FROM_BASELINE = "The minutes count from the baseline scan's time, since no header says when freezing began."


def minutes_since(baseline_s: float | None, times_s: Sequence[float | None]) -> list[float]:
    """The baseline is the last scan before freezing, so it stands for the start. The clock may pass midnight."""
    known_s = [time_s for time_s in times_s if time_s is not None]
    if baseline_s is None or len(known_s) < len(times_s):
        raise InputError("The baseline and the scans do not all record their times. Give the minutes for each scan.")
    elapsed_s = [(time_s - baseline_s) % DAY_S for time_s in known_s]
    # Times that have a date count from a fixed day, and the others from midnight.
    days_apart = any(min(time_s, baseline_s) >= DAY_S and abs(time_s - baseline_s) >= DAY_S for time_s in known_s)
    if days_apart or max(elapsed_s) > _LONGEST_S:
        raise InputError(
            "By their headers, a scan was taken before the baseline or hours after it. "
            "Check the baseline, or give the minutes for each scan."
        )
    return [each / 60 for each in elapsed_s]
