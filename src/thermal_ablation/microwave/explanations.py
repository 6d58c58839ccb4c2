"""Everything that may change a sweep, as columns scaled by how much of it to expect."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from thermal_ablation.microwave.calibration import Calibration
from thermal_ablation.microwave.derivatives import (
    antenna_moves,
    curvatures,
    each_antenna,
    medium_change,
    rigid_motions,
    signal_growth,
)
from thermal_ablation.microwave.model import Fields, Model, channels
from thermal_ablation.microwave.parts import RegionShape
from thermal_ablation.microwave.setup import Setup

# Standard deviations before a sweep is seen. A region's is so wide that nothing pulls it towards "unheated".
REGION_C = 30.0
BODY_MM = 0.5
_ALL_TISSUES_C, _EACH_TISSUE_C, _SMOOTH_C, _HALO_C = 2.0, 0.7, 1.0, 2.0
_PERMITTIVITY_DRIFT, _GAIN, _ANTENNA_MM, _SECOND_ORDER_MM = 0.1, 0.003, 0.02, 0.2

_SMOOTH_MM, _MOST_BUMPS = 10.0, 120
_HALO_MM = (4.0, 8.0, 16.0)
_ERROR_OCTAVES, _PROPORTIONAL_ERROR = 1.0, 1e-3


@dataclass(frozen=True, eq=False)
class Cause:
    """`columns` is (column, frequency, channel). Their scale starts at `scales[0]`; a sweep may raise it to `[1]`.

    `growth` is (column, region): the share by which one unit of a column changes each region's signal.
    """

    columns: np.ndarray
    scales: tuple[float, float] = (1.0, 1.0)
    growth: np.ndarray | float = 0.0


@dataclass(frozen=True, eq=False)
class Explanations:
    """`within_regions` are the modes of `shapes`. `model_error` is a covariance over channels, of unknown size."""

    regions: Cause
    within_regions: list[Cause]
    shapes: list[RegionShape]
    motion: Cause
    others: list[Cause]
    model_error: np.ndarray


def explanations(setup: Setup, calibration: Calibration, baseline: np.ndarray) -> Explanations:
    fields, gains = calibration.fields, calibration.channel_gains
    frequencies = fields.model.solver.frequencies_hz
    rigid, moves = rigid_motions(fields.model.antennas_mm), antenna_moves(fields) * gains
    # Movement and broad warming outweigh a small region a hundred times, so even their squares matter.
    # They come first, since they and the sensitivity each take most of the memory.
    squares = curvatures(fields, _SECOND_ORDER_MM * rigid[:2], _broad_warming(setup, fields.model)) * gains
    sensitivity = fields.sensitivity()
    sensitivity *= gains[..., None]
    tissues = _Tissues(setup, fields, sensitivity)
    shapes, within = zip(*map(tissues.within, setup.region_segments), strict=True)

    tilt = frequencies[:, None] / frequencies.mean() - 1
    ports = _GAIN * each_antenna((baseline + baseline.mT) / 2)
    liquid = _PERMITTIVITY_DRIFT * medium_change(fields)[None] * gains
    others = [
        *tissues.other_causes(),
        Cause(_with_any_phase(liquid, liquid * tilt), (0.05, 10)),
        Cause(_with_any_phase(ports, ports * tilt), (0.3, 10)),
        Cause(_ANTENNA_MM * moves, (0.05, 10)),
        Cause(squares, (0.25, 3)),
    ]
    motion = Cause(BODY_MM * np.tensordot(rigid, moves, 1))
    model_error = _model_error(sensitivity, frequencies, channels(baseline))
    return Explanations(tissues.regions(), list(within), list(shapes), motion, others, model_error)


class _Tissues:
    """The causes that lie in the body."""

    def __init__(self, setup: Setup, fields: Fields, sensitivity: np.ndarray) -> None:
        model, medium = fields.model, fields.model.solver.medium[:, None]
        self._setup, self._sensitivity = setup, sensitivity
        self._shares, self._points_mm = model.shares, model.solver.points_mm
        self._per_c = setup.settings.change_per_c(model.permittivity) / medium
        self._each = np.eye(len(setup.tissues))
        self._watched = setup.region_segments
        self._unwatched = np.delete(np.arange(len(setup.tissues)), self._watched)
        segments = np.moveaxis(sensitivity @ model.shares.T, -1, 0)
        self._warmed, self._drifted = segments * self._per_c.T[..., None], segments * _PERMITTIVITY_DRIFT / medium
        # Warm tissue absorbs more, and so dims the regions behind it: (region, segment, cell), per degree.
        growths = [signal_growth(fields, self._one_degree([segment])) for segment in self._watched]
        self._growth = (self._per_c.T @ np.array(growths)).real * model.shares

    def regions(self) -> Cause:
        return self._by_segment(REGION_C * self._each[self._watched])

    def within(self, segment: int) -> tuple[RegionShape, Cause]:
        cells = np.flatnonzero(self._shares[segment])
        shares = self._shares[segment, cells]
        shape = RegionShape(self._points_mm[cells], shares)
        columns = np.moveaxis(self._sensitivity[..., cells] @ (shape.modes * shares).T, -1, 0)
        return shape, Cause(columns * self._per_c[:, [segment]])

    def other_causes(self) -> list[Cause]:
        each = self._each[self._unwatched]
        return [
            self._by_segment(_ALL_TISSUES_C * each.sum(axis=0, keepdims=True)),
            self._by_segment(_EACH_TISSUE_C * each, (0.85, 5)),
            self._by_cell(_SMOOTH_C * _bumps(self._points_mm), (0.02, 5)),
            self._by_cell(_HALO_C * self._halos(), (0.1, 2)),
            Cause(_with_any_phase(self._drifted[self._watched]), (0.02, 5)),
            Cause(_with_any_phase(self._drifted[self._unwatched]), (0.02, 5)),
        ]

    def _one_degree(self, segments: np.ndarray | list[int]) -> np.ndarray:
        return np.asarray(self._per_c[:, segments] @ self._shares[segments])

    def _by_segment(self, sizes_c: np.ndarray, scales: tuple[float, float] = (1, 1)) -> Cause:
        return Cause(np.tensordot(sizes_c, self._warmed, 1), scales, sizes_c @ self._growth.sum(axis=2).T)

    def _by_cell(self, sizes_c: np.ndarray, scales: tuple[float, float]) -> Cause:
        """Outside the regions."""
        pairs = zip(self._sensitivity, self._one_degree(self._unwatched), strict=True)
        columns = np.stack([sizes_c.T @ (operator * degree).T for operator, degree in pairs], axis=1)
        return Cause(columns, scales, (self._growth[:, self._unwatched].sum(axis=1) @ sizes_c).T)

    def _halos(self) -> np.ndarray:
        """(cell, halo): heat that fades with the distance from a target."""
        halos = []
        for region, segment in zip(self._setup.regions, self._watched, strict=True):
            if region.is_target:
                gaps_mm = KDTree(self._points_mm[self._shares[segment] >= 0.5]).query(self._points_mm)[0]
                halos += [np.exp(-0.5 * (gaps_mm / reach) ** 2) for reach in _HALO_MM]
        return np.reshape(halos, (-1, len(self._points_mm))).T


def _broad_warming(setup: Setup, model: Model) -> np.ndarray:
    """As contrasts: of the largest segment, and of all the others."""
    per_c = _ALL_TISSUES_C * setup.settings.change_per_c(model.permittivity) / model.solver.medium[:, None]
    by_size = np.argsort(model.shares.sum(axis=1))
    return np.array([per_c[:, segments] @ model.shares[segments] for segments in (by_size[-1:], by_size[:-1])])


def _with_any_phase(*columns: np.ndarray) -> np.ndarray:
    return np.concatenate([phase * group for group in columns for phase in (1, 1j)])


def _bumps(points_mm: np.ndarray) -> np.ndarray:
    """(cell, bump): overlapping Gaussians whose random sum is a smooth field with a variance of 1."""
    spacing_mm = max(_SMOOTH_MM, np.sqrt(np.ptp(points_mm, axis=0).prod() / _MOST_BUMPS))
    centers = np.unique(np.round(points_mm / spacing_mm), axis=0) * spacing_mm
    bumps = np.exp(-cdist(points_mm, centers, "sqeuclidean") / (1.2 * spacing_mm) ** 2)
    return np.asarray(bumps / np.linalg.norm(bumps, axis=1, keepdims=True))


def _model_error(sensitivity: np.ndarray, frequencies_hz: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """What small changes in any cell would do, and a little error in proportion to each value."""
    rows = sensitivity.reshape(baseline.size, -1)
    octaves = np.repeat(np.log2(frequencies_hz), baseline.shape[1])
    # BLAS fills half of the product, with no conjugated copy of the rows.
    half = blas.zherk(1, rows.T, trans=2)
    covariance = half.conj() + np.triu(half, 1).T
    covariance *= np.exp(-0.5 * (np.subtract.outer(octaves, octaves) / _ERROR_OCTAVES) ** 2)
    proportional = np.abs(baseline.ravel()) ** 2
    proportional *= _PROPORTIONAL_ERROR * np.trace(covariance).real / proportional.sum()
    return np.asarray(covariance + np.diag(proportional))
