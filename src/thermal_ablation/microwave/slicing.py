"""A set-up from a segmentation, cut in the plane of the antennas."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.setup import (
    MAX_CELLS_ACROSS,
    MAX_SEGMENTS,
    MIN_ANTENNAS,
    PIXELS_PER_CELL,
    Region,
    Setup,
    check_in_plane,
)
from thermal_ablation.microwave.tissues import TISSUES, match_tissue

_LEAST_SPREAD_MM = 5.0
_WIDEST_GAP_MM = 4.0


def slice_setup(
    segments: Sequence[Volume],
    antennas_ras: np.ndarray,
    regions: Sequence[Region],
    settings: SetupSettings | None = None,
    tissues: Mapping[str, str] | None = None,
) -> Setup:
    """Each mask's name picks its tissue, unless `tissues` gives one; "none" leaves a segment out.

    Where segments overlap, regions win, and then the smaller. So a segment named "body" can fill in the rest.
    """
    settings, tissues = settings or SetupSettings(), tissues or {}
    names = [segment.name for segment in segments]
    if len(names) > MAX_SEGMENTS:
        raise InputError(
            f"There are {len(names)} segments, and the limit is {MAX_SEGMENTS}. Merge those of one tissue."
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two segments are named '{twice[0]}'. Rename or merge them.")
    if unknown := [name for name in tissues if name not in names]:
        raise InputError(f"A tissue is given for '{unknown[0]}', but the segments are: {', '.join(names)}.")
    segments = [segment for segment in segments if tissues.get(segment.name) != "none"]
    grid = _plane(segments, np.asarray(antennas_ras, float), settings.cell_mm / PIXELS_PER_CELL)
    cuts = {segment.name: cut for segment in segments if (cut := _cut(segment, grid)).any()}
    if not cuts:
        raise InputError("The antennas' plane meets no segment. Place the antennas around the slice to monitor.")
    labels = np.zeros(grid.shape, np.uint8)
    watched = {region.name for region in regions}
    for name in sorted(cuts, key=lambda name: (name in watched, -cuts[name].sum())):
        labels[cuts[name]] = list(cuts).index(name) + 1
    anatomy = _in_whole_cells(_without_gaps(Volume(labels, grid, "Tissues")))
    matched = {name: _tissue_of(name, tissues.get(name)) for name in cuts}
    return Setup(anatomy, matched, np.asarray(antennas_ras, float), tuple(regions), settings)


def cropped(mask: Volume) -> Volume:
    """A copy of the part that matters, since a hundred segments of a whole CT would fill the memory."""
    part = mask.crop(bounding_box(mask.array) or (slice(0, 1),) * 3)
    return part.with_array(part.array.copy())


def _tissue_of(name: str, given: str | None) -> str:
    tissue = match_tissue(given or name)
    if tissue is None:
        raise InputError(
            f"'{given or name}' names no single tissue. Rename the segment '{name}', or choose its tissue "
            f"(--tissue), which is 'none' to leave it out. The tissues are: {', '.join(TISSUES)}."
        )
    return tissue


def _plane(segments: Sequence[Volume], antennas_ras: np.ndarray, pixel_mm: float) -> Grid:
    if len(antennas_ras) < MIN_ANTENNAS or not np.isfinite(antennas_ras).all():
        placed = np.isfinite(antennas_ras).all(axis=-1).sum()
        raise InputError(f"{placed} antennas are placed. Place one for each port, and at least {MIN_ANTENNAS}.")
    center = antennas_ras.mean(axis=0)
    _, spread, (_, _, normal) = np.linalg.svd(antennas_ras - center, full_matrices=False)
    if spread[1] < _LEAST_SPREAD_MM:
        raise InputError("The antennas lie on a line, which fixes no slice. Place them around the body.")
    check_in_plane((antennas_ras - center) @ normal)
    main = np.abs(normal).argmax()
    normal = normal * np.sign(normal[main])
    across = np.cross(np.eye(3)[2 if main < 2 else 1], normal)
    across /= np.linalg.norm(across)
    axes = np.column_stack([across, np.cross(normal, across), normal])
    corners = [part.grid.crop(box).corners_ras for part in segments if (box := bounding_box(part.array))]
    in_plane = (np.concatenate([antennas_ras, *corners]) - center) @ axes[:, :2]
    # A whole-body segmentation may be far wider elsewhere than in this slice.
    reach_mm = pixel_mm * PIXELS_PER_CELL * MAX_CELLS_ACROSS
    low, high = in_plane.min(axis=0).clip(-reach_mm), in_plane.max(axis=0).clip(max=reach_mm)
    columns, rows = 2 * np.ceil((high - low) / pixel_mm / 2).astype(int) + 2 * PIXELS_PER_CELL + 1
    # With a pixel on a voxel's centre, others seldom fall on voxels' faces, where rounding would fray the outlines.
    anchor = (segments[0].grid.to_ras([0, 0, 0]) - center) @ axes[:, :2] if segments else low
    middle = center + axes[:, :2] @ (anchor + pixel_mm * np.round(((low + high) / 2 - anchor) / pixel_mm))
    return Grid.regular((1, rows, columns), pixel_mm, center_ras=middle, rotation=axes)


def _cut(segment: Volume, grid: Grid) -> np.ndarray:
    """Nearest neighbours, so that segments that touch leave no gap."""
    to_segment = segment.grid.inverse @ grid.affine
    return np.asarray(
        ndimage.affine_transform(segment.array, to_segment, output_shape=grid.shape, order=0, mode="grid-constant")
    )


def _without_gaps(anatomy: Volume) -> Volume:
    """Unlabelled pixels inside the body would count as coupling medium."""
    labels = anatomy.array[0]
    gaps = ndimage.binary_fill_holes(labels > 0) & (labels == 0)
    if not gaps.any():
        return anatomy
    depths_mm, nearest = ndimage.distance_transform_edt(labels == 0, anatomy.grid.spacing_mm[1], return_indices=True)
    if 2 * depths_mm[gaps].max() > _WIDEST_GAP_MM:
        place = anatomy.grid.to_ras([0, *np.unravel_index((depths_mm * gaps).argmax(), labels.shape)])
        raise InputError(
            f"No segment covers the inside of the body near RAS ({', '.join(f'{value:.0f}' for value in place)}). "
            "Segment it as a tissue or as 'air', or add a segment named 'body', which counts as muscle."
        )
    return anatomy.with_array(np.where(gaps, labels[tuple(nearest)], labels)[None])


def _in_whole_cells(anatomy: Volume) -> Volume:
    box = bounding_box(anatomy.array > 0)
    assert box is not None
    cells = [-(-(along.stop - along.start) // PIXELS_PER_CELL) for along in box[1:]]
    if max(cells) > MAX_CELLS_ACROSS:
        raise InputError(
            f"The slice is {max(cells)} cells across, and the limit is {MAX_CELLS_ACROSS}. "
            "Remove segments outside the body, or use larger cells."
        )
    rows, columns = (
        slice(along.start, along.start + PIXELS_PER_CELL * n) for along, n in zip(box[1:], cells, strict=True)
    )
    padded = np.pad(anatomy.array, ((0, 0), (0, PIXELS_PER_CELL), (0, PIXELS_PER_CELL)))
    return Volume(padded[:, rows, columns], anatomy.grid.crop((slice(0, 1), rows, columns)), anatomy.name)
