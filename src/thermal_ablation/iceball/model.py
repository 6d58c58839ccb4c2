"""The paper's model of the ice: one ellipsoid on each probe (Eq. 1)."""

from collections.abc import Sequence

import numpy as np

from thermal_ablation.geometry import Box, Grid
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.probe_type import IceSize


def modelled_ice(points_ras: np.ndarray, probes: Sequence[Probe], size: IceSize) -> np.ndarray:
    inside = np.zeros(points_ras.shape[:-1], bool)
    if min(size.length_mm, size.width_mm) <= 0:
        return inside
    for probe in probes:
        along, across = probe.along_and_across_mm(points_ras)
        from_center = along - (size.length_mm / 2 - size.beyond_tip_mm)
        inside |= (2 * across / size.width_mm) ** 2 + (2 * from_center / size.length_mm) ** 2 <= 1
    return inside


def model_box(grid: Grid, probes: Sequence[Probe], size: IceSize, pad_mm: float) -> Box:
    """The part of `grid` that holds the ellipsoids and `pad_mm` around them. It may be empty."""
    radius_mm = size.width_mm / 2
    ends_mm = radius_mm - size.beyond_tip_mm, size.length_mm - size.beyond_tip_mm - radius_mm
    return grid.box_around([probe.point_at(end) for probe in probes for end in ends_mm], radius_mm + pad_mm)
