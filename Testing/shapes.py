"""Masks whose distances are known exactly."""

import numpy as np
from scipy.spatial.transform import Rotation

from thermal_ablation.geometry import Grid, Volume


def centered_grid(spacing_mm=(1, 1, 1), width_mm=64, rng=None):
    """With `rng`, tilted and shifted at random."""
    shape = np.ceil(width_mm / np.array(spacing_mm)).astype(int)
    if rng is None:
        return Grid.regular(shape, spacing_mm, center_ras=(0, 0, 0))
    rotation = Rotation.random(rng=rng).as_matrix()
    return Grid.regular(shape, spacing_mm, center_ras=rng.uniform(-2, 2, 3), rotation=rotation)


def ball(grid, radius_mm, center_ras=(0, 0, 0), name="ball"):
    return Volume(np.linalg.norm(grid.points_ras() - center_ras, axis=-1) <= radius_mm, grid, name)


def sphere_margin_errors_mm(count, seed, spacing_mm=(4, 1, 1)):
    from thermal_ablation.measure.margin import measure_margin

    rng = np.random.default_rng(seed)
    errors_mm = []
    for _ in range(count):
        tumor_mm = rng.uniform(5, 15)
        zone_mm, offset = tumor_mm + rng.uniform(2, 9), rng.normal(0, 2, 3)
        tumor = ball(centered_grid(spacing_mm, 56, rng), tumor_mm, offset)
        zone = ball(centered_grid(spacing_mm, 64, rng), zone_mm)
        errors_mm.append(measure_margin(tumor, zone).minimal_margin_mm - (zone_mm - tumor_mm - np.linalg.norm(offset)))
    return np.array(errors_mm)
