"""How far a treated zone reaches beyond a tumour, and how near it comes to other structures."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume, bounding_box
from thermal_ablation.measure.shape import Shape, Surface, shapes_of, share_a_plane

_MOST_INTERIOR_QUERIES = 3000


@dataclass(frozen=True)
class Margin:
    """`minimal_margin_mm` is negative where tumour lies outside the zone, and None where `doubts` say why not.

    `at_least_mm` is a lower bound where only the zone is cut off by its image. `surface_margins_mm` belongs to
    `surface`'s points, and is NaN beyond the zone's image. `uncovered` lies on a crop of the tumour's grid.
    """

    minimal_margin_mm: float | None
    at_least_mm: float | None
    worst_point_ras: np.ndarray | None
    coverage: float | None
    uncovered_ml: float | None
    tumor_ml: float
    zone_ml: float
    uncovered: Volume
    tumor: Shape
    surface_margins_mm: np.ndarray
    in_plane: bool
    doubts: tuple[str, ...]

    @property
    def surface(self) -> Surface:
        return self.tumor.surface

    def share_with_margin(self, margin_mm: float) -> float:
        """The share of the tumour's surface that is seen to have at least this margin."""
        return float(np.average(self.surface_margins_mm >= margin_mm, weights=self.surface.areas_mm2))


@dataclass(frozen=True)
class Clearance:
    """`distance_mm` is negative where the zone enters the structure, and None if the zone is empty or cut off.

    `visible_mm` is the distance from the part of the zone that is in its image.
    """

    name: str
    distance_mm: float | None
    visible_mm: float | None
    point_ras: np.ndarray | None
    overlap_ml: float
    doubts: tuple[str, ...] = ()


def measure_margin(tumor: Volume, zone: Volume) -> Margin:
    """The least distance from any part of the tumour to the zone's edge. The masks may lie on different grids."""
    if not tumor.array.any():
        raise InputError(f"The tumour mask {tumor.name} is empty. Segment the tumour first.")
    in_plane = share_a_plane(tumor.grid, zone.grid)
    if not zone.array.any():
        return _untreated(Shape(tumor, in_plane=in_plane), in_plane)
    target, treated = shapes_of(tumor, zone)
    uncovered = target.mask.with_array(target.mask.array & ~target.voxels_inside(treated), "uncovered tumour")
    uncovered_ras = uncovered.grid.to_ras(np.argwhere(uncovered.array))
    # A gap in the zone may lie wholly inside the tumour, where the tumour's surface does not see it.
    interior_ras = uncovered_ras[:: len(uncovered_ras) // _MOST_INTERIOR_QUERIES + 1]
    points_ras = np.concatenate([target.surface.points_ras, interior_ras])
    distances_mm, nearest = treated.nearest(points_ras)
    covered = treated.contains(points_ras)
    margins_mm = np.where(covered, distances_mm, -distances_mm).round(3) + 0.0
    surface_count = len(target.surface.points_ras)
    margins_mm[surface_count:] = np.minimum(margins_mm[surface_count:], -1e-3)

    faces_edge = treated.surface.on_image_edge[nearest]
    # The body is rounded where its image cuts it, so points just outside it there tell nothing either.
    unseen = faces_edge & ~covered & (distances_mm < zone.grid.spacing_mm.max() / 2)
    unseen |= ~zone.grid.contains(points_ras) & treated.is_cut
    is_bound = unseen | (covered & faces_edge)
    seen_mm = np.where(is_bound, np.inf, margins_mm)
    worst = int(np.argmin(seen_mm))
    doubts = []
    if target.is_cut:
        doubts.append("The tumour is cut off by the edge of its image, so part of it is not assessed.")
    if (margins_mm[is_bound] < seen_mm[worst]).any() or unseen.any():
        doubts.append("The zone is cut off by the edge of its image near the tumour, so the margin there is unknown.")
    is_known = not doubts or seen_mm[worst] < 0
    if not zone.grid.contains(points_ras).any():
        doubts.append("The tumour lies wholly outside the zone's image. Check that the two are aligned.")
    if in_plane:
        doubts.append("Only one slice was given: the margin holds in that plane, and is unknown above and below it.")
    is_counted = not treated.is_cut or zone.grid.contains(uncovered_ras).all()
    uncovered_ml = len(uncovered_ras) * tumor.grid.voxel_ml
    return Margin(
        minimal_margin_mm=float(seen_mm[worst]) if is_known else None,
        at_least_mm=None if is_known or target.is_cut or unseen.any() else float(margins_mm.min()),
        worst_point_ras=points_ras[worst if is_known else np.argmin(margins_mm)],
        coverage=1 - uncovered_ml / target.volume_ml if is_counted else None,
        uncovered_ml=uncovered_ml if is_counted else None,
        tumor_ml=target.volume_ml,
        zone_ml=treated.volume_ml,
        uncovered=uncovered,
        tumor=target,
        surface_margins_mm=np.where(unseen, np.nan, margins_mm)[:surface_count],
        in_plane=in_plane,
        doubts=tuple(doubts),
    )


def _untreated(tumor: Shape, in_plane: bool) -> Margin:
    margins_mm = np.full(len(tumor.surface.points_ras), -np.inf)
    size_ml = tumor.volume_ml
    return Margin(None, None, None, 0.0, size_ml, size_ml, 0.0, tumor.mask, tumor, margins_mm, in_plane, ())


def measure_clearance(zone: Volume, structure: Volume) -> Clearance:
    """The least distance from a zone to a structure at risk."""
    structure_box = bounding_box(structure.array)
    if structure_box is None:
        raise InputError(f"The structure at risk {structure.name} is empty. Segment it, or leave it out.")
    if not zone.array.any():
        return Clearance(structure.name, None, None, None, 0.0)
    in_plane = share_a_plane(zone.grid, structure.grid)
    treated = Shape(zone, in_plane=in_plane)
    # An organ can be far larger than the zone, so look only as far as its nearest part.
    reach_mm = 16.0
    while True:
        near = structure.crop(structure.grid.box_around(treated.mask.grid.corners_ras, reach_mm + 8))
        if near.array.any():
            organ = Shape(near, in_plane=in_plane)
            distances_mm = organ.signed_distance_mm(treated.surface.points_ras)
            if distances_mm.min() <= reach_mm:
                break
        reach_mm *= 2
    entered_ras = organ.surface.points_ras[treated.contains(organ.surface.points_ras)]
    points_ras = np.concatenate([treated.surface.points_ras, entered_ras])
    distances_mm = np.concatenate([distances_mm, -treated.nearest(entered_ras)[0]])
    nearest = int(np.argmin(distances_mm))
    distance_mm = float(distances_mm[nearest])
    overlap_ml = np.count_nonzero(organ.voxels_inside(treated)) * structure.grid.voxel_ml
    if distance_mm > 0 and treated.is_cut:
        doubt = (
            f"The zone is cut off by the edge of its image. Its visible part is {distance_mm:.1f} mm from "
            f"{structure.name}; the rest may be nearer."
        )
        return Clearance(structure.name, None, distance_mm, points_ras[nearest], overlap_ml, (doubt,))
    doubts = (f"The distance to {structure.name} holds in the one imaged plane only.",) if in_plane else ()
    return Clearance(structure.name, distance_mm, distance_mm, points_ras[nearest], overlap_ml, doubts)
