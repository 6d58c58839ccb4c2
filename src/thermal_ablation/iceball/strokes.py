"""The user's corrections to one scan."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.geometry.resample import resample

_CERTAIN = 1e4


@dataclass(frozen=True)
class Strokes:
    """Masks, on any grid, of what is ice and of what is not. Where both are painted, "not ice" wins."""

    ice: Volume | None = None
    not_ice: Volume | None = None

    def on(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        ice, not_ice = (
            np.zeros(grid.shape, bool) if mask is None else resample(mask, grid, nearest=True).array
            for mask in (self.ice, self.not_ice)
        )
        return ice & ~not_ice, not_ice

    def ice_corners_ras(self) -> np.ndarray:
        if self.ice is None or (box := bounding_box(self.ice.array)) is None:
            return np.empty((0, 3))
        return self.ice.grid.crop(box).corners_ras


NO_STROKES = Strokes()


def constrained(preference: np.ndarray, ice: np.ndarray, not_ice: np.ndarray) -> np.ndarray:
    """`preference` for the graph cut, with the painted voxels fixed."""
    return np.where(not_ice, -_CERTAIN, np.where(ice, _CERTAIN, preference))
