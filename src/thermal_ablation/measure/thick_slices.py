"""The shape between and beyond thick slices.

Each slice's outline becomes u = d (2 r - d), where d is the depth inside it and r is the radius of a disc of its area.
For a disc that is r^2 minus the squared distance from its centre, which is quadratic across the slices of an ellipsoid.
So u interpolates round bodies without steps, and the areas of the last slices say where a body ends.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thermal_ablation.measure.field import smooth_keeping_sign

_EIGHT_NEIGHBOURS = np.ones((3, 3), bool)
_FAR_OUTSIDE = np.float32(-1e4)
# A body whose areas would take longer than this to reach zero was cut off flat, not rounded.
_LONGEST_CAP_SLICES = 1.25


@dataclass(frozen=True)
class _Section:
    labels: np.ndarray
    squared_radii: np.ndarray  # By label; 0 for the background.
    nearest: np.ndarray  # The label nearest to each pixel.
    level: np.ndarray  # u

    @classmethod
    def of(cls, mask: np.ndarray, pixel_mm: np.ndarray) -> "_Section":
        labels, count = ndimage.label(mask, _EIGHT_NEIGHBOURS)
        if not count:
            return cls(labels, np.zeros(1), labels, np.full(mask.shape, _FAR_OUTSIDE))
        squared_radii = np.bincount(labels.ravel()) * pixel_mm.prod() / np.pi
        squared_radii[0] = 0
        outside_mm, sources = ndimage.distance_transform_edt(~mask, pixel_mm, return_indices=True)
        half_mm = pixel_mm.min() / 2
        depth_mm = np.where(mask, ndimage.distance_transform_edt(mask, pixel_mm) - half_mm, half_mm - outside_mm)
        depth_mm = smooth_keeping_sign(depth_mm, mask)
        nearest = labels[tuple(sources)]
        radius_mm = np.sqrt(squared_radii, dtype=np.float32)[nearest]
        depth_mm = np.minimum(depth_mm, radius_mm)
        return cls(labels, squared_radii, nearest, depth_mm * (2 * radius_mm - depth_mm))

    def touching(self, mask: np.ndarray) -> np.ndarray:
        """For each label, whether it overlaps `mask`."""
        touches = np.zeros(len(self.squared_radii), bool)
        touches[self.labels[mask]] = True
        touches[0] = False
        return touches

    def only(self, kept: np.ndarray, pixel_mm: np.ndarray) -> "_Section":
        return self if kept[1:].all() else _Section.of(kept[self.labels], pixel_mm)


def thick_field(mask: np.ndarray, spacing_mm: np.ndarray, factor: int, cut_ends: tuple[bool, bool]) -> np.ndarray:
    """A field with `factor` planes for each slice along axis 0. The first and last slices of `mask` are empty.

    `cut_ends` says at which ends the image stops, so that nothing is extrapolated there.
    """
    thickness_mm, pixel_mm = float(spacing_mm[0]), spacing_mm[1:]
    sections = [_Section.of(plane, pixel_mm) for plane in mask]
    field = np.full(((len(mask) - 1) * factor + 1, *mask.shape[1:]), _FAR_OUTSIDE)
    field[::factor] = [section.level for section in sections]
    shares = (np.arange(1, factor, dtype=np.float32) / factor)[:, None, None]
    for lower in range(len(mask) - 1):
        gap = field[lower * factor + 1 : (lower + 1) * factor]
        goes_up = sections[lower].touching(mask[lower + 1])
        goes_down = sections[lower + 1].touching(mask[lower])
        if goes_up.any():
            below, above = sections[lower].only(goes_up, pixel_mm), sections[lower + 1].only(goes_down, pixel_mm)
            size = below.squared_radii[below.nearest] + above.squared_radii[above.nearest]
            bulge = np.minimum(_bulge(sections[max(lower - 1, 0) : lower + 3], thickness_mm), size)
            gap[:] = below.level + shares * (above.level - below.level) + shares * (1 - shares) / 2 * bulge
        ends = (
            (sections[max(lower - 2, 0) : lower + 1][::-1], goes_up, gap, cut_ends[1] and lower == len(mask) - 2),
            (sections[lower + 1 : lower + 4], goes_down, gap[::-1], cut_ends[0] and lower == 0),
        )
        for chain, continues, planes, is_cut in ends:
            if not continues[1:].all():
                np.maximum(planes, _caps(chain[:1] if is_cut else chain, continues, shares, spacing_mm), out=planes)
    # The planes beside a body's ends hold no outline; give them a slope, so that crossings interpolate evenly.
    for plane, neighbour in ((field[1:], field[:-1]), (field[:-1], field[1:])):
        np.copyto(plane, -np.abs(neighbour) - 1e-3, where=(plane == _FAR_OUTSIDE) & (neighbour > 0))
    return field


def _bulge(sections: list[_Section], thickness_mm: float) -> float:
    """Minus the second difference of r^2 across a gap: 2 h^2 for a sphere. The gentler side is believed."""
    sizes = [section.squared_radii.max() for section in sections if len(section.squared_radii) > 1]
    if len(sizes) < 3:
        return 2 * thickness_mm**2
    return float(np.clip(-np.diff(sizes, 2).max(), 0, 6 * thickness_mm**2))


def _caps(chain: list[_Section], continues: np.ndarray, shares: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The field beyond the outlines of `chain[0]` that end there. The rest of `chain` lies behind it."""
    ending = chain[0].only(~continues & (chain[0].squared_radii > 0), spacing_mm[1:])
    thickness_mm = spacing_mm[0]
    slopes, bends = np.zeros((2, len(ending.squared_radii)))
    for label, box in enumerate(ndimage.find_objects(ending.labels), start=1):
        sizes = [ending.squared_radii[label]]
        for section in chain[1:]:
            behind = np.unique(section.labels[box][ending.labels[box] == label])
            if not behind.any():
                break
            sizes.append(section.squared_radii[behind].sum())
        slopes[label], bends[label] = _area_trend(sizes, thickness_mm)
    rounded = ending.level + slopes[ending.nearest] * shares + bends[ending.nearest] * shares**2
    flat = np.minimum(ending.level, 2 * np.sqrt(ending.squared_radii)[ending.nearest] * thickness_mm * (0.5 - shares))
    return np.where((bends < 0)[ending.nearest], rounded, flat)


def _area_trend(sizes: list[float], thickness_mm: float) -> tuple[float, float]:
    """Linear and quadratic terms of r^2 beyond the last slice; zeros where the end is not that of a round body."""
    if len(sizes) < 2:
        return 0.0, 0.0
    bend = (sizes[0] - 2 * sizes[1] + sizes[2]) / 2 if len(sizes) == 3 else -(thickness_mm**2)
    if bend >= 0:
        return 0.0, 0.0
    slope = sizes[0] - sizes[1] + bend
    end = (slope + np.sqrt(slope**2 - 4 * bend * sizes[0])) / (-2 * bend)
    if end > _LONGEST_CAP_SLICES:
        return 0.0, 0.0
    squeeze = max(end / 0.95, 1.0)  # The next slice is empty, so the cap must close before it.
    return slope * squeeze, bend * squeeze**2
