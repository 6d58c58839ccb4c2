"""First guesses at the core and the ring, from scans before and after a contrast agent."""

import numpy as np
from scipy import ndimage

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.resample import resample

_REACH_MM = 25.0


def subtraction(enhanced: Volume, plain: Volume) -> Volume:
    difference = enhanced.array.astype(np.float32) - resample(plain, enhanced.grid, fill=np.nan).array
    return enhanced.with_array(np.nan_to_num(difference), "Contrast subtraction")


def core_and_ring(enhancement: Volume, center_ras: np.ndarray) -> tuple[Volume, Volume]:
    """The bright shell nearest to a point inside the lesion, and what it encloses."""
    box = enhancement.grid.box_around(center_ras, _REACH_MM)
    if not enhancement.grid.contains(center_ras):
        raise InputError(f"The point in the lesion lies outside {enhancement.name}.")
    near = enhancement.crop(box)
    values = ndimage.gaussian_filter(near.array, 0.5 / near.grid.spacing_mm)
    background = np.median(values)
    labels, count = ndimage.label(values > (background + np.percentile(values, 99.5)) / 2)
    if not count:
        raise InputError(f"Nothing enhances near the point in {enhancement.name}.")
    apart_mm = np.linalg.norm(near.grid.points_ras() - center_ras, axis=-1)
    sizes = np.bincount(labels.ravel())
    large = np.flatnonzero(sizes[1:] >= 0.2 * sizes[1:].max()) + 1
    ring = labels == large[np.argmin(ndimage.minimum(apart_mm, labels, large))]
    # The fibre's track opens the shell, so a voxel counts as enclosed if it is in any one plane.
    enclosed = np.any([ndimage.binary_fill_holes(ring, axes=axes) for axes in ((0, 1), (0, 2), (1, 2))], axis=0)
    masks = np.zeros((2, *enhancement.grid.shape), bool)
    masks[0][box], masks[1][box] = enclosed & ~ring, ring
    return enhancement.with_array(masks[0], "Core"), enhancement.with_array(masks[1], "Ring")
