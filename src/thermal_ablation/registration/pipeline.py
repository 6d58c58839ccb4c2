"""Registration from start to verdict."""

import dataclasses
import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.registration.deformable import deform
from thermal_ablation.registration.landmarks import LandmarkError, Landmarks
from thermal_ablation.registration.paper import flow
from thermal_ablation.registration.quality import Quality, judge
from thermal_ablation.registration.rigid import find_start, polish
from thermal_ablation.registration.scan import Scan
from thermal_ablation.registration.settings import RegistrationSettings
from thermal_ablation.registration.warp import Warp

_FOLDS = 5
_ONE_SLICE = (
    "A single slice shows no motion across its plane. Only motion within it was found, and the error does not "
    "cover the rest."
)


@dataclass(frozen=True, eq=False)
class Registration:
    fixed: Volume
    moving: Volume
    settings: RegistrationSettings
    warp: Warp
    quality: Quality

    @cached_property
    def transform(self) -> sitk.Transform:
        """From LPS points of the fixed scan to the moving one: what ITK needs to resample the moving scan."""
        return self.warp.to_itk()

    @cached_property
    def inverse(self) -> sitk.Transform:
        """From LPS points of the moving scan to the fixed one."""
        return self.warp.inverse().to_itk()

    def carry(self, volume: Volume, *, nearest: bool = False, fill: float = 0.0) -> Volume:
        """Any image or mask of the moving visit, on the fixed scan's grid. `nearest` keeps a map's exact values."""
        return resample(volume, self.fixed.grid, transform=self.transform, nearest=nearest, fill=fill)


def register(
    fixed: Volume,
    moving: Volume,
    settings: RegistrationSettings | None = None,
    *,
    landmarks: Landmarks | None = None,
    fixed_mask: Volume | None = None,
    moving_mask: Volume | None = None,
    fixed_lesion: Volume | None = None,
    moving_lesion: Volume | None = None,
    progress: Progress = no_progress,
) -> Registration:
    """Align `moving` with `fixed`. Always look at `quality.failed`.

    Only tissue inside a scan's mask is matched. A lesion is not matched, and keeps its volume; one that is not
    given is looked for.

    >>> from thermal_ablation.registration.simulate import simulate_visits
    >>> case = simulate_visits(spacing_mm=2.5)
    >>> register(case.after, case.before).quality.failed
    False
    """
    settings, landmarks = settings or RegistrationSettings(), landmarks or Landmarks.none()
    for volume, points_ras in ((fixed, landmarks.fixed_ras), (moving, landmarks.moving_ras)):
        if not (inside := volume.grid.contains(points_ras)).all():
            raise InputError(
                f"Landmark {inside.argmin() + 1} lies outside {volume.name}. Check that each list belongs to its "
                "scan, and whether its coordinates are RAS or LPS."
            )
    scans = Scan.of(fixed, fixed_mask, fixed_lesion), Scan.of(moving, moving_mask, moving_lesion)
    if scans[0].is_flat != scans[1].is_flat:
        settings = dataclasses.replace(settings, method="rigid")
    if scans[1].is_flat and not scans[0].is_flat:
        reverse, quality = _fit_and_judge(scans[1], scans[0], landmarks.swapped(), settings, progress)
        error_map = dataclasses.replace(quality.error_map, grid=quality.error_map.grid.moved(reverse.rigid))
        warp, quality = reverse.inverse(), dataclasses.replace(quality, error_map=error_map)
    else:
        warp, quality = _fit_and_judge(*scans, landmarks, settings, progress)
    if scans[0].is_flat or scans[1].is_flat:
        quality = dataclasses.replace(quality, warnings=(*quality.warnings, _ONE_SLICE))
    return Registration(fixed, moving, settings, warp, quality)


def _fit_and_judge(
    fixed: Scan, moving: Scan, landmarks: Landmarks, settings: RegistrationSettings, progress: Progress
) -> tuple[Warp, Quality]:
    guides = landmarks if settings.landmark_use == "guide" else Landmarks.none()
    folds = min(len(guides), _FOLDS)
    ends = np.cumsum([0, 3, *[1] * folds, 1]) / (4 + folds)
    fitting, *checking = (part_of(progress, start, end) for start, end in itertools.pairwise(ends))
    warp, *scans = _fit(fixed, moving, guides, settings.method, False, fitting)

    errors_mm = np.linalg.norm(warp.move(landmarks.fixed_ras) - landmarks.moving_ras, axis=1)
    for fold in range(folds):
        held_out = np.arange(len(guides)) % folds == fold
        without = _fit(fixed, moving, guides[~held_out], settings.method, True, _named(checking[fold])).warp
        errors_mm[held_out] = np.linalg.norm(without.move(guides.fixed_ras) - guides.moving_ras, axis=1)[held_out]

    back = np.linalg.inv(warp.rigid)
    fixed, moving = scans
    is_reverse = settings.method == "deformable"
    problem = (moving, fixed, back, guides.swapped()) if is_reverse else (fixed, moving, warp.rigid, guides)
    return warp, judge(
        fixed,
        moving,
        warp,
        deform(*problem, quick=True, progress=_named(checking[-1])),
        is_reverse=is_reverse,
        landmarks=LandmarkError(errors_mm) if len(landmarks) else None,
        largest_error_mm=settings.largest_error_mm,
    )


class _Fit(NamedTuple):
    """A warp, and the two scans in the form that suits a deformation between them."""

    warp: Warp
    fixed: Scan
    moving: Scan


def _fit(fixed: Scan, moving: Scan, guides: Landmarks, method: str, quick: bool, progress: Progress) -> _Fit:
    start = find_start(fixed, moving, guides, part_of(progress, 0, 0.2))
    rigid, progress = start.rigid, part_of(progress, 0.2, 1)
    if method == "rigid":
        rigid = polish(fixed, moving, start, progress)
    elif method == "paper" and len(guides) >= 3 and not fixed.is_flat:
        rigid = guides.rigid_fit()
    fixed, moving = fixed.within(moving, rigid), moving.within(fixed, np.linalg.inv(rigid))
    if start.contrasts_differ:
        fixed, moving = fixed.edges(), moving.edges()
    if method == "rigid":
        return _Fit(Warp(rigid), fixed, moving)
    if method == "paper":
        return _Fit(flow(fixed, moving, rigid, guides, progress), fixed, moving)
    return _Fit(deform(fixed, moving, rigid, guides, quick=quick, progress=progress), fixed, moving)


def _named(progress: Progress) -> Progress:
    return lambda share, _: progress(share, "Measuring the error")
