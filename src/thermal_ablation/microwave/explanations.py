"""Everything that may change a sweep, as columns scaled by how much of it to expect."""

from dataclasses import dataclass

import numpy as np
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
from thermal_ablation.microwave.model import channels
from thermal_ablation.microwave.setup import Setup

# Standard deviations before a sweep is seen. A region's is so wide that nothing pulls it towards "unheated".
REGION_C = 30.0
BODY_MM = 0.5
_WITHIN_REGION_C, _ALL_TISSUES_C, _EACH_TISSUE_C, _SMOOTH_C, _HALO_C = 1.5, 2.0, 0.7, 1.0, 2.0
_PERMITTIVITY_DRIFT, _GAIN, _ANTENNA_MM, _SECOND_ORDER_MM = 0.1, 0.003, 0.02, 0.2

_SMOOTH_MM, _MOST_BUMPS = 10.0, 120
_HALO_MM = (4.0, 8.0, 16.0)
_MODE_MM, _MOST_MODES, _MODES_VARIANCE = 4.0, 60, 0.95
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
    """`modes` are (mode, cell of the region), in °C. `model_error` is a covariance over channels, of unknown size."""

    regions: Cause
    within_regions: list[Cause]
    modes: list[np.ndarray]
    motion: Cause
    others: list[Cause]
    model_error: np.ndarray


def explanations(setup: Setup, calibration: Calibration, baseline: np.ndarray) -> Explanations:
    fields, model, gains = calibration.fields, calibration.fields.model, calibration.channel_gains
    medium, points_mm = model.solver.medium[:, None], model.solver.points_mm
    sensitivity = fields.sensitivity()
    sensitivity *= gains[..., None]
    per_c = setup.settings.change_per_c(model.permittivity) / medium
    watched = setup.region_segments
    unwatched = np.delete(np.arange(len(setup.tissues)), watched)
    segments = np.moveaxis(sensitivity @ model.shares.T, -1, 0)
    warmed = segments * per_c.T[..., None]

    within, modes, halos = [], [], []
    for region, segment in zip(setup.regions, watched, strict=True):
        cells = np.flatnonzero(model.shares[segment])
        shares = model.shares[segment, cells]
        modes.append(_uneven_modes(points_mm[cells], shares))
        within.append(Cause(np.moveaxis(sensitivity[..., cells] @ (modes[-1] * shares).T, -1, 0) * per_c[:, [segment]]))
        if region.is_target:
            gaps_mm = cdist(points_mm, points_mm[cells[shares >= 0.5]]).min(axis=1)
            halos += [np.exp(-0.5 * (gaps_mm / reach) ** 2) for reach in _HALO_MM]

    around = (sensitivity * (per_c[:, unwatched] @ model.shares[unwatched])[:, None]).astype(np.complex64)
    # Warm tissue absorbs more, and so dims the regions behind it: (region, segment, cell), per degree.
    own = [per_c[:, [segment]] * model.shares[segment] for segment in watched]
    growth = np.array([(per_c.T @ signal_growth(fields, contrast)).real * model.shares for contrast in own])

    def by_segment(sizes_c: np.ndarray, scales: tuple[float, float] = (1, 1)) -> Cause:
        return Cause(np.tensordot(sizes_c, warmed, 1), scales, sizes_c @ growth.sum(axis=2).T)

    def by_cell(sizes_c: np.ndarray, scales: tuple[float, float]) -> Cause:
        columns = np.moveaxis(around @ sizes_c.astype(np.complex64), -1, 0)
        return Cause(columns, scales, (growth[:, unwatched].sum(axis=1) @ sizes_c).T)

    each = np.eye(len(setup.tissues))
    rigid = rigid_motions(model.antennas_mm)
    moves = antenna_moves(fields) * gains
    # Movement and broad warming outweigh a small region a hundred times, so even their squares matter.
    largest = model.shares.sum(axis=1).argmax()
    bulk = per_c[:, [largest]] * model.shares[largest]
    broad = [_ALL_TISSUES_C * bulk, _ALL_TISSUES_C * (per_c @ model.shares - bulk)]

    frequencies = model.solver.frequencies_hz[:, None]
    tilt = frequencies / frequencies.mean() - 1
    ports = _GAIN * each_antenna((baseline + baseline.mT) / 2)
    liquid = _PERMITTIVITY_DRIFT * medium_change(fields)[None] * gains
    others = [
        by_segment(_ALL_TISSUES_C * each[unwatched].sum(axis=0, keepdims=True)),
        by_segment(_EACH_TISSUE_C * each[unwatched], (0.85, 5)),
        by_cell(_SMOOTH_C * _bumps(points_mm), (0.05, 5)),
        by_cell(_HALO_C * np.reshape(halos, (-1, len(points_mm))).T, (0.1, 2)),
        Cause(_with_any_phase(_PERMITTIVITY_DRIFT * segments[watched] / medium), (0.05, 5)),
        Cause(_with_any_phase(_PERMITTIVITY_DRIFT * segments[unwatched] / medium), (0.05, 5)),
        Cause(_with_any_phase(liquid, liquid * tilt), (0.05, 10)),
        Cause(_with_any_phase(ports, ports * tilt), (0.3, 10)),
        Cause(_ANTENNA_MM * moves, (0.05, 10)),
        Cause(curvatures(fields, _SECOND_ORDER_MM * rigid[:2], np.array(broad)) * gains),
    ]
    motion = Cause(BODY_MM * np.tensordot(rigid, moves, 1))
    model_error = _model_error(sensitivity, frequencies.ravel(), channels(baseline))
    regions = by_segment(REGION_C * each[watched])
    return Explanations(regions, within, modes, motion, others, model_error)


