"""All the scans of a procedure, and the one answer that they give together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.strokes import NO_STROKES, Strokes
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.table import write_table
from thermal_ablation.progress import Progress, no_progress
from thermal_ablation.report import Answer, Report, Status, Table
from thermal_ablation.report.content import WORST_FIRST
from thermal_ablation.report.iceball import course_picture, ice_picture
from thermal_ablation.report.margin_map import margin_map
from thermal_ablation.workflows.iceball.monitor import IceballMonitor, ScanResult
from thermal_ablation.workflows.iceball.verdict import leaves_slab

_THAWED_SHARE = 0.9


@dataclass(frozen=True)
class Procedure:
    monitor: IceballMonitor
    scans: Sequence[ScanResult]

    @cached_property
    def decisive(self) -> ScanResult:
        """The last scan before the ice thawed: what was frozen then stays treated."""
        usable = [scan for scan in self.scans if scan.movement.followed] or self.scans
        largest_ml = max(scan.ice_ml for scan in usable)
        return [scan for scan in usable if scan.ice_ml >= _THAWED_SHARE * largest_ml][-1]

    @cached_property
    def answer(self) -> Answer:
        """The decisive scan's answer, and any danger to a structure that another scan shows."""
        decisive = self.decisive
        statuses, sentences = [decisive.answer.status], [f"{_title(decisive)}: {decisive.answer.headline}"]
        for index, own in enumerate(decisive.clearance_findings):
            worst = min(
                (scan for scan in self.scans if scan.clearance_findings),
                key=lambda scan: WORST_FIRST.index(scan.clearance_findings[index].status),
            )
            finding = worst.clearance_findings[index]
            if WORST_FIRST.index(finding.status) < WORST_FIRST.index(own.status):
                statuses.append(finding.status)
                sentences.append(f"{_title(worst)}: {finding.words}")
        if lost := [scan for scan in self.scans if decisive.movement.followed and not scan.movement.followed]:
            statuses.append(Status.UNCERTAIN)
            sentences.append(f"{_title(lost[-1])} could not be assessed.")
        scans_by_warning: dict[str, list[str]] = {}
        for scan in self.scans:
            for warning in scan.answer.warnings:
                scans_by_warning.setdefault(warning, []).append(str(scan.number))
        warnings = [f"Scan {', '.join(numbers)}: {warning}" for warning, numbers in scans_by_warning.items()]
        return Answer(" ".join(sentences), min(statuses, key=WORST_FIRST.index), decisive.answer.numbers, warnings)

    @property
    def table(self) -> Table:
        """One row a scan. Columns are told apart by their units."""
        columns = ["Scan", "Minutes", "Ice (mL)", "Moved (mm)"]
        for tumor in self.monitor.tumors:
            columns += [f"{tumor.name}: {what}" for what in ("margin (mm)", "covered (%)", "not covered (mL)")]
        columns += [f"{structure.name}: distance (mm)" for structure in self.monitor.structures]
        rows = []
        for scan in self.scans:
            row: list[Any] = [scan.number, scan.minutes, scan.ice_ml]
            row.append(scan.movement.distance_mm if scan.movement.followed else None)
            for each in scan.coverages:
                row += [each.margin.minimal_margin_mm, each.share and 100 * each.share, each.uncovered_ml]
            row += [clearance.distance_mm for clearance in scan.clearances]
            rows.append(row + [None] * (len(columns) - len(row)))
        return Table("Each scan", columns, rows)

    @property
    def values(self) -> dict[str, Any]:
        margins_mm = [coverage.margin.minimal_margin_mm for coverage in self.decisive.coverages]
        known_mm = [margin_mm for margin_mm in margins_mm if margin_mm is not None]
        return {
            "compute_s": sum(scan.compute_s for scan in self.scans),
            "decisive_scan": self.decisive.number,
            "ice_ml": self.decisive.ice_ml,
            "minimal_margin_mm": min(known_mm) if known_mm and len(known_mm) == len(margins_mm) else None,
            "probe_sizes": self.monitor.probe_type.name,
            "scans": [_scan_values(scan) for scan in self.scans],
        }

    def report(self) -> Report:
        scan, settings = self.decisive, self.monitor.settings
        pictures = []
        for coverage in scan.coverages or (None,):
            pictures.append(ice_picture(_title(scan), scan.scan, scan.ice, scan.lethal, coverage, scan.structures))
            if coverage and coverage.margin.worst_point_ras is not None and not coverage.margin.in_plane:
                pictures.append(margin_map(coverage.margin, settings.lethal_depth_mm))
        if len(self.scans) > 1:
            pictures.append(course_picture(self.table, settings.lethal_depth_mm))
        return Report("Iceball", self.answer, self.values, pictures, [self.table], [settings])


def segment_procedure(
    monitor: IceballMonitor,
    scans: Sequence[Volume],
    minutes: Sequence[float],
    strokes: Sequence[Strokes] = (),
    progress: Progress = no_progress,
) -> Procedure:
    """Give `monitor` the scans in order. `strokes` is empty, or has an entry for each."""
    if not scans or len(minutes) != len(scans):
        raise InputError(f"There are {len(scans)} scans and {len(minutes)} times. Give the minutes for each scan.")
    results = []
    for index, scan in enumerate(scans):
        progress(index / len(scans), f"Scan {index + 1} of {len(scans)}")
        results.append(monitor.add_scan(scan, minutes[index], strokes[index] if strokes else NO_STROKES))
    return Procedure(monitor, results)


def _scan_values(scan: ScanResult) -> dict[str, Any]:
    return {
        "minutes": scan.minutes,
        "answer": scan.answer.headline,
        "status": scan.answer.status,
        "ice_ml": scan.ice_ml,
        "leaves_slab": leaves_slab(scan.ice),
        "moved_mm": scan.movement.distance_mm,
        "baseline_to_scan_ras": scan.movement.ras_to_ras if scan.movement.followed else None,
        "tumors": [
            {
                "name": each.tumor.name,
                "minimal_margin_mm": each.margin.minimal_margin_mm,
                "coverage": each.share,
                "uncovered_ml": each.uncovered_ml,
                "share_in_visible_ice": each.margin.coverage,
            }
            for each in scan.coverages
        ],
        "structures": [{"name": each.name, "distance_mm": each.distance_mm} for each in scan.clearances],
    }


def _title(scan: ScanResult) -> str:
    return f"Scan {scan.number}, {scan.minutes:.3g} min"


def write_procedure(procedure: Procedure, folder: Path) -> Report:
    for scan in procedure.scans:
        write_volume(folder / f"iceball_{scan.number}.nii.gz", scan.ice)
    write_table(folder / "measurements.csv", procedure.table.columns, procedure.table.rows)
    return procedure.report()
