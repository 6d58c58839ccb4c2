"""The rigid movement of the tissue around the probes, from the baseline to one scan.

General registration takes seconds, and is misled by the ice and by slices of uneven brightness. This takes a coarse
search over all shifts, then Gauss-Newton steps on a few thousand edge points, with a gain for each slice.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.model import modelled_ice
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.probe_type import IceSize

SEARCH_MM = 32.0
_REGION_MM = 52.0
_COARSE_MM = 4.0
_SAMPLE_MM = 3.0
_BLUR_MM = 2.5
_MOST_POINTS = 3000
_MOST_STEPS = 12
_LEAST_LIKENESS = 0.7
_STILL_MM = 0.25


@dataclass(frozen=True)
class Movement:
    """`ras_to_ras` takes points of the baseline to the scan. It is the identity if not `followed`."""

    ras_to_ras: np.ndarray
    distance_mm: float
    followed: bool

    def carry(self, volume: Volume) -> Volume:
        """Something drawn on the baseline, where it lies in the scan."""
        return Volume(volume.array, volume.grid.moved(self.ras_to_ras), volume.name)

    def carry_back(self, volume: Volume) -> Volume:
        return Volume(volume.array, volume.grid.moved(np.linalg.inv(self.ras_to_ras)), volume.name)


UNKNOWN_MOVEMENT = Movement(np.eye(4), np.nan, followed=False)


def follow_movement(baseline: Volume, scan: Volume, probes: Sequence[Probe], size: IceSize) -> Movement:
    center_ras = np.mean([probe.point_at(size.length_mm / 2 - size.beyond_tip_mm) for probe in probes], axis=0)
    # Turning about a point in a single slice keeps the movement within that slice.
    center_ras = baseline.grid.to_ras(baseline.grid.to_index(center_ras) * (np.array(baseline.grid.shape) > 1))
    before = _blurred_part(baseline, center_ras, _REGION_MM)
    after = _blurred_part(scan, center_ras, _REGION_MM + SEARCH_MM)
    if before is None or after is None:
        return UNKNOWN_MOVEMENT
    generous = IceSize(size.length_mm + 10, size.width_mm + 10, size.beyond_tip_mm + 5)
    shift_mm = _best_shift(before, after, probes, generous)
    to_baseline, likeness = _refine(before, after, probes, generous, center_ras, shift_mm)
    if not likeness >= _LEAST_LIKENESS:
        return UNKNOWN_MOVEMENT
    ras_to_ras = np.linalg.inv(to_baseline)
    landmarks = center_ras + 25 * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    moved_mm = np.linalg.norm(_apply(ras_to_ras, landmarks) - landmarks, axis=1)
    if moved_mm.max() < _STILL_MM:
        return Movement(np.eye(4), 0.0, followed=True)
    return Movement(ras_to_ras, float(moved_mm[0]), followed=True)


def _blurred_part(volume: Volume, center_ras: np.ndarray, radius_mm: float) -> Volume | None:
    part = volume.crop(volume.grid.box_around(center_ras, radius_mm))
    if sorted(part.grid.shape)[1] < 8:
        return None
    widths = (_BLUR_MM / part.grid.spacing_mm / 2).round().astype(int) * 2 + 1
    return part.with_array(ndimage.uniform_filter(part.array, widths, output=np.float32, mode="nearest"))


def _best_shift(before: Volume, after: Volume, probes: Sequence[Probe], ice: IceSize) -> np.ndarray:
    """The peak of the normalised cross-correlation, over the voxels that both images have and that cannot be ice."""
    steps = _steps(before.grid, _COARSE_MM)
    template = before.crop(tuple(slice(None, None, step) for step in steps))
    reach = np.minimum(SEARCH_MM // template.grid.spacing_mm, np.array(template.grid.shape) // 2).astype(int)
    wider = template.grid.crop(tuple(map(slice, -reach, template.grid.shape + reach)))
    searched = resample(after, wider, fill=-1).array.astype(float)
    scanned, usable = searched >= 0, ~modelled_ice(template.grid.points_ras(), probes, ice)
    shape = [fft.next_fast_len(size, real=True) for size in wider.shape]
    fixed = [fft.rfftn(usable * template.array.astype(float) ** power, shape).conj() for power in range(3)]
    moving = [fft.rfftn(scanned * searched**power, shape) for power in range(3)]

    def total(fixed_power: int, moving_power: int) -> np.ndarray:
        return fft.irfftn(fixed[fixed_power] * moving[moving_power], shape)[tuple(map(slice, 2 * reach + 1))]

    count, sum_fixed, sum_moving = np.maximum(total(0, 0), 1), total(1, 0), total(0, 1)
    variances = (total(2, 0) - sum_fixed**2 / count) * (total(0, 2) - sum_moving**2 / count)
    correlation = (total(1, 1) - sum_fixed * sum_moving / count) / np.sqrt(np.maximum(variances, 1e-30))
    shifts_mm = (np.moveaxis(np.indices(count.shape), 0, -1) - reach) @ template.grid.affine[:3, :3].T
    # Of shifts that fit equally, as along a cylinder, take the shortest.
    merit = np.where(count > 0.4 * count.max(), correlation, -1) - 1e-3 * np.linalg.norm(shifts_mm, axis=-1)
    return shifts_mm.reshape(-1, 3)[np.argmax(merit)]


def _refine(
    before: Volume, after: Volume, probes: Sequence[Probe], ice: IceSize, center_ras: np.ndarray, shift_mm: np.ndarray
) -> tuple[np.ndarray, float]:
    """The transform from the scan to the baseline, and the correlation that it leaves."""
    to_baseline = np.eye(4)
    to_baseline[:3, 3] = -shift_mm
    box = after.grid.box_around(center_ras + shift_mm, _REGION_MM - 4)
    steps = _steps(after.grid, _SAMPLE_MM)
    sampled = after.crop(tuple(slice(along.start, along.stop, step) for along, step in zip(box, steps, strict=True)))
    points_ras = sampled.grid.points_ras().reshape(-1, 3)
    at_baseline = points_ras - shift_mm
    usable = np.flatnonzero(before.grid.contains(at_baseline) & ~modelled_ice(at_baseline, probes, ice))
    if len(usable) < 100:
        return to_baseline, 0.0
    slopes = np.stack([_slope(before.array, axis) for axis in range(3)], axis=-1)
    to_ras_slope = before.grid.inverse[:3, :3]
    # Ice may be far larger than its model.
    level = np.percentile(before.array[:, ::3, ::3], 75)
    was_bright = before.array[_nearest(before.grid, at_baseline[usable])] > 0.3 * level
    usable = usable[~(was_bright & (sampled.array.ravel()[usable] < 0.12 * np.percentile(sampled.array, 75)))]
    steepness = np.square(slopes[_nearest(before.grid, at_baseline[usable])] @ to_ras_slope).sum(axis=1)
    chosen = np.sort(usable[np.argsort(-steepness)[: min(_MOST_POINTS, len(usable) // 2)]])
    points_ras, seen = points_ras[chosen], sampled.array.ravel()[chosen].astype(float)
    slice_axis = after.grid.slice_axis
    in_slice = np.eye(sampled.grid.shape[slice_axis])[np.unravel_index(chosen, sampled.grid.shape)[slice_axis]]

    trust = np.ones(len(seen))
    for _ in range(_MOST_STEPS):
        at_baseline = _apply(to_baseline, points_ras)
        indices = before.grid.to_index(at_baseline).T
        expected, *slope = (
            ndimage.map_coordinates(image, indices, float, order=1, mode="nearest")
            for image in (before.array, *np.moveaxis(slopes, -1, 0))
        )
        gradient = np.transpose(slope) @ to_ras_slope
        jacobian = np.hstack([gradient, np.cross(at_baseline - center_ras, gradient) / _REGION_MM])
        inside = before.grid.contains(at_baseline)
        # Each slice's gain is fitted to the image, and projected out of the derivatives.
        weighted = in_slice.T * (trust * inside * expected)
        fitted = in_slice @ (weighted @ np.c_[seen, jacobian] / (weighted @ expected + 1e-30)[:, None])
        expected, jacobian = fitted[:, 0] * expected, fitted[:, :1] * (jacobian - expected[:, None] * fitted[:, 1:])
        residual = seen - expected
        trust = 1 / (1 + (residual / (3.5 * np.median(np.abs(residual)) + 1e-3 * seen.mean() + 1e-30)) ** 2)
        weighted = jacobian.T * (trust * inside)
        normal = weighted @ jacobian
        step = np.linalg.solve(normal + (1e-4 * normal.trace() + 1e-30) * np.eye(6), weighted @ residual)
        update = np.eye(4)
        update[:3, :3] = Rotation.from_rotvec(step[3:] / _REGION_MM).as_matrix()
        update[:3, 3] = center_ras - update[:3, :3] @ center_ras + step[:3]
        to_baseline = update @ to_baseline
        if np.abs(step).max() < 0.05:
            break
    return to_baseline, _likeness(seen, expected, in_slice * inside[:, None])


def _likeness(seen: np.ndarray, expected: np.ndarray, in_slice: np.ndarray) -> float:
    """The correlation within slices. Between slices, the fitted gains would make any two images agree."""
    both = np.c_[seen, expected] * in_slice.sum(axis=1, keepdims=True)
    both -= in_slice @ (in_slice.T @ both / np.maximum(in_slice.sum(axis=0), 1)[:, None])
    products = both.T @ both
    return float(products[0, 1] / np.sqrt(products[0, 0] * products[1, 1] + 1e-30))


def _steps(grid: Grid, wanted_mm: float) -> np.ndarray:
    return np.maximum((wanted_mm / grid.spacing_mm).round().astype(int), 1)


def _slope(image: np.ndarray, axis: int) -> np.ndarray:
    return np.gradient(image, axis=axis) if image.shape[axis] > 1 else np.zeros_like(image)


def _nearest(grid: Grid, points_ras: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(np.clip(grid.to_index(points_ras).round().astype(int), 0, np.array(grid.shape) - 1).T)


def _apply(ras_to_ras: np.ndarray, points_ras: np.ndarray) -> np.ndarray:
    return points_ras @ ras_to_ras[:3, :3].T + ras_to_ras[:3, 3]
