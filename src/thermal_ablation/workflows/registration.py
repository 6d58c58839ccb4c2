"""A tumour from one visit against a treated zone from another."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.measure.margin import measure_clearance
from thermal_ablation.registration import Quality, Registration, error_around
from thermal_ablation.registration.carry import carry_mask
from thermal_ablation.report import Answer, Number, Report, Status
from thermal_ablation.report.registration import checkerboard, quality_answer, quality_pictures, quality_tables
from thermal_ablation.settings import Settings
from thermal_ablation.workflows.assessment import Assessment, MarginSettings, assess

_MARGIN_VALUES = ("minimal_margin_mm", "at_least_mm", "coverage", "uncovered_ml", "surface_share_with_margin")


@dataclass(frozen=True)
class Comparison:
    """`qualities` are of the registrations that the answer rests on. Without `assessment`, no margin is given."""

    answer: Answer
    qualities: Sequence[Quality]
    assessment: Assessment | None = None
    error_mm: float | None = None

    def report(self, fixed: Volume, boards: Sequence[Volume], settings: Sequence[Settings]) -> Report:
        """`boards` has a checkerboard for each of `qualities`."""
        values = dict.fromkeys(_MARGIN_VALUES) | {"margin_error_mm": self.error_mm}
        pictures, tables = [], []
        if self.assessment:
            values |= self.assessment.values
            pictures, tables = self.assessment.pictures(fixed), self.assessment.tables
            settings = [*settings, self.assessment.settings]
        for quality, board in zip(self.qualities, boards, strict=True):
            pictures += quality_pictures(quality, board)
            tables += quality_tables(quality)
        registration = {"registration": self.qualities[0].values} if self.qualities else {}
        title = "Margin across visits" if self.assessment else "Registration"
        return Report(title, self.answer, {**registration, **values}, pictures, tables, settings)


def compare_visits(
    qualities: Sequence[Quality],
    tumor: Volume | None = None,
    zone: Volume | None = None,
    structures: Sequence[Volume] = (),
    settings: MarginSettings | None = None,
    *,
    zone_error_mm: float = 0.0,
) -> Comparison:
    """Judge masks that already lie on the fixed scan, beside the error of the registrations that put them there.

    `zone_error_mm` is the zone's own boundary error, as a predicted zone has.
    """
    answers = sorted((quality_answer(each) for each in qualities), key=lambda answer: answer.status != Status.BAD)
    if zone is None or any(each.failed for each in qualities):
        return Comparison(answers[0], qualities)
    # The error is taken over the tumour, and where each structure is nearest.
    places = [tumor] if tumor else []
    nearest_ras = [measure_clearance(zone, structure).point_ras for structure in structures]
    places += [_spot(point_ras) for point_ras in nearest_ras if point_ras is not None]
    errors_mm = [max((error_around(each.error_map, place) for place in places), default=0.0) for each in qualities]
    error_mm = math.hypot(zone_error_mm, *errors_mm)
    source = " and ".join(["registration"] * bool(qualities) + ["zone's own"] * bool(zone_error_mm))
    assessment = assess(tumor, zone, structures, settings, error_mm=error_mm, error_source=source)
    warnings = list(dict.fromkeys(warning for answer in answers for warning in answer.warnings))
    if not all(map(math.isfinite, errors_mm)):
        headline = "No margin is given: the scans could not be matched around the tumour or a structure at risk."
        return Comparison(Answer(headline, Status.UNCERTAIN, answers[0].numbers, warnings), qualities)

    answer = assessment.answer
    if answer.status == Status.GOOD and any(each.warnings for each in qualities):
        answer = answer.doubted("Uncertain, because of the warnings below. As aligned:")
    numbers = list(answer.numbers)
    if error_mm:
        numbers.insert(1, Number("Error of the margin", error_mm, "mm"))
    numbers += answers[0].numbers[1:] if answers else []
    answer = dataclasses.replace(answer, numbers=numbers, warnings=[*answer.warnings, *warnings])
    return Comparison(answer, qualities, assessment, error_mm)


def assess_registered(
    registration: Registration,
    tumor: Volume | None = None,
    zone: Volume | None = None,
    structures: Sequence[Volume] = (),
    settings: MarginSettings | None = None,
) -> Comparison:
    """`tumor` and `structures` are drawn on the moving scan, and `zone` on the fixed one."""
    if zone is not None and not registration.quality.failed:
        transform, grid = registration.transform, registration.fixed.grid
        tumor = tumor and carry_mask(tumor, transform, grid)
        structures = [carry_mask(structure, transform, grid) for structure in structures]
    return compare_visits([registration.quality], tumor, zone, structures, settings)


def lesion_hint(mask: Volume | None, scan: Volume) -> Volume | None:
    """A tumour or zone as the scan's lesion, unless it has no voxel there."""
    on_scan = mask and resample(mask, scan.grid)
    return on_scan if on_scan and on_scan.array.any() else None


def checkerboard_of(registration: Registration) -> Volume:
    return checkerboard(registration.fixed, registration.carry(registration.moving, fill=np.nan))


def _spot(point_ras: np.ndarray) -> Volume:
    return Volume(np.ones((1, 1, 1), bool), Grid.regular((1, 1, 1), center_ras=point_ras))
