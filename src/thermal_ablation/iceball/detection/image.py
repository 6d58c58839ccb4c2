"""The baseline scan, prepared for following lines through it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.iceball.evidence import noise_level
from thermal_ablation.iceball.voxels import binned, slices_first

_BLUR_MM = 0.7
_COARSEST_MM = (3.0, 1.25, 1.25)


@dataclass(frozen=True)
class NeedleImage:
    """Cropped to the `body`, with the thickest axis first, slices of even brightness and a little less noise."""

    grid: Grid
    signal: np.ndarray
    body: np.ndarray
    noise: float

    @property
    def normal(self) -> np.ndarray:
        """The unit vector across the slices."""
        return self.grid.affine[:3, 0] / self.grid.spacing_mm[0]

    def sample(self, array: np.ndarray, indices: np.ndarray, order: int = 1, mode: str = "grid-constant") -> np.ndarray:
        return ndimage.map_coordinates(array, indices, np.float32, order=order, mode=mode)

    def indices_along(self, centers: np.ndarray, directions: np.ndarray, along_mm: np.ndarray) -> np.ndarray:
        """With shape (3, lines, positions)."""
        starts, steps = self.grid.to_index(centers).T, self.grid.inverse[:3, :3] @ directions.T
        return starts[..., None] + steps[..., None] * along_mm


def prepare(baseline: Volume) -> NeedleImage:
    image = binned(slices_first(baseline), _COARSEST_MM)
    image = image.with_array(array := np.maximum(image.array, 0))
    coarse = ndimage.uniform_filter(array, (1, 7, 7))
    air_level = min(0.6 * array.mean(), max(2.5 * noise_level(image), 0.1 * array.mean()))
    tissue = ndimage.minimum_filter(coarse > air_level, (1, 3, 3))
    box = bounding_box(tissue, 3) or (slice(None),) * 3
    image, tissue = image.crop(box), tissue[box]
    signal = ndimage.gaussian_filter(image.array, _BLUR_MM / image.grid.spacing_mm * (0, 1, 1))
    signal /= _slice_gains(signal, coarse[box] > 0.7 * image.array.mean())[:, None, None]
    # Dark muscle at the side of a small field of view is no air.
    body = _between(tissue, 1) | _between(tissue, 2)
    return NeedleImage(image.grid, signal, body, noise_level(image))


def _between(mask: np.ndarray, axis: int) -> np.ndarray:
    from_far_side = np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return np.logical_or.accumulate(mask, axis) & from_far_side


def _slice_gains(image: np.ndarray, bright: np.ndarray) -> np.ndarray:
    steps = [
        np.median(image[index + 1][both] / (image[index][both] + 1e-20)) if both.sum() > 100 else 1.0
        for index, both in enumerate(bright[:-1] & bright[1:])
    ]
    gains = np.cumprod(np.clip([1.0, *steps], 0.5, 2))
    return (gains / np.median(gains)).astype(np.float32)
