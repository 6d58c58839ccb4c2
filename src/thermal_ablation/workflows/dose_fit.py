"""From a cohort to fitted dose models."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from thermal_ablation.dose.fit.analysis import fit_boundary
from thermal_ablation.dose.fit.cases import BOUNDARIES, FitCase, Patch, check_classes, label_case
from thermal_ablation.errors import InputError
from thermal_ablation.io.dose_cohort import DoseCohort
from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.settings import Settings, setting
from thermal_ablation.workflows.dose import check_celsius
from thermal_ablation.workflows.dose_fit_result import FitResult


@dataclass(frozen=True)
class FitSettings(Settings):
    outer_pixels: int = setting(
        2,
        "Band outside the ring (pixels)",
        "Labelled as unharmed. 2 is the paper's 5 × 5 dilation; thresholds depend on it.",
        minimum=1,
        maximum=10,
        advanced=True,
    )
    resamples: int = setting(
        200, "Resamples of subjects", "For the resampled intervals.", minimum=0, maximum=5000, advanced=True
    )
    seed: int = setting(0, "Seed", "Of the resampling.", minimum=0, advanced=True)


def fit_dose_models(
    cases: Iterable[FitCase], settings: FitSettings | None = None, progress: Progress = no_progress
) -> FitResult:
    """Fit the inner and outer boundary. Each case's frames are dropped once it is labelled, so `cases` may be lazy."""
    settings = settings or FitSettings()
    count = len(cases) if isinstance(cases, Collection | DoseCohort) else 0
    by_subject: dict[str, list[Patch]] = {}
    for index, case in enumerate(cases):
        progress(0.3 * index / (count or index + 1), "Labelling pixels")
        _check_planes(case)
        by_subject.setdefault(case.subject, []).extend(label_case(case, settings.outer_pixels))
    subjects = list(by_subject.values())
    if not subjects:
        raise InputError("There are no cases to fit. Add some first.")
    for patches in subjects:
        check_classes(patches)
    inner, outer = (
        fit_boundary(subjects, boundary, settings.resamples, settings.seed, part_of(progress, start, start + 0.35))
        for boundary, start in zip(BOUNDARIES, (0.3, 0.65), strict=True)
    )
    return FitResult(inner, outer, subjects, settings)


def _check_planes(case: FitCase) -> None:
    for plane in case.planes:
        if plane.times_s is None or len(plane) < 2:
            raise InputError(f"Case {case.subject}: {plane.name} has one frame, or no frame times (column frame_s).")
        try:
            check_celsius(plane)
        except InputError as error:
            raise InputError(f"Case {case.subject}: {error}") from error
