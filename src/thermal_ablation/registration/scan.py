"""One image, made ready for matching."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Box, Grid, Volume, bounding_box
from thermal_ablation.geometry.resample import resample
from thermal_ablation.registration.calculus import slopes
from thermal_ablation.registration.lattice import Lattice, apply_affine
from thermal_ablation.registration.separable import along_axes

_LEAST_VOXELS = 64
_MOST_EDGE_VOXELS = 2_000_000
_AROUND_MASK_MM = 10.0
_LEAST_PADDED_SHARE = 0.1  # Of a face. Fewer zeros are noise, rounded down.


@dataclass(frozen=True, eq=False)
class Scan:
    """Intensities scaled to about 0..1, and zero outside `usable`, which is None if all voxels are.

    `lesion` is a drawn region on the same grid that is not matched, and that must keep its volume.
    """

    volume: Volume
    usable: np.ndarray | None
    lesion: np.ndarray | None
    is_edges: bool = False

    @classmethod
    def of(cls, volume: Volume, mask: Volume | None = None, lesion: Volume | None = None) -> Self:
        if sorted(volume.grid.shape)[1] < 8:
            raise InputError(f"{volume.name} is too small to align: it needs at least 8 × 8 voxels in a slice.")
        inside, drawn = _on_grid(mask, volume), _on_grid(lesion, volume)
        usable = np.isfinite(volume.array)
        if (padding := _padding(volume.array)) is not None:
            usable &= ~padding
        if inside is not None:
            usable &= inside
        if drawn is not None:
            usable &= ~drawn
        count = np.count_nonzero(usable)
        if count < _LEAST_VOXELS:
            raise InputError(f"{volume.name} has only {count} usable voxels. Check the image and its masks.")
        values = volume.array[usable][:: count // 200_000 | 1].astype(float)
        low = float(np.percentile(values, 0.1))
        if not (values > low).any():
            raise InputError(f"{volume.name} has the same value everywhere, so there is nothing to align.")
        array = np.where(usable, volume.array, low).astype(np.float32, copy=False)
        array -= low
        array /= float(np.percentile(values[values > low], 99)) - low
        scan = cls(volume.with_array(array.clip(0, 2, out=array)), None if count == usable.size else usable, drawn)
        box = bounding_box(usable, np.ceil(_AROUND_MASK_MM / volume.grid.spacing_mm))
        return scan.crop(box) if box else scan

    @property
    def grid(self) -> Grid:
        return self.volume.grid

    @property
    def lattice(self) -> Lattice:
        return Lattice.of(self.grid)

    @property
    def is_flat(self) -> bool:
        return 1 in self.grid.shape

    @property
    def usable_ml(self) -> float:
        return self.grid.voxel_ml * (self.lattice.size if self.usable is None else int(self.usable.sum()))

    def crop(self, box: Box) -> Self:
        usable, lesion = (None if part is None else part[box] for part in (self.usable, self.lesion))
        return type(self)(self.volume.crop(box), usable, lesion, self.is_edges)

    def within(self, other: "Scan", to_other: np.ndarray) -> "Scan":
        """The part that `other` may also show, given the RAS matrix from this scan to it."""
        corners_ras = apply_affine(np.linalg.inv(to_other), other.grid.corners_ras)
        box = self.grid.box_around(corners_ras, _AROUND_MASK_MM)
        return self.crop(box) if sorted(self.grid.crop(box).shape)[1] >= 8 and self.volume.array[box].size else self

    def reduced(self, lattice: Lattice, sigma_mm: np.ndarray) -> np.ndarray:
        """Blurred values on `lattice`, NaN where they are not usable."""
        matrices = self.lattice.blurring_to(lattice, sigma_mm)
        values = along_axes(self.volume.array, matrices)
        if self.usable is None:
            return values
        share = along_axes(self.usable.astype(np.float32), matrices)
        return np.where(share > 0.6, values / np.maximum(share, 0.6), np.nan)

    def edges(self) -> "Scan":
        """The strength of edges, in which scans of different contrast look alike."""
        lattice = self.lattice.coarser(self.lattice.at_most(_MOST_EDGE_VOXELS))
        blurred = self.reduced(lattice, np.full(3, 0.6 * lattice.step_mm[lattice.free_axes].min()))
        strength = np.linalg.norm(slopes(blurred, lattice.step_mm), axis=0)
        usable, grid = np.isfinite(strength), lattice.grid(self.grid)
        strength[~usable] = 0
        strength /= strength + 2 * strength.sum() / max(usable.sum(), 1) + 1e-9
        lesion = None if self.lesion is None else resample(Volume(self.lesion, self.grid), grid).array
        return Scan(Volume(strength.astype(np.float32), grid, self.volume.name), usable, lesion, is_edges=True)

    def lesion_at(self, points_ras: np.ndarray) -> np.ndarray:
        found = np.zeros(points_ras.shape[:-1], bool)
        if self.lesion is not None:
            inside = self.grid.contains(points_ras)
            indices = np.rint(self.grid.to_index(points_ras[inside])).astype(int)
            found[inside] = self.lesion[tuple(indices.clip(0, np.subtract(self.grid.shape, 1)).T)]
        return found


def _padding(array: np.ndarray) -> np.ndarray | None:
    """Zeros that reach in from a face, as resampling leaves them. Their edge is no anatomy, and would be matched.

    A single slice cannot spare its outline, and a mask has nothing else.
    """
    zero = array == 0
    if 1 in array.shape or not zero.any():
        return None
    padding = np.zeros_like(zero)
    for axis in range(3):
        for order in (slice(None), slice(None, None, -1)):
            lines, found = (np.moveaxis(each, axis, 0)[order] for each in (zero, padding))
            if lines[0].mean() > _LEAST_PADDED_SHARE:
                found |= np.logical_and.accumulate(lines)
    return padding if padding.any() and not zero.all() and (rest := array[~zero]).min() != rest.max() else None


def _on_grid(mask: Volume | None, image: Volume) -> np.ndarray | None:
    if mask is None:
        return None
    inside = resample(mask.with_array(mask.array > 0), image.grid).array
    if not inside.any():
        raise InputError(f"{mask.name} is empty, or lies outside {image.name}. Give a mask drawn on that scan.")
    return inside
