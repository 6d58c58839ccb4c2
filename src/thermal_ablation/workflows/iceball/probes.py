"""Finding the probes, and saying how far to trust them."""

from collections.abc import Sequence

from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.detection.find import FoundProbe
from thermal_ablation.report import Answer, Number, Report, Status, Table
from thermal_ablation.report.iceball import probe_picture


def probe_answer(found: Sequence[FoundProbe], count: int) -> Answer:
    warnings = [f"{each.probe.name} is doubtful: {each.doubt}. Check it." for each in found if each.doubt]
    headline = f"Found {len(found)} of {count} probes" + (f", {len(warnings)} in doubt." if warnings else ".")
    if len(found) < count:
        warnings.append("No other needle track shows. Mark each missing probe with a line, tip first.")
    status = Status.UNCERTAIN if warnings else Status.INFO
    return Answer(headline, status, [Number("Probes", len(found), decimals=0)], warnings)


def probe_report(baseline: Volume, found: Sequence[FoundProbe], count: int) -> Report:
    values = [
        {
            "name": each.probe.name,
            "tip_ras": each.probe.tip_ras,
            "entry_ras": each.probe.entry_ras,
            "score": each.score,
            "doubt": each.doubt or None,
        }
        for each in found
    ]
    rows = [(each.probe.name, *each.probe.tip_ras, each.doubt or "none") for each in found]
    table = Table("Probes", ("Probe", "Tip R (mm)", "Tip A (mm)", "Tip S (mm)", "Doubt"), rows)
    pictures = [probe_picture(baseline, [each.probe for each in found])] if found else []
    return Report("Probes", probe_answer(found, count), {"probes": values}, pictures, [table])
