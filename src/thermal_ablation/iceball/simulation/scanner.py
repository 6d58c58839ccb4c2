"""MR images of a patient with probes and ice: thick slices, uneven slice brightness and Rician noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Box, Grid, Volume, bounding_box
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.probe import Probe

_NEEDLE_MM = 175.0
_ICE_SIGNAL = 2.5
_SLICE_GAIN_SD = 0.08
_SUBSLICES = (np.arange(5) - 2) / 5


@dataclass(frozen=True)
class Patient:
    """`anatomy` is scaled so that the kidney reads about 110. `gas` is a bubble's centre and radius in mm."""

    anatomy: Volume
    probes: Sequence[Probe]
    void_radius_mm: float = 2.0
    gas: tuple[np.ndarray, float] | None = None


def take_scan(
    patient: Patient, warmth: Volume | None, grid: Grid, movement: np.ndarray, noise: float, rng: np.random.Generator
) -> tuple[Volume, Volume]:
    """The image, and the voxels that are more than half ice, after the patient has moved by `movement` (RAS to RAS)."""
    view = grid.moved(np.linalg.inv(movement))
    signal = resample(patient.anatomy, view).array.copy()
    for probe in patient.probes:
        box = view.box_around([probe.tip_ras, probe.point_at(_NEEDLE_MM)], 5)
        near = probe.distance_mm(view.crop(box).points_ras(), _NEEDLE_MM) < 4 + grid.spacing_mm[0]
        indices = np.argwhere(near) + [along.start for along in box]
        distance_mm = probe.distance_mm(view.to_ras(indices + _SUBSLICES[:, None, None] * (1, 0, 0)), _NEEDLE_MM)
        signal[tuple(indices.T)] *= 1 - 0.88 * _soft_step(patient.void_radius_mm - distance_mm).mean(axis=0)
    if patient.gas:
        center_ras, radius_mm = patient.gas
        box = view.box_around(center_ras, radius_mm + 2)
        signal[box] *= 1 - 0.97 * _share(view, box, lambda at: radius_mm - np.linalg.norm(at - center_ras, axis=-1))
    ice = np.zeros(grid.shape, np.float32)
    if warmth is not None and (frozen := bounding_box(warmth.array < 0, 1)):
        box = view.box_around(warmth.grid.crop(frozen).corners_ras)
        # Warmth falls by about 10 degrees a millimetre at the edge.
        ice[box] = _share(view, box, lambda at: -_sample(warmth, at) / 10)
    signal += ice * (np.minimum(signal, _ICE_SIGNAL) - signal)
    signal *= np.exp(rng.normal(0, _SLICE_GAIN_SD, (len(signal), 1, 1))).astype(np.float32)
    real, imaginary = noise * rng.standard_normal((2, *grid.shape), np.float32)
    image = np.hypot(signal + real, imaginary).round().astype(np.uint16)
    return Volume(image, grid, "Scan"), Volume(ice > 0.5, grid, "True ice")


def _share(grid: Grid, box: Box, depth_mm: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The share of each voxel of `box` in which `depth_mm` is positive."""
    points = grid.crop(box).points_ras()
    return np.mean([_soft_step(depth_mm(points + offset * grid.affine[:3, 0])) for offset in _SUBSLICES], axis=0)


def _soft_step(depth_mm: np.ndarray) -> np.ndarray:
    return np.clip(depth_mm + 0.5, 0, 1)


def _sample(warmth: Volume, points_ras: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(warmth.array, np.moveaxis(warmth.grid.to_index(points_ras), -1, 0), order=1, cval=37)
