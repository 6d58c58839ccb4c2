"""How well two masks agree."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from thermal_ablation.geometry import Volume
from thermal_ablation.measure.shape import Shape, shapes_of

# Beyond this many boundary points, means come from an even sample, and maxima from a search around its worst.
_MOST_QUERIES = 20_000


@dataclass(frozen=True)
class Agreement:
    """None is undefined: distances where a mask is empty, and Dice where both are."""

    dice: float | None
    mda_mm: float | None
    hausdorff_mm: float | None
    hausdorff95_mm: float | None
    volume_a_ml: float
    volume_b_ml: float


def volume_ml(mask: Volume) -> float:
    return np.count_nonzero(mask.array) * mask.grid.voxel_ml


def compare(a: Volume, b: Volume, *, voxel_centers: bool = False) -> Agreement:
    """Dice, mean distance to agreement (both directions pooled) and Hausdorff distances.

    Distances run between smooth sub-voxel surfaces. With `voxel_centers` they run between the centres of
    boundary voxels, as in MONAI and most papers. The 95th percentile is the larger of the two directions'.

    >>> from thermal_ablation.geometry import Grid
    >>> box = np.zeros((9, 9, 9), bool)
    >>> box[2:6, 2:6, 2:6] = True
    >>> grid = Grid.regular(box.shape)
    >>> float(compare(Volume(box, grid), Volume(np.roll(box, 2, axis=0), grid)).dice)
    0.5
    """
    if not (a.array.any() and b.array.any()):
        volumes_ml = volume_ml(a), volume_ml(b)
        return Agreement(0.0 if any(volumes_ml) else None, None, None, None, *volumes_ml)
    first, second = shapes_of(a, b)
    # The finer grid measures the shared volume best.
    fine, coarse = sorted((first, second), key=lambda shape: shape.mask.grid.spacing_mm.max())
    shared_ml = min(np.count_nonzero(fine.voxels_inside(coarse)) * fine.mask.grid.voxel_ml, coarse.volume_ml)
    directions = _between_voxels(first, second) if voxel_centers else (_to(first, second), _to(second, first))
    return Agreement(
        dice=2 * shared_ml / (first.volume_ml + second.volume_ml),
        mda_mm=float(np.average([way.mean_mm for way in directions], weights=[way.size for way in directions])),
        hausdorff_mm=max(way.maximum_mm for way in directions),
        hausdorff95_mm=max(way.percentile95_mm for way in directions),
        volume_a_ml=first.volume_ml,
        volume_b_ml=second.volume_ml,
    )


@dataclass(frozen=True)
class _OneWay:
    mean_mm: float
    percentile95_mm: float
    maximum_mm: float
    size: float


def _to(source: Shape, target: Shape) -> _OneWay:
    points_ras, areas_mm2 = source.surface.points_ras, source.surface.areas_mm2
    sample = np.arange(len(points_ras))
    if len(sample) > _MOST_QUERIES:
        sample = np.sort(np.random.default_rng(0).choice(sample, _MOST_QUERIES, replace=False))
    distances_mm = target.nearest(points_ras[sample])[0]
    maximum_mm = distances_mm.max()
    if len(sample) < len(points_ras):
        maximum_mm = _farthest_mm(points_ras, target, maximum_mm, source.field.grid.spacing_mm.min())
    return _OneWay(
        float(np.average(distances_mm, weights=areas_mm2[sample])),
        float(np.percentile(distances_mm, 95, weights=areas_mm2[sample], method="inverted_cdf")),
        float(maximum_mm),
        float(areas_mm2.sum()),
    )


def _farthest_mm(points_ras: np.ndarray, target: Shape, at_least_mm: float, voxel_mm: float) -> float:
    """Ask one point in each cell, keep the cells that could hold a farther one, and halve them."""
    for cell_mm in voxel_mm * np.array([8, 4, 2]):
        cells = ((points_ras - points_ras.min(axis=0)) / cell_mm).astype(np.int64) @ [2**40, 2**20, 1]
        _, delegates, cell_of = np.unique(cells, return_index=True, return_inverse=True)
        distances_mm = target.nearest(points_ras[delegates])[0]
        at_least_mm = max(at_least_mm, distances_mm.max())
        offsets = points_ras - points_ras[delegates[cell_of]]
        points_ras = points_ras[distances_mm[cell_of] + np.sqrt(np.einsum("ij,ij->i", offsets, offsets)) >= at_least_mm]
        if not len(points_ras):
            return at_least_mm
    return max(at_least_mm, target.nearest(points_ras)[0].max())


def _between_voxels(first: Shape, second: Shape) -> tuple[_OneWay, ...]:
    borders = [_border_ras(first), _border_ras(second)]
    ways = []
    for source, target in (borders, borders[::-1]):
        found_mm = KDTree(target, leafsize=32, balanced_tree=False, compact_nodes=False).query(
            source, workers=-1 if len(source) > 5000 else 1
        )[0]
        ways.append(_OneWay(found_mm.mean(), float(np.percentile(found_mm, 95)), float(found_mm.max()), len(source)))
    return tuple(ways)


def _border_ras(shape: Shape) -> np.ndarray:
    mask = shape.mask.array
    interior = mask.copy()
    for axis in np.flatnonzero(np.array(shape.image_grid.shape) > 1):
        inner, whole = np.moveaxis(interior, axis, 0), np.moveaxis(mask, axis, 0)
        inner[1:] &= whole[:-1]
        inner[:-1] &= whole[1:]
        inner[[0, -1]] = False
    return shape.mask.grid.to_ras(np.stack(np.unravel_index(np.flatnonzero(mask ^ interior), mask.shape), axis=1))
