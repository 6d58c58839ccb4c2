"""Small images with analytic answers. They use nothing from the simulator."""

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.workflows.iceball import IceballMonitor

GRID = Grid.regular((18, 96, 104), (4, 1.1, 1.1), center_ras=(0, 0, 0))
PROBE = Probe((-8, 0, 0), (50, 0, 0))
_BLOBS = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(64, 64, 64)), 2.5, mode="wrap")


def ball(radius_mm, center=(0, 0, 0), grid=GRID, name="Ball"):
    return Volume(np.linalg.norm(grid.points_ras() - center, axis=-1) <= radius_mm, grid, name)


def scan(*balls, grid=GRID, shift=(0, 0, 0), noise=3.0, seed=0):
    """Textured tissue with dark (radius, centre) balls, all moved by `shift`."""
    points = grid.points_ras() - shift
    texture = ndimage.map_coordinates(_BLOBS, np.moveaxis(points, -1, 0) / 2.5, order=1, mode="grid-wrap")
    signal = 90 + 45 * np.tanh(texture / _BLOBS.std())
    for radius_mm, center in balls:
        distances = [
            np.linalg.norm(points + part * grid.affine[:3, 0] - center, axis=-1) for part in (-1 / 3, 0, 1 / 3)
        ]
        signal *= np.mean([np.clip(distance - radius_mm + 0.5, 0.02, 1) for distance in distances], axis=0)
    rng = np.random.default_rng(seed + len(balls))
    signal *= rng.uniform(0.85, 1.15, (len(signal), 1, 1))
    return Volume(np.hypot(signal + rng.normal(0, noise, grid.shape), rng.normal(0, noise, grid.shape)), grid, "scan")


def ice(radius_mm):
    return radius_mm, (0, 0, 0)


BASELINE = scan(seed=99)


def monitor(baseline=BASELINE, probes=(PROBE,), settings=None, **masks):
    return IceballMonitor(probes, baseline, IceballSettings("IceSeed", **(settings or {})), **masks)


def dice(first, second):
    return 2 * (first.array & second.array).sum() / (first.array.sum() + second.array.sum())
