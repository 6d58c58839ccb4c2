"""A simulated laser ablation in a body with air, bone and a fibre."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from thermal_ablation.dose.heating import laser_rise_c
from thermal_ablation.geometry import Grid, Series, Volume

TE_MS = 12.0
FIELD_T = 3.0
FRAME_S = 9.0
_RADIANS_PER_C = -2 * np.pi * 127.731 * TE_MS * 1e-5


@dataclass(frozen=True)
class LaserCase:
    phase: Series
    magnitude: Series
    true_temperature: Series
    tumor: Volume
    structure: Volume
    tissue: Volume


def simulate_laser(
    seed: int = 0,
    *,
    shape: tuple[int, int, int] = (15, 96, 96),
    frame_count: int = 45,
    frame_s: float = FRAME_S,
    peak_rise_c: float = 52.0,
    signal_to_noise: float = 30.0,
    moved_frames: Collection[int] = (),
    movement_mm: float = 2.0,
) -> LaserCase:
    """Coronal slices of 1 x 1 x 3 mm. The laser is on from the third frame, for just over half of the time."""
    rng = np.random.default_rng(seed)
    grid = Grid.regular(shape, (3, 1, 1), center_ras=(0, 0, 0), rotation=[[-1, 0, 0], [0, 0, -1], [0, -1, 0]])
    points_ras, times_s = grid.points_ras(), frame_s * np.arange(frame_count)
    half_mm = shape[2] / 2
    source_ras = np.array([rng.uniform(-5, 5), rng.uniform(-1, 1), rng.uniform(-5, 5)])
    static_terms, drift_terms = rng.normal(0, 1, (2, 7))

    def heating_c(offsets_mm: np.ndarray, frames: slice) -> np.ndarray:
        return laser_rise_c(offsets_mm, times_s[frames] - 2 * frame_s, 0.55 * times_s[-1], peak_rise_c)

    def smooth_field(points: np.ndarray, terms: np.ndarray) -> np.ndarray:
        right, front, up = np.moveaxis(points / half_mm, -1, 0)
        return np.stack([right**0, right, up, front, right * up, right**2, np.sin(up + 1)], axis=-1) @ terms

    def anatomy(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        right, _, up = np.moveaxis(points, -1, 0)
        offsets_mm = points - source_ras
        body = np.clip(0.5 + half_mm * (1 - np.hypot(right / 0.9, up / 0.85) / half_mm), 0, 1)
        bone = np.clip(np.hypot(right + 0.55 * half_mm, up + 0.3 * half_mm) - 0.13 * half_mm, 0.03, 1)
        fibre = np.where((np.hypot(offsets_mm[..., 0], offsets_mm[..., 1]) < 1.2) & (offsets_mm[..., 2] > -5), 0.02, 1)
        texture = 1 + 0.12 * np.sin(right / 3.1) * np.cos(up / 4.3)
        return body * bone * fibre * texture, 2 * smooth_field(points, static_terms) + 0.3 * np.sin(right / 9 + up / 7)

    rise_c = heating_c(points_ras - source_ras, slice(None))
    drift_c = 2.5 + smooth_field(points_ras, drift_terms)
    still = anatomy(points_ras)
    phase, magnitude = np.empty((2, frame_count, *shape), np.float32)
    for index in range(frame_count):
        (density, static_rad), seen_c = still, rise_c[index]
        if index in moved_frames:
            moved_ras = points_ras - (movement_mm, 0, 0)
            density, static_rad = anatomy(moved_ras)
            seen_c = heating_c(moved_ras - source_ras, slice(index, index + 1))[0]
        angle_rad = static_rad + _RADIANS_PER_C * (seen_c + drift_c * index / frame_count)
        signal = density * (1 - 0.006 * seen_c) * np.exp(1j * angle_rad)  # Warm tissue relaxes slower, and dims.
        signal += (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / signal_to_noise
        phase[index], magnitude[index] = np.angle(signal), 1000 * np.abs(signal)
    offsets_mm = points_ras - source_ras
    return LaserCase(
        Series(phase, grid, times_s, "Simulated phase"),
        Series(magnitude, grid, times_s, "Simulated magnitude"),
        Series(37 + rise_c, grid, times_s, "True temperature"),
        Volume(np.linalg.norm((offsets_mm - (1.5, 0, 0.5)) / (3.8, 3.8, 4.5), axis=-1) < 1, grid, "Tumour"),
        Volume(np.hypot(offsets_mm[..., 0] - 23, offsets_mm[..., 1]) < 3.5, grid, "Nerve"),
        Volume(still[0] > 0.5, grid, "Tissue"),
    )
