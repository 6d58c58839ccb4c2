"""Whether a registration can be believed, and how far off it may be at each place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Volume, bounding_box
from thermal_ablation.geometry.resample import resample
from thermal_ablation.registration.deformable import drawn_lesion
from thermal_ablation.registration.landmarks import LandmarkError
from thermal_ablation.registration.lattice import apply_affine
from thermal_ablation.registration.matching import Match, match
from thermal_ablation.registration.pyramid import Level
from thermal_ablation.registration.scan import Scan
from thermal_ablation.registration.warp import Warp

UNKNOWN_ERROR_MM = 1000.0
"""In an error map. It is finite so that the map survives interpolation and every file format."""

_LEAST_LIKENESS = 0.3
_LEAST_LOCAL_LIKENESS = 0.2
_LEAST_OVERLAP = 0.2
_LARGEST_LESION_CHANGE = 0.03
_SAFETY_FACTOR = 1.5  # Two fits of one pair share some of their error.
_JUDGED_VOXELS = 300_000
_NEIGHBOURHOOD_MM = 10.0
_AROUND_REGION_MM = 5.0


@dataclass(frozen=True, eq=False)
class Quality:
    """`failures` and `warnings` are sentences. `error_map` lies on a coarse grid over the fixed scan."""

    likeness: float
    overlap: float
    jacobian_range: tuple[float, float]
    lesion_volume_change: float | None
    disagreement_mm: float | None
    landmarks: LandmarkError | None
    error_mm: float | None
    error_map: Volume
    failures: Sequence[str]
    warnings: Sequence[str]

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    @property
    def values(self) -> dict[str, Any]:
        """Everything but the map, as result.json and a saved scene hold it."""
        plain = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "error_map"}
        return {"failed": self.failed, **plain, "landmarks": self.landmarks.values if self.landmarks else None}

    @classmethod
    def from_values(cls, values: Mapping[str, Any], error_map: Volume) -> Self:
        landmarks = values["landmarks"] and LandmarkError(np.array(values["landmarks"]["errors_mm"]))
        known = {**values, "landmarks": landmarks, "error_map": error_map}
        return cls(**{each.name: known[each.name] for each in fields(cls)})


def error_around(error_map: Volume, region: Volume) -> float:
    """The error to set beside a margin of `region`, which lies on the fixed scan. Infinite where it is unknown."""
    box = bounding_box(region.array)
    if box is None:
        return np.inf
    region = region.crop(box)
    inside_ras = region.grid.to_ras(np.argwhere(region.array)[:: int(region.array.sum()) // 5000 + 1])
    if error_map.grid.contains(inside_ras).mean() < 0.95:
        return np.inf
    around_ras = inside_ras[:, None] + _AROUND_REGION_MM * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    indices = np.moveaxis(error_map.grid.to_index(around_ras), -1, 0)
    errors_mm = ndimage.map_coordinates(error_map.array, indices, order=0, mode="nearest")
    known = errors_mm < UNKNOWN_ERROR_MM
    return float(np.percentile(errors_mm[known], 95)) if known[:, 0].mean() >= 0.95 else np.inf


def judge(
    fixed: Scan,
    moving: Scan,
    warp: Warp,
    second_opinion: Warp,
    *,
    is_reverse: bool,
    landmarks: LandmarkError | None,
    largest_error_mm: float,
) -> Quality:
    """`second_opinion` is another registration of the pair; from moving to fixed if `is_reverse`."""
    level = Level(fixed, moving, max(fixed.lattice.at_most(_JUDGED_VOXELS), 1.3 * fixed.grid.spacing_mm.min()))
    found = _match_under(level, warp)
    grid = level.cells.grid(fixed.grid)
    cells_ras = grid.points_ras()
    moved_ras = warp.move(cells_ras)
    gaps = second_opinion.move(moved_ras) - cells_ras if is_reverse else second_opinion.move(cells_ras) - moved_ras
    gaps_mm = np.linalg.norm(gaps, axis=-1)
    drawn = drawn_lesion(level, fixed, moving, moved_ras)
    changed = ndimage.binary_opening(found.change > 1, np.ones(np.minimum(grid.shape, 2)))
    shown = ndimage.binary_fill_holes((found.coverage > 0.1) | drawn)

    # No scan fixes a position more finely than its voxels, whatever two fits agree on.
    voxel_mm = max(np.linalg.norm(scan.grid.spacing_mm * scan.lattice.free_axes) for scan in (fixed, moving))
    errors_mm = np.maximum(np.hypot(_SAFETY_FACTOR * gaps_mm, voxel_mm / 2), landmarks.upper_mm if landmarks else 0)
    weights = found.telling * ~ndimage.binary_dilation(changed)
    likeness = _mean(found.correlation**2, weights) or 0.0
    alike, total = level.blurred(
        np.array([found.correlation**2 * weights, weights]), max(_NEIGHBOURHOOD_MM / level.cells.mean_step_mm, 2)
    )
    known = shown & (alike > _LEAST_LOCAL_LIKENESS * total)
    overlap = min(found.coverage.mean() * grid.voxel_ml * level.cells.size / _smaller_ml(fixed, moving), 1.0)

    ratios = warp.volume_ratios()
    jacobian_range, lesion_change = (1.0, 1.0), None
    if ratios is not None:
        inside = ratios.array[resample(Volume(shown, grid), ratios.grid, nearest=True).array]
        jacobian_range = (float(inside.min()), float(inside.max())) if inside.size else jacobian_range
        lesion_change = _mean(resample(ratios, grid).array - 1, drawn if drawn.any() else changed)
    disagreement_mm = _mean(gaps_mm, found.telling)

    failures, warnings = [], []
    if overlap < _LEAST_OVERLAP:
        failures.append(f"The scans share only {overlap:.0%} of the smaller one.")
    # A small patch can be made to resemble almost anything.
    least_likeness = max(_LEAST_LIKENESS, 8 / np.sqrt(found.coverage.sum() + 1))
    if least_likeness > 1:
        failures.append("The scans share too few voxels to show whether they match.")
    elif likeness < least_likeness:
        failures.append(f"The aligned scans do not look alike (likeness {likeness:.2f}, under {least_likeness:.2f}).")
    if not jacobian_range[0] > 0:
        failures.append("The map folds tissue over itself.")
    if landmarks and landmarks.mean_mm > largest_error_mm:
        failures.append(f"Landmarks that the fit did not use are {landmarks.mean_mm:.1f} mm off on average.")
    if disagreement_mm and _SAFETY_FACTOR * disagreement_mm > largest_error_mm:
        failures.append(f"A second, independent fit differs by {disagreement_mm:.1f} mm on average.")
    if lesion_change and abs(lesion_change) > _LARGEST_LESION_CHANGE:
        warnings.append(f"The map changes the lesion's volume by {abs(lesion_change):.0%}, which alters its margins.")
    if not failures and (unsure := _mean(~known, found.telling) or 0.0) > 0.1:
        warnings.append(f"{unsure:.0%} of the tissue did not match. The error there is unknown.")
    error_map = np.where(known & (not failures), errors_mm, UNKNOWN_ERROR_MM).astype(np.float32)
    return Quality(
        likeness,
        float(overlap),
        jacobian_range,
        lesion_change,
        disagreement_mm,
        landmarks,
        None if failures else _mean(errors_mm, found.telling),
        Volume(error_map, grid, "Registration error (mm)"),
        tuple(failures),
        tuple(warnings),
    )


def _match_under(level: Level, warp: Warp) -> Match:
    points_mm = level.points_mm
    if warp.field:
        moved_ras = warp.field.move(apply_affine(level.frame_to_ras, np.moveaxis(points_mm, 0, -1)))
        points_mm = np.moveaxis(apply_affine(np.linalg.inv(level.frame_to_ras), moved_ras), -1, 0)
    warped = level.moving_at(warp.rigid, points_mm)
    return match(level, warped, match(level, warped, np.zeros(level.cells.shape, np.float32)).change)


def _smaller_ml(fixed: Scan, moving: Scan) -> float:
    return fixed.usable_ml if fixed.is_flat else min(fixed.usable_ml, moving.usable_ml)


def _mean(values: np.ndarray, weights: np.ndarray) -> float | None:
    return float(np.average(values, weights=weights)) if weights.any() else None
