"""Closing the gaps that unreadable voxels leave in a lesion."""

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Volume, bounding_box

# Wide enough for a cooled laser applicator and the signal loss around it.
_WIDEST_CHANNEL_MM = 8.0


def enclosed_unknown(zone: Volume, unknown: np.ndarray) -> np.ndarray:
    """Unknown voxels that the zone surrounds: in a narrow channel, or within a slice's outline."""
    enclosed = np.zeros_like(zone.array)
    spacing_mm, radius_mm = zone.grid.spacing_mm, _WIDEST_CHANNEL_MM / 2
    tight = bounding_box(zone.array)
    if tight is None or not unknown[tight].any():
        return enclosed
    box = bounding_box(zone.array, np.ceil(radius_mm / spacing_mm) + 1)
    # Padding keeps the zone from growing towards the image's edge. A single slice is closed within its plane.
    pads = [
        (int(radius_mm / step) + 1,) * 2 if size > 1 else (0, 0)
        for step, size in zip(spacing_mm, zone.grid.shape, strict=True)
    ]
    inside = np.pad(zone.array[box], pads)
    grown = ndimage.distance_transform_edt(~inside, spacing_mm) <= radius_mm
    closed = ndimage.distance_transform_edt(grown, spacing_mm) > radius_mm
    in_plane = ndimage.generate_binary_structure(3, 1)
    np.moveaxis(in_plane, zone.grid.slice_axis, 0)[[0, 2]] = False
    filled = ndimage.binary_fill_holes(closed | inside, in_plane)
    enclosed[box] = filled[tuple(slice(pad, size - pad) for (pad, _), size in zip(pads, filled.shape, strict=True))]
    return enclosed & unknown & ~zone.array
