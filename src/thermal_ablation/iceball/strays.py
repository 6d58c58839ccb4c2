"""New voids beyond the probes' own ice. One may be the ice of a probe that is unmarked or misplaced."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.evidence import noise_level, slice_gains
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.voxels import binned, window

_REACH_MM = 80.0
_VOXEL_MM = 2.4
_THINNEST_RADIUS_MM = 3.5
_SIGNAL_LEFT = 0.35


def stray_voids(
    scan: Volume, baseline: Volume, probes: Sequence[Probe], ice: Volume, structures: Sequence[Volume]
) -> Volume:
    """A coarse mask. Everything is given where it lies in the scan. A void mostly inside a structure is its gas."""
    box = scan.grid.box_around([probe.tip_ras for probe in probes], _REACH_MM)
    part = binned(scan.crop(box), _VOXEL_MM)
    before = resample(baseline, part.grid)
    whole = tuple(map(slice, (0, 0, 0), part.grid.shape))
    expected = before.array * slice_gains(before, part, whole)
    lost = (part.array < _SIGNAL_LEFT * expected) & (expected > 4 * noise_level(part))
    lost &= ~ndimage.binary_dilation(_on(ice, part.grid))
    # Edges that have slid leave thin voids.
    thick = ndimage.grey_opening(lost, np.maximum(window(part.grid, _THINNEST_RADIUS_MM), 2))
    labels, count = ndimage.label(ndimage.binary_dilation(thick, iterations=2, mask=lost))
    sizes, is_stray = np.bincount(labels.ravel()), np.arange(count + 1) > 0
    for structure in structures if count else ():
        is_stray &= np.bincount(labels[_on(structure, part.grid)], minlength=count + 1) <= sizes / 2
    return part.with_array(is_stray[labels])


def _on(mask: Volume, grid: Grid) -> np.ndarray:
    box = bounding_box(mask.array, 1)
    return resample(mask.crop(box), grid, nearest=True).array if box else np.zeros(grid.shape, bool)
