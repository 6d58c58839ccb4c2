"""The odds that a needle runs along a line, millimetre by millimetre."""

import numpy as np

from thermal_ablation.iceball.detection.image import NeedleImage

_VOID_RADIUS_MM = 1.9
_VOID_DEPTH = 0.8
_ONE_SIDED_SHARE = 0.4
_BESIDE_MM = 4.5
_ANATOMY_SPREAD = 0.1
_EDGE_SPREAD = 0.25
_VOID_SPREAD = 0.1
_NOISE_LEFT = 0.45
_TAIL = 4.0
_CROSSING_DISCOUNT = 0.5


def needle_odds(image: NeedleImage, centers: np.ndarray, directions: np.ndarray, along_mm: np.ndarray) -> np.ndarray:
    """Log odds with shape (lines, positions), and 0 outside the body.

    The signal on the line is compared with what its surroundings predict, with and without a needle.
    """
    on_line = image.indices_along(centers, directions, along_mm)
    normal = image.grid.affine[:3, 0] / image.grid.spacing_mm[0]
    sideways = np.cross(directions, normal) + 1e-6 * image.grid.affine[:3, 1]
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    upwards = np.cross(directions, sideways)
    above_mm = _BESIDE_MM + 0.6 * image.grid.spacing_mm[0] * np.abs(upwards @ normal)
    side, up = (
        (image.grid.inverse[:3, :3] @ step.T)[..., None]
        for step in (_BESIDE_MM * sideways, above_mm[:, None] * upwards)
    )
    floor = 1.1 * image.noise
    (low_left, low, low_right), (left, seen, right), (high_left, high, high_right) = (
        [np.maximum(image.sample(image.signal, on_line + row * up + column * side, mode="nearest"), 0.5 * floor)
         for column in (-1, 0, 1)]
        for row in (-1, 0, 1)
    )  # fmt: skip
    # A gap between two organs is also darker than its sides, but it goes on above and below the line.
    gaps = [
        np.where(_is_apart(image, on_line, row * up), np.clip(2 * middle / (one + other), 0.02, 1.3), np.nan)
        for row, middle, one, other in ((-1, low, low_left, low_right), (1, high, high_left, high_right))
    ]
    deepest, shallowest = np.nan_to_num(np.fmin(*gaps), nan=1), np.nan_to_num(np.fmax(*gaps), nan=1)
    sides = (left + right) / 2
    plain = sides * (deepest + 2 * shallowest) / 3
    spread = np.hypot(_ANATOMY_SPREAD * plain, _EDGE_SPREAD * (np.abs(left - right) + sides * (shallowest - deepest)))
    steepness = np.abs(directions @ normal)[:, None]
    kept = 1 - _VOID_DEPTH * _share_of_slice(image, on_line[0], steepness)
    with_needle = np.sqrt(np.maximum(plain**2 - floor**2, 0) * kept**2 + np.minimum(floor, plain) ** 2)
    noise_variance = (_NOISE_LEFT * image.noise) ** 2
    odds = _log_density(seen - with_needle, noise_variance + (kept * spread) ** 2 + (_VOID_SPREAD * plain) ** 2)
    odds -= _log_density(seen - plain, noise_variance + spread**2)
    odds *= np.where(np.isnan(gaps).any(axis=0) & (odds > 0) & (image.grid.shape[0] > 2), _ONE_SIDED_SHARE, 1)
    # Across the slices there are fewer independent samples, and that is how the great vessels run.
    return odds * (1 - _CROSSING_DISCOUNT * steepness**2) * (image.sample(image.body, on_line, order=0) > 0)


def _is_apart(image: NeedleImage, on_line: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Whether a step from the line leads clear of it, although the slab ends."""
    reached = np.clip(on_line[0] + step[0], 0, image.grid.shape[0] - 1)
    return np.abs(reached - on_line[0] - step[0]) < np.maximum(np.abs(step[0]) - 0.8, 0.5)


def _share_of_slice(image: NeedleImage, slice_index: np.ndarray, steepness: np.ndarray) -> np.ndarray:
    """How much of the sampled slices' thickness the void fills: half as much where it lies between two."""
    reach = _VOID_RADIUS_MM / image.grid.spacing_mm[0] / np.sqrt(np.maximum(1 - steepness**2, 0.01))
    offset = slice_index % 1

    def filled(distance: np.ndarray) -> np.ndarray:
        return np.maximum(np.minimum(distance + reach, 0.5) - np.maximum(distance - reach, -0.5), 0)

    return (1 - offset) * filled(offset) + offset * filled(1 - offset)


def _log_density(error: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Student's t, since anatomy often departs far from the prediction."""
    return -0.5 * np.log(variance) - (_TAIL + 1) / 2 * np.log1p(error**2 / (_TAIL * variance))