def _with_any_phase(*columns: np.ndarray) -> np.ndarray:
    return np.concatenate([phase * group for group in columns for phase in (1, 1j)])


def _uneven_modes(points_mm: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The likeliest ways for a region's temperature to vary about its mean."""
    length_mm = np.clip(points_mm.std(axis=0).mean(), _MODE_MM, _SMOOTH_MM)
    centers = points_mm[np.unique(np.round(2 * points_mm / length_mm), axis=0, return_index=True)[1]]
    bumps = np.exp(-cdist(centers, points_mm, "sqeuclidean") / length_mm**2)
    bumps /= np.linalg.norm(bumps, axis=0) + 1e-12
    bumps -= np.average(bumps, axis=1, weights=shares)[:, None]
    _, sizes, shapes = np.linalg.svd(bumps, full_matrices=False)
    count = min(np.searchsorted(np.cumsum(sizes**2), _MODES_VARIANCE * np.sum(sizes**2)) + 1, _MOST_MODES)
    return np.asarray(_WITHIN_REGION_C * sizes[:count, None] * shapes[:count])


def _bumps(points_mm: np.ndarray) -> np.ndarray:
    """(cell, bump): overlapping Gaussians whose random sum is a smooth field with a variance of 1."""
    spacing_mm = max(_SMOOTH_MM, np.sqrt(np.ptp(points_mm, axis=0).prod() / _MOST_BUMPS))
    centers = np.unique(np.round(points_mm / spacing_mm), axis=0) * spacing_mm
    bumps = np.exp(-cdist(points_mm, centers, "sqeuclidean") / (1.2 * spacing_mm) ** 2)
    bumps[bumps < 1e-9] = 0  # Numbers too small for single precision make its arithmetic crawl.
    return np.asarray(bumps / np.linalg.norm(bumps, axis=1, keepdims=True))


def _model_error(sensitivity: np.ndarray, frequencies_hz: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """What small changes in any cell would do, and a little error in proportion to each value."""
    rows = sensitivity.reshape(baseline.size, -1)
    octaves = np.repeat(np.log2(frequencies_hz), baseline.shape[1])
    covariance = rows @ rows.conj().T * np.exp(-0.5 * (np.subtract.outer(octaves, octaves) / _ERROR_OCTAVES) ** 2)
    proportional = np.abs(baseline.ravel()) ** 2
    proportional *= _PROPORTIONAL_ERROR * np.trace(covariance).real / proportional.sum()
    return np.asarray(covariance + np.diag(proportional))
