"""Pennes' bioheat equation with freezing, by the enthalpy method. Units are mm, s, J and degrees C."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.iceball.probe import Probe

_CELL_MM = 2.0
_STEP_S = 0.5  # Stable while below cell^2 / (6 x the diffusivity of ice).
_PAD_MM = 30.0
_BODY_C, _PROBE_C, _SOLID_C = 37.0, -140.0, -4.0
_TISSUE_CONDUCTIVITY, _ICE_CONDUCTIVITY = 0.5e-3, 2.0e-3
_TISSUE_CAPACITY, _ICE_CAPACITY, _LATENT_HEAT = 3.8e-3, 1.9e-3, 0.25
_PROBE_CONTACT = 4e-3  # W per mm of needle and degree.
_VESSEL_PERFUSION = 0.4


def simulate_freeze(
    probes: Sequence[Probe],
    freezing_length_mm: float,
    minutes: Sequence[float],
    rng: np.random.Generator,
    thaw_minutes: tuple[float, float] = (np.inf, np.inf),
) -> list[Volume]:
    """The tissue's warmth at each of the rising `minutes`. The probes are off between the two `thaw_minutes`.

    Warmth is temperature above 0 C, and Kirchhoff's potential below. It is smooth across the edge of the ice, at 0.
    Perfusion is uneven, the probes are unequal, and half of the cases have a vessel beside them.
    """
    ends = np.array([probe.point_at(along) for probe in probes for along in (0, freezing_length_mm)])
    shape = np.ceil((np.ptp(ends, axis=0)[::-1] + 2 * _PAD_MM) / _CELL_MM)
    grid = Grid.regular(shape, _CELL_MM, center_ras=(ends.min(axis=0) + ends.max(axis=0)) / 2)
    perfusion = (_perfusion_per_s(grid, rng) * _TISSUE_CAPACITY * _STEP_S).astype(np.float32).ravel()
    cooling = sum(rng.uniform(0.65, 1.2) * _needle_mm_per_cell(grid, probe, freezing_length_mm) for probe in probes)
    cooled = np.flatnonzero(cooling)
    contact = np.ravel(cooling)[cooled] * _PROBE_CONTACT * _STEP_S / _CELL_MM**3

    enthalpy = np.full(perfusion.size, _BODY_C * _TISSUE_CAPACITY, np.float32)
    plane, row = grid.shape[1] * grid.shape[2], grid.shape[2]
    inner = slice(plane, -plane)
    frames, step = [], 0
    for until in minutes:
        while step * _STEP_S < until * 60:
            warmth = _warmth(enthalpy)
            # On the flat array each side wraps round to the other, which is harmless: both are at body temperature.
            flow = -6 * warmth[inner]
            for offset in (1, -1, row, -row, plane, -plane):
                flow += warmth[plane + offset : warmth.size - plane + offset]
            enthalpy[inner] += flow * (_TISSUE_CONDUCTIVITY * _STEP_S / _CELL_MM**2)
            enthalpy += perfusion * (_BODY_C - warmth) * (warmth > 0)
            if not thaw_minutes[0] <= step * _STEP_S / 60 < thaw_minutes[1]:
                celsius = np.maximum(warmth[cooled], warmth[cooled] * _TISSUE_CONDUCTIVITY / _ICE_CONDUCTIVITY)
                enthalpy[cooled] += contact * (_PROBE_C - celsius)
            step += 1
        frames.append(Volume(_warmth(enthalpy).reshape(grid.shape), grid, "warmth"))
    return frames


def _warmth(enthalpy: np.ndarray) -> np.ndarray:
    ratio = _ICE_CONDUCTIVITY / _TISSUE_CONDUCTIVITY
    liquid = np.maximum(enthalpy, 0) / _TISSUE_CAPACITY
    freezing = np.clip(enthalpy, -_LATENT_HEAT, 0) * (-_SOLID_C * (1 + ratio) / 2 / _LATENT_HEAT)
    return liquid + freezing + np.minimum(enthalpy + _LATENT_HEAT, 0) * (ratio / _ICE_CAPACITY)


def _perfusion_per_s(grid: Grid, rng: np.random.Generator) -> np.ndarray:
    patches = ndimage.gaussian_filter(rng.normal(size=grid.shape), 8 / _CELL_MM, mode="wrap")
    perfusion = rng.uniform(0.003, 0.011) * np.exp(0.5 * patches / patches.std())
    if rng.random() < 0.5:
        course = rng.normal(size=3)
        aside = np.cross(course, rng.normal(size=3))
        through = grid.center_ras + aside / np.linalg.norm(aside) * rng.uniform(14, 20)
        vessel = Probe(through, through + 10 * course / np.linalg.norm(course))
        perfusion[vessel.along_and_across_mm(grid.points_ras())[1] < 3] = _VESSEL_PERFUSION
    return np.minimum(perfusion, _VESSEL_PERFUSION)


def _needle_mm_per_cell(grid: Grid, probe: Probe, freezing_length_mm: float) -> np.ndarray:
    # The gas expands a little behind the point.
    freezing_part = Probe(probe.point_at(2.0), probe.point_at(freezing_length_mm))
    nearness = np.exp(-((freezing_part.distance_mm(grid.points_ras(), freezing_length_mm - 2) / 1.4) ** 2))
    nearness[nearness < 0.01] = 0
    return nearness * freezing_length_mm / nearness.sum()
