"""The question that every module ends with: is the tumour covered, with a margin, and is everything else safe?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.measure.agreement import volume_ml
from thermal_ablation.measure.alignment import alignment_setting, with_alignment
from thermal_ablation.measure.margin import Clearance, Margin, measure_clearance, measure_margin
from thermal_ablation.measure.shape import Shape
from thermal_ablation.report import Answer, Number, Picture, Report, Status, Table, slices
from thermal_ablation.report.content import WORST_FIRST
from thermal_ablation.report.margin_map import margin_map
from thermal_ablation.settings import Settings, setting

_BLIND_SPOT_REACH_MM = 10.0


@dataclass(frozen=True)
class MarginSettings(Settings):
    required_margin_mm: float = setting(
        5.0, "Required margin (mm)", "How far the zone must reach beyond the tumour.", minimum=0, maximum=50
    )
    safe_distance_mm: float = setting(
        5.0, "Safe distance (mm)", "How far the zone must stay from a structure at risk.", minimum=0, maximum=50
    )
    alignment_error_mm: float = alignment_setting()


@dataclass(frozen=True)
class Assessment:
    tumor: Volume | None
    zone: Volume
    structures: Sequence[Volume]
    settings: MarginSettings
    margin: Margin | None
    clearances: Sequence[Clearance]
    answer: Answer

    @property
    def values(self) -> dict[str, Any]:
        values: dict[str, Any] = {"zone_ml": volume_ml(self.zone), "zone_is_cut_off": _is_cut(self.zone)}
        if self.margin:
            kept = ("minimal_margin_mm", "at_least_mm", "worst_point_ras", "coverage", "uncovered_ml", "tumor_ml")
            values |= {name: getattr(self.margin, name) for name in kept}
            values["surface_share_with_margin"] = self.margin.share_with_margin(self.settings.required_margin_mm)
        values["structures"] = [
            {"name": each.name, "distance_mm": each.distance_mm, "overlap_ml": each.overlap_ml}
            for each in self.clearances
        ]
        return values

    @property
    def outlines(self) -> list[slices.Outline]:
        return [
            slices.Outline("Treated zone", self.zone, slices.ZONE_COLOR),
            *([slices.Outline("Tumour", self.tumor, slices.TUMOR_COLOR, dashed=True)] if self.tumor else []),
            *(slices.Outline(structure.name, structure, slices.STRUCTURE_COLOR) for structure in self.structures),
        ]

    def pictures(self, background: Volume | None = None, overlay: slices.Overlay | None = None) -> list[Picture]:
        worst_ras = self.margin.worst_point_ras if self.margin else None
        caption = "The treated zone." if worst_ras is None else "Slices through the smallest margin (+)."
        pictures = [slices.slice_picture(caption, background, self.outlines, overlay=overlay, point_ras=worst_ras)]
        if self.margin and worst_ras is not None and not self.margin.in_plane:
            pictures.append(margin_map(self.margin, self.settings.required_margin_mm))
        return pictures

    @property
    def tables(self) -> list[Table]:
        rows = [(each.name, each.distance_mm, each.overlap_ml) for each in self.clearances]
        return [Table("Structures at risk", ("Structure", "Distance from the zone (mm)", "Inside the zone (mL)"), rows)]

    def report(self, background: Volume | None = None) -> Report:
        return Report("Margin", self.answer, self.values, self.pictures(background), self.tables, [self.settings])


def assess(
    tumor: Volume | None,
    zone: Volume,
    structures: Sequence[Volume] = (),
    settings: MarginSettings | None = None,
    *,
    error_mm: float = 0.0,
    error_source: str = "measurement",
    unknown: Volume | None = None,
) -> Assessment:
    """Measure and judge. `error_mm` is how far the zone's edge may be off, because of `error_source`.

    `unknown` marks tissue where the treatment could not be seen.
    """
    settings = settings or MarginSettings()
    margin = None if tumor is None else measure_margin(tumor, zone)
    clearances = [measure_clearance(zone, structure) for structure in structures]
    zone_ml = volume_ml(zone)
    is_cut = _is_cut(zone)
    if settings.alignment_error_mm:
        error_source = f"{error_source} and alignment" if error_mm else "alignment"
        error_mm = with_alignment(error_mm, settings.alignment_error_mm)
    error = f"the {error_source} error" + (f" of {error_mm:.1f} mm" if np.isfinite(error_mm) else ", which is unknown")
    findings, numbers = [], []
    warnings: list[str] = []
    if margin is None:
        words = f"measures at least {zone_ml:.2f} mL: the image cuts it off" if is_cut else f"measures {zone_ml:.2f} mL"
        findings.append((Status.INFO, f"The zone {words}." if zone_ml else "There is no zone."))
    else:
        findings.append(_judge_margin(margin, settings.required_margin_mm, error_mm, error))
        share = margin.share_with_margin(settings.required_margin_mm)
        numbers += [
            Number("Minimal margin", margin.minimal_margin_mm, "mm"),
            Number("Tumour covered", None if margin.coverage is None else _percent(margin.coverage), "%"),
            Number("Uncovered", margin.uncovered_ml, "mL", 2),
            Number(f"Surface with {settings.required_margin_mm:g} mm", _percent(share), "%"),
        ]
        warnings += margin.doubts
        if unknown is not None and (margin.uncovered.array & resample(unknown, margin.uncovered.grid).array).any():
            warnings.append("Part of the tumour lies where treatment could not be seen, and counts as uncovered.")
    numbers.append(Number("Zone, at least" if is_cut else "Zone", zone_ml, "mL", 2))
    for structure, clearance in zip(structures, clearances, strict=True):
        if not zone_ml:
            continue
        numbers.append(Number(f"To {clearance.name}", clearance.distance_mm, "mm"))
        warnings += clearance.doubts
        finding = _judge_clearance(clearance, settings.safe_distance_mm, error_mm, error)
        if finding[0] == Status.INFO and unknown is not None and _is_blind_spot(structure, zone, unknown):
            finding = Status.UNCERTAIN, f"Treatment could not be seen in part of {structure.name} near the zone."
        findings.append(finding)
    findings.sort(key=lambda finding: WORST_FIRST.index(finding[0]))
    answer = Answer(" ".join(words for _, words in findings if words), findings[0][0], numbers, warnings)
    return Assessment(tumor, zone, structures, settings, margin, clearances, answer)


def _is_cut(zone: Volume) -> bool:
    return bool(zone.array.any()) and Shape(zone).is_cut


def _percent(share: float) -> float:
    """Rounded down, so that 100 means all."""
    return float(np.floor(share * 1000 + 1e-6) / 10)


def _judge_margin(margin: Margin, required_mm: float, error_mm: float, error: str) -> tuple[Status, str]:
    if not margin.zone_ml:
        return Status.BAD, "The tumour is not covered: there is no zone."
    margin_mm = margin.minimal_margin_mm
    if margin_mm is None:
        if margin.at_least_mm is not None and margin.at_least_mm - error_mm >= required_mm:
            return Status.GOOD, f"The tumour is covered with a margin of at least {margin.at_least_mm:.1f} mm."
        return Status.UNCERTAIN, "The margin is unknown: the images do not show all of the tumour and the zone."
    if abs(margin_mm) < error_mm:
        return Status.UNCERTAIN, f"Uncertain: the margin of {margin_mm:.1f} mm is smaller than {error}."
    if margin_mm < 0 and margin.uncovered_ml != 0:
        return Status.BAD, f"The tumour is not covered: it reaches {-margin_mm:.1f} mm beyond the zone."
    if margin_mm <= 0:
        return Status.BAD, "There is no margin: the tumour reaches the zone's edge."
    if margin_mm < required_mm:
        return Status.BAD, f"The margin is too thin: {margin_mm:.1f} mm, where {required_mm:g} mm is required."
    if margin_mm - error_mm < required_mm:
        return Status.UNCERTAIN, f"Uncertain: the margin of {margin_mm:.1f} mm is enough only without {error}."
    if margin.in_plane:
        return Status.UNCERTAIN, f"The margin is {margin_mm:.1f} mm in the imaged plane, and unknown outside it."
    return Status.GOOD, f"The tumour is covered with a margin of {margin_mm:.1f} mm."


def _judge_clearance(clearance: Clearance, safe_mm: float, error_mm: float, error: str) -> tuple[Status, str]:
    name, distance_mm = clearance.name, clearance.visible_mm
    if distance_mm is None or (clearance.distance_mm is None and distance_mm >= safe_mm):
        return Status.UNCERTAIN, f"The distance to {name} is unknown."
    if distance_mm <= 0:
        return Status.BAD, f"The zone reaches {name}."
    if distance_mm < safe_mm:
        return Status.BAD, f"The zone is only {distance_mm:.1f} mm from {name}."
    if distance_mm - error_mm < safe_mm:
        return Status.UNCERTAIN, f"The distance to {name} is safe only without {error}."
    return Status.INFO, ""


def _is_blind_spot(structure: Volume, zone: Volume, unknown: Volume) -> bool:
    treated = Shape(zone)
    near = unknown.crop(unknown.grid.box_around(treated.mask.grid.corners_ras, _BLIND_SPOT_REACH_MM))
    if not near.array.any():
        return False
    unseen_ras = near.grid.to_ras(np.argwhere(near.array & resample(structure, near.grid).array))
    return bool((treated.signed_distance_mm(unseen_ras) < _BLIND_SPOT_REACH_MM).any())
