"""Telling ice from dark things that touch it, by shape.

Ice grows outwards from the probes, so it is a union of balls whose centres lie near them. Gas, a needle's track or a
leak into dark tissue is joined to it by a neck, which no such ball passes.
"""

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Grid, bounding_box
from thermal_ablation.iceball.voxels import window

_THINNEST_RADIUS_MM = 2.9
_THINNEST_LOBE_MM = 5.0
_OWN_REACH = 0.6
_SLACK_MM = 1.3
_MOST_BALLS = 400
_CHUNK = 4096


def grown_from(dark: np.ndarray, sources: np.ndarray, grid: Grid) -> np.ndarray:
    """The part of `dark` that the largest balls inside it, centred in `sources`, reach."""
    kept = np.zeros_like(dark)
    box = bounding_box(dark, 1)
    if box is None or dark.all():
        return kept
    dark, sources, spacing_mm = dark[box], sources[box], grid.spacing_mm
    depth_mm = ndimage.distance_transform_edt(dark, spacing_mm)
    centers = sources & (depth_mm >= _THINNEST_RADIUS_MM)
    deepest_near = ndimage.maximum_filter(depth_mm, np.maximum(window(grid, 3), 3))
    peaks = (depth_mm >= _THINNEST_LOBE_MM) & (depth_mm == deepest_near)
    strays = peaks & ~_in_balls(peaks, centers, _OWN_REACH * depth_mm, spacing_mm) & ~sources
    # A lobe with a centre of its own, away from the probes, is cut away first.
    lobes = _in_balls(dark, strays, depth_mm + _SLACK_MM, spacing_mm)
    if lobes.any():
        dark = dark & ~lobes
        depth_mm = ndimage.distance_transform_edt(dark, spacing_mm)
        centers &= depth_mm >= _THINNEST_RADIUS_MM
    kept[box] = _in_balls(dark, centers, depth_mm + _SLACK_MM, spacing_mm)
    return kept


def touching(mask: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The connected parts of `mask` that hold a voxel of `anchors`."""
    labels, count = ndimage.label(mask)
    anchored = np.bincount(labels[anchors], minlength=count + 1) > 0
    anchored[0] = False
    return anchored[labels]


def _in_balls(voxels: np.ndarray, centers: np.ndarray, radii_mm: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Those of `voxels` that lie within the radius of one of `centers`."""
    inside = np.zeros_like(voxels)
    if not (voxels.any() and centers.any()):
        return inside
    # The largest ball of each small cell stands for the rest.
    at = np.argwhere(centers)[np.argsort(-radii_mm[centers], stable=True)]
    cells = (at * spacing_mm // max(2.0, np.cbrt(len(at) * spacing_mm.prod() / _MOST_BALLS))).astype(int)
    at = at[np.unique(np.ravel_multi_index(cells.T, cells.max(axis=0) + 1), return_index=True)[1]]
    centers_mm, voxels_mm = ((indices * spacing_mm).astype(np.float32) for indices in (at, np.argwhere(voxels)))
    powers = (radii_mm[tuple(at.T)] ** 2 - (centers_mm**2).sum(axis=1)).astype(np.float32)
    inside[voxels] = np.concatenate(
        [
            (chunk @ (2 * centers_mm.T) + powers).max(axis=1) > (chunk**2).sum(axis=1)
            for chunk in np.split(voxels_mm, range(_CHUNK, len(voxels_mm), _CHUNK))
        ]
    )
    return inside
