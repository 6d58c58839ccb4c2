"""The non-perfused volume on a contrast-enhanced scan, from one point inside it: a threshold, then connectivity."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.settings import Settings, setting

_SEED_RADIUS_MM = 2.0
_SMOOTHING_MM = 0.6
_NECK_MM = 1.6
_RIM_MM = (1.5, 5.0)
_LEAST_CONTRAST_TO_NOISE = 3.0
_REMEDY = "Click in the middle of the dark region, set the threshold, or draw the zone in Segment Editor."


@dataclass(frozen=True)
class NonperfusedSettings(Settings):
    nonperfused_threshold: float | None = setting(
        None,
        "Threshold (image units)",
        "Darker tissue is not perfused. Automatic: halfway between the dark region and the tissue around it.",
        advanced=True,
    )
    nonperfused_reach_mm: float = setting(
        60.0, "Reach from the click (mm)", "How far the region may extend.", minimum=5, maximum=200, advanced=True
    )


@dataclass(frozen=True, eq=False)
class Nonperfused:
    mask: Volume
    threshold: float


def segment_nonperfused(scan: Volume, point_ras: ArrayLike, settings: NonperfusedSettings | None = None) -> Nonperfused:
    """The dark region around the point, with thin links to other dark tissue cut. Perfused islands stay out.

    A region with no edge within reach is refused: a zone that has leaked would overstate the margin.
    """
    settings = settings or NonperfusedSettings()
    if not scan.grid.contains(point_ras):
        raise InputError(f"The point lies outside {scan.name}. Click inside the non-perfused region.")
    box = scan.grid.box_around(point_ras, settings.nonperfused_reach_mm)
    near = scan.crop(box)
    spacing_mm, seed = near.grid.spacing_mm, near.grid.to_index(point_ras)
    offsets = np.ix_(*(np.arange(size) - at for size, at in zip(near.grid.shape, seed, strict=True)))
    distance_mm = np.sqrt(sum((offset * mm) ** 2 for offset, mm in zip(offsets, spacing_mm, strict=True)))
    core = distance_mm <= max(_SEED_RADIUS_MM, 1.01 * distance_mm.min())
    values = near.array.astype(np.float32)
    # What was not measured must not count as treated.
    measured = np.isfinite(values)
    values[~measured] = np.percentile(values[measured], 90) if measured.any() else 0
    image = ndimage.gaussian_filter(values, _SMOOTHING_MM / spacing_mm)
    beyond = distance_mm > settings.nonperfused_reach_mm
    dark = float(np.median(image[core]))

    def grow(threshold: float) -> np.ndarray | None:
        region = _connected(image < threshold, core, spacing_mm)
        return region if region.any() and not (region & beyond).any() else None

    threshold = settings.nonperfused_threshold
    if threshold is None:
        # A low first cut stays inside the lesion; the tissue around that cut then says where half-way is.
        bright = float(np.percentile(image[~beyond], 90))
        threshold = dark + 0.25 * (bright - dark)
        for _ in range(3):
            if (region := grow(threshold)) is None:
                break
            dark, around = float(np.median(image[region])), _median_around(image, region, spacing_mm)
            threshold = (dark + around) / 2
            if not around - dark > _LEAST_CONTRAST_TO_NOISE * _noise(values, image, region):
                raise InputError(f"{scan.name} is not clearly darker at the point than around it. {_REMEDY}")
    if (region := grow(threshold)) is None:
        reach = f"{settings.nonperfused_reach_mm:g} mm"
        raise InputError(f"{scan.name} has no dark region at the point that ends within {reach}. {_REMEDY}")
    mask = np.zeros(scan.grid.shape, bool)
    mask[box] = region
    return Nonperfused(scan.with_array(mask, "Non-perfused volume"), threshold)


def _ball(radius_mm: float, spacing_mm: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    reach = np.where(np.array(shape) > 1, radius_mm // spacing_mm, 0)
    offsets = np.ix_(*(np.arange(-count, count + 1) * mm for count, mm in zip(reach, spacing_mm, strict=True)))
    return np.asarray(sum(offset**2 for offset in offsets)) <= radius_mm**2


def _connected(dark: np.ndarray, core: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    # Links are judged on voxels about half as wide as the ball: the cost grows with the sixth power of resolution.
    steps = np.maximum(_NECK_MM / 2 // spacing_mm, 1).astype(int)
    thinned, step_mm = tuple(slice(None, None, step) for step in steps), steps * spacing_mm
    ball = _ball(max(_NECK_MM, 1.01 * step_mm.min()), step_mm, dark.shape)
    labels, _ = ndimage.label(ndimage.binary_erosion(dark[thinned], ball, border_value=1))
    touched = labels[core[thinned] & (labels > 0)]
    region = np.zeros_like(dark)
    if touched.size:
        label = int(np.bincount(touched).argmax())
        coarse = _grown(ndimage.find_objects(labels, label)[-1], np.add(ball.shape, 1))
        box = tuple(slice(at.start * step, at.stop * step) for at, step in zip(coarse, steps, strict=True))
        opened, allowed = ndimage.binary_dilation(labels[coarse] == label, ball), dark[box]
        opened = opened[np.ix_(*(np.arange(size) // step for size, step in zip(allowed.shape, steps, strict=True)))]
        region[box] = ndimage.binary_dilation(opened & allowed, iterations=steps.max(), mask=allowed)
    return region


def _median_around(image: np.ndarray, region: np.ndarray, spacing_mm: np.ndarray) -> float:
    outer_mm = max(_RIM_MM[1], 3 * spacing_mm.min())
    box = _grown(ndimage.find_objects(region.view(np.uint8))[0], np.ceil(outer_mm / spacing_mm))
    distance_mm = ndimage.distance_transform_edt(~region[box], spacing_mm)
    rim = image[box][(distance_mm > _RIM_MM[0]) & (distance_mm <= outer_mm)]
    return float(np.median(rim)) if rim.size else np.nan


def _noise(values: np.ndarray, smoothed: np.ndarray, region: np.ndarray) -> float:
    return 1.48 * float(np.median(np.abs(values[region] - np.median(smoothed[region]))))


def _grown(box: tuple[slice, ...], voxels: np.ndarray) -> tuple[slice, ...]:
    return tuple(slice(max(at.start - int(by), 0), at.stop + int(by)) for at, by in zip(box, voxels, strict=True))
