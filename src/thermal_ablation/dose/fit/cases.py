"""A treated case, and its pixels labelled as in the paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from thermal_ablation.dose.fit.histories import Histories
from thermal_ablation.dose.noise import NoiseMeter
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Series, Volume, bounding_box
from thermal_ablation.geometry.resample import resample

BOUNDARIES = ("inner", "outer")
# Predicted regions are compared with the segments this far out.
_SURROUND_MM = 10.0
_HEATED_C = 43.0


@dataclass(frozen=True)
class FitCase:
    """`core` and `ring` are the dark centre and the bright rim on the post-treatment contrast scan.

    `transform` is ITK's, from the thermometry to that scan. `tumor`, which enhanced before treatment, and `excluded`
    are where the thermometry is. Each plane needs its frame times.
    """

    subject: str
    planes: Sequence[Series]
    core: Volume
    ring: Volume
    tumor: Volume | None = None
    excluded: Volume | None = None
    transform: Any = None


@dataclass(frozen=True)
class Labels:
    """For one boundary. Flat arrays over a patch: what is segmented, what is trusted, and what the paper fits."""

    inside: np.ndarray
    trusted: np.ndarray
    fitted: np.ndarray
    outside_mm: np.ndarray


@dataclass(frozen=True)
class Patch:
    """The part of one plane around the lesion. The temperature frames are no longer held."""

    subject: str
    grid: Grid
    histories: Histories
    readable: np.ndarray
    labels: dict[str, Labels]

    def volume(self, flat: np.ndarray) -> Volume:
        return Volume(flat.reshape(self.grid.shape), self.grid)


def label_case(case: FitCase, outer_pixels: int = 2) -> list[Patch]:
    """`outer_pixels` is the width of the unharmed band around the ring: 2 for the paper's 5 x 5 dilation."""
    return [_label_plane(case, plane, outer_pixels) for plane in case.planes]


def check_classes(patches: Sequence[Patch]) -> None:
    """One subject's planes must show both sides of both boundaries."""
    for boundary in BOUNDARIES:
        classes = np.concatenate([patch.labels[boundary].inside[patch.labels[boundary].fitted] for patch in patches])
        if classes.all() or not classes.any():
            raise InputError(
                f"Case {patches[0].subject} has one class only: no usable pixel lies "
                f"{'outside' if classes.any() else 'inside'} its {boundary} boundary. Check its segments."
            )


def _label_plane(case: FitCase, plane: Series, outer_pixels: int) -> Patch:
    if plane.doubt:
        raise InputError(f"Case {case.subject}: {plane.name} cannot be fitted. {plane.doubt}")
    core, ring = (resample(mask, plane.grid, transform=case.transform).array for mask in (case.core, case.ring))
    box = bounding_box(core | ring, np.maximum(np.ceil(_SURROUND_MM / plane.grid.spacing_mm), outer_pixels))
    if box is None:
        raise InputError(f"Case {case.subject}: its core and ring are empty, or miss the plane of {plane.name}.")
    grid, frames_c = plane.grid.crop(box), plane.frames[:, *box].reshape(len(plane), -1)
    core, lesion = core[box], (core | ring)[box]
    readable = _readable(frames_c, case.subject, plane.name)
    assert plane.times_s is not None
    histories = Histories.of(frames_c, plane.times_s)
    if not (histories.peak_c[readable & lesion.ravel()] >= _HEATED_C).any():
        raise InputError(
            f"Case {case.subject}: {plane.name} shows no heating (43 °C or more) inside the core and ring."
        )

    def flat(mask: Volume | None) -> np.ndarray:
        return np.zeros_like(readable) if mask is None else resample(mask, grid).array.ravel()

    kernel = np.full(3, 2 * outer_pixels + 1)
    kernel[plane.grid.slice_axis] = 1
    labelled = ndimage.maximum_filter(lesion, kernel).ravel()
    readable &= ~flat(case.excluded)
    # Where tumour enhanced before as well, the ring may be residual tumour and not damage.
    ambiguous = flat(case.tumor) & (lesion & ~core).ravel()
    labels = {
        boundary: Labels(inside.ravel(), trusted, trusted & labelled, _outside_mm(inside, grid))
        for boundary, inside, trusted in (("inner", core, readable), ("outer", lesion, readable & ~ambiguous))
    }
    return Patch(case.subject, grid, histories, readable, labels)


def _readable(frames_c: np.ndarray, subject: str, name: str) -> np.ndarray:
    has_reading = np.isfinite(frames_c) & (frames_c > 0)
    if not has_reading.any(axis=1).all():
        raise InputError(
            f"Case {subject}: {name} has frames without any reading at the lesion, so its dose is unknown."
        )
    noise = NoiseMeter(frames_c.shape[1:])
    for frame_c in frames_c:
        noise.add(frame_c)
    return has_reading.all(axis=0) & ~noise.unreadable


def _outside_mm(inside: np.ndarray, grid: Grid) -> np.ndarray:
    """Signed distance from the segment's edge; 0 everywhere if it has none in this plane."""
    if inside.all() or not inside.any():
        return np.zeros(inside.size)
    half_mm = min(step for step, size in zip(grid.spacing_mm, grid.shape, strict=True) if size > 1) / 2
    out_mm, in_mm = (ndimage.distance_transform_edt(mask, grid.spacing_mm) - half_mm for mask in (~inside, inside))
    return np.where(inside, -in_mm, out_mm).ravel()
