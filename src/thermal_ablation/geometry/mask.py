"""Which voxels of a stored mask are inside."""

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry.grid import bounding_box
from thermal_ablation.geometry.volume import Volume

_MOST_LABELS = 16


def as_mask(volume: Volume) -> Volume:
    """A boolean volume from one label of any value, or from a smooth mask (0 to 1, or 0 to 255) cut at half."""
    array = volume.array
    if array.dtype == bool:
        return volume
    inside = array > 0
    box = bounding_box(inside)
    if box is None:
        return volume.with_array(inside)
    values = array[box][inside[box]]
    top = float(values.max())
    if top == values.min() and top >= 0.5:
        return volume.with_array(inside)
    levels = np.unique(values)
    if top <= 1.25:  # Spline resampling overshoots a little.
        return volume.with_array(array >= 0.5)
    if top == 255 and len(levels) > _MOST_LABELS and np.median(array) == 0:
        return volume.with_array(array >= 127.5)
    if len(levels) > _MOST_LABELS or (levels % 1).any():
        raise InputError(f"{volume.name} is not a mask: it has {len(levels)} different values, up to {top:g}.")
    raise InputError(
        f"{volume.name} has the labels {', '.join(f'{level:g}' for level in levels)}. "
        f"Pick one, as in '{volume.name}#{levels[0]:g}'."
    )
