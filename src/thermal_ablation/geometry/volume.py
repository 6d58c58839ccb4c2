"""Voxels together with their grid."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry.grid import Box, Grid


@dataclass(frozen=True, eq=False)
class Volume:
    """One 3D image, or a mask if its array is boolean. `name` is what messages call it."""

    array: np.ndarray
    grid: Grid
    name: str = "image"

    def __post_init__(self) -> None:
        if self.array.shape != self.grid.shape:
            raise InputError(f"{self.name}: its array has shape {self.array.shape}, but its grid {self.grid.shape}.")

    def with_array(self, array: np.ndarray, name: str | None = None) -> "Volume":
        return Volume(array, self.grid, name or self.name)

    def crop(self, box: Box) -> "Volume":
        return Volume(self.array[box], self.grid.crop(box), self.name)


@dataclass(frozen=True, eq=False)
class Series:
    """Images of one place through time. `times_s` is None where the source does not record them.

    `doubt` says why the values cannot be relied on. Whatever is computed from them repeats it.
    """

    frames: np.ndarray
    grid: Grid
    times_s: np.ndarray | None = None
    name: str = "series"
    doubt: str = ""

    def __post_init__(self) -> None:
        if self.frames.shape[1:] != self.grid.shape:
            raise InputError(f"{self.name}: frames have shape {self.frames.shape[1:]}, the grid {self.grid.shape}.")
        if self.times_s is None:
            return
        if len(self.times_s) != len(self):
            raise InputError(f"{self.name} has {len(self)} frames but {len(self.times_s)} frame times.")
        if not np.isfinite(self.times_s).all() or (np.diff(self.times_s) <= 0).any():
            raise InputError(f"{self.name}: frame times must rise from each frame to the next.")

    def __len__(self) -> int:
        return len(self.frames)

    def frame(self, index: int) -> Volume:
        return Volume(self.frames[index], self.grid, self.name)
