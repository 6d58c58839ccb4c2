"""The default method: a graph cut, near the probes, on the signal that has been lost since the baseline."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Box, Grid, Volume, bounding_box
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.bending import bend_onto
from thermal_ablation.iceball.evidence import STRONGEST, Evidence, slice_gains, sure_share_of, weigh_evidence
from thermal_ablation.iceball.graph_cut import FACE_STEPS, minimum_cut
from thermal_ablation.iceball.lobes import grown_from, touching
from thermal_ablation.iceball.model import model_box
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.probe_type import IceSize
from thermal_ablation.iceball.strokes import NO_STROKES, Strokes, constrained
from thermal_ablation.iceball.surroundings import imagine_unfrozen
from thermal_ablation.iceball.voxels import window

_PADS_MM = (15.0, 35.0, 70.0)
_PROBE_ERROR_MM = 8.0
_UNAIDED_PROBE_ERROR_MM = 6.0  # Without a baseline, only shape keeps the cut out of dark tissue.
_NEIGHBOUR_PROBE_MM = 30.0
_FACE_COST_MM = 1.1
_ODDS_NEAR_PROBES = 0.08
_ODDS_ELSEWHERE = -0.1
_MEMORY = 0.15
_STROKE_REACH_MM = 4.0
_VISIBLE_CONTRAST = 1.5
_HIDDEN_REACH_MM = 8.0


@dataclass(frozen=True)
class LocalCut:
    """Masks on one part of the scan's grid.

    `left_out` went dark, but has not the shape or the place of these probes' ice.
    `hidden` adjoins the ice or a probe, and was dark already, so that ice would not show in it.
    `lit` is inside the ice, and yet has kept much of its signal, which ice does not.
    `bend_mm` is how far the tissue at the ice has moved, beyond the rigid movement.
    """

    box: Box
    ice: np.ndarray
    left_out: np.ndarray
    hidden: np.ndarray
    lit: np.ndarray
    bend_mm: float


def cut_ice(
    scan: Volume,
    probes: Sequence[Probe],
    size: IceSize,
    *,
    baseline: Volume | None = None,
    previous_ice: Volume | None = None,
    strokes: Strokes = NO_STROKES,
) -> LocalCut:
    """Everything is given where it lies in this scan. `size` only says where to begin looking."""
    for pad_mm in _PADS_MM:
        box = model_box(scan.grid, probes, size, pad_mm)
        if len(painted := strokes.ice_corners_ras()):
            around = scan.grid.box_around(painted, pad_mm)
            box = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(box, around, strict=True))
        cut = _cut_in(scan, box, probes, size, baseline, previous_ice, strokes)
        # Without a baseline, ice that fills the whole box looks like no ice.
        if not _reaches_side(cut, scan.grid) and (baseline or cut.ice.any() or pad_mm > _PADS_MM[0]):
            break
    return cut


def _cut_in(
    scan: Volume,
    box: Box,
    probes: Sequence[Probe],
    size: IceSize,
    baseline: Volume | None,
    previous_ice: Volume | None,
    strokes: Strokes,
) -> LocalCut:
    part = scan.crop(box)
    part, grid = part.with_array(part.array.astype(np.float32)), part.grid
    ice_stroke, not_ice_stroke = strokes.on(grid)
    sources = _near_probes(grid, probes, size, _PROBE_ERROR_MM if baseline else _UNAIDED_PROBE_ERROR_MM) | ice_stroke
    if baseline is None:
        unfrozen, bend_mm = imagine_unfrozen(part, sources), None
    else:
        unfrozen, bend_mm = bend_onto(part, _unfrozen(part, baseline, slice_gains(baseline, scan, box), sources))
    evidence = weigh_evidence(part, unfrozen, sure_share_of(baseline, grid) if baseline else 1.0, sources)

    preference = evidence.log_odds + np.where(sources, _ODDS_NEAR_PROBES, _ODDS_ELSEWHERE)
    if previous_ice is not None:
        # Too weak to outvote the image, so ice that thaws is let go.
        preference += _MEMORY * resample(previous_ice, grid).array
    preference += _spread(ice_stroke, grid) - 2 * STRONGEST * _spread(not_ice_stroke & (preference > -1), grid)
    dark = _cut(constrained(preference, ice_stroke, not_ice_stroke), sources, grid)
    joined = touching(dark & ~not_ice_stroke, sources)
    ice = touching(grown_from(joined, sources, grid) | ice_stroke, sources)
    bend_at_ice_mm = float(np.percentile(bend_mm[ice], 90)) if bend_mm is not None and ice.any() else 0.0
    left_out, hidden = _bulk(dark & ~ice, evidence, grid), _hidden(ice, sources, evidence, grid)
    return LocalCut(box, ice, left_out, hidden, _lit(ice, evidence, grid) & ~ice_stroke, bend_at_ice_mm)


def _unfrozen(part: Volume, baseline: Volume, gains: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The baseline, and a guess wherever the patient has moved tissue into the slab that it does not show."""
    aligned = resample(baseline, part.grid, fill=-1).array
    unfrozen, missing = aligned * gains, aligned < 0
    if missing.any():
        reached = (missing & (ndimage.maximum_filter(sources, window(part.grid, 12)))).any()
        unfrozen[missing] = (imagine_unfrozen(part, sources) if reached else part.array)[missing]
    return unfrozen


def _near_probes(grid: Grid, probes: Sequence[Probe], size: IceSize, error_mm: float) -> np.ndarray:
    """Where ice may have its centre: near a probe's freezing length, or between two neighbouring probes."""
    between = [
        Probe((one.tip_ras + other.tip_ras) / 2, (one.point_at(20) + other.point_at(20)) / 2)
        for one, other in itertools.combinations(probes, 2)
        if np.linalg.norm(one.tip_ras - other.tip_ras) < _NEIGHBOUR_PROBE_MM and one.direction @ other.direction > 0.5
    ]
    length_mm = max(size.length_mm - 2 * size.beyond_tip_mm, 10)
    near = np.zeros(grid.shape, bool)
    for probe, radius_mm in [*((probe, error_mm) for probe in probes), *((line, 5) for line in between)]:
        box = grid.box_around([probe.tip_ras, probe.point_at(length_mm)], radius_mm)
        near[box] |= probe.distance_mm(grid.crop(box).points_ras(), length_mm) < radius_mm
    return near


def _cut(preference: np.ndarray, sources: np.ndarray, grid: Grid) -> np.ndarray:
    """The cut is made only around the probes, and the voxels whose neighbourhood favours ice."""
    dark = np.zeros(grid.shape, bool)
    likely = ndimage.uniform_filter(preference, window(grid, 2.5)) > 0.5
    box = bounding_box(likely | sources, np.ceil(4 / grid.spacing_mm))
    if box:
        dark[box] = minimum_cut(preference[box], dict(zip(FACE_STEPS, _FACE_COST_MM / grid.spacing_mm, strict=True)))
        # One noisy voxel left inside the ice would take the margin to zero.
        dark[box] |= ndimage.uniform_filter(dark[box].astype(np.float32), np.minimum(window(grid, 2), 3)) > 0.7
    return dark


def _spread(stroke: np.ndarray, grid: Grid) -> np.ndarray | float:
    """1 on a stroke, fading to 0 a few millimetres away."""
    box = bounding_box(stroke, np.ceil(_STROKE_REACH_MM / grid.spacing_mm))
    if box is None:
        return 0.0
    nearness = np.zeros(grid.shape, np.float32)
    distance_mm = ndimage.distance_transform_edt(~stroke[box], grid.spacing_mm)
    nearness[box] = np.maximum(1 - (distance_mm / (_STROKE_REACH_MM + 1)) ** 2, 0)
    return nearness


def _bulk(mask: np.ndarray, evidence: Evidence, grid: Grid) -> np.ndarray:
    """`mask` without the thin rims that misalignment and noise leave."""
    plain = (mask & (evidence.log_odds > 0)).astype(np.float32)
    size = window(grid, 2.5)
    return mask & ndimage.maximum_filter(ndimage.uniform_filter(plain, size) > 0.9, size) if mask.any() else mask


def _lit(ice: np.ndarray, evidence: Evidence, grid: Grid) -> np.ndarray:
    """Away from the edge, whose voxels are only partly ice."""
    lit = np.zeros_like(ice)
    if box := bounding_box(ice, 1):
        lit[box] = ndimage.minimum_filter(ice[box], np.maximum(window(grid, 1.5), 3)) & evidence.has_signal[box]
    return lit


def _hidden(ice: np.ndarray, sources: np.ndarray, evidence: Evidence, grid: Grid) -> np.ndarray:
    hidden = np.zeros_like(ice)
    if box := bounding_box(ice | sources, _HIDDEN_REACH_MM // grid.spacing_mm):
        ice, size = ice[box], window(grid, 2.5)
        # Opened, so that a needle's track does not count.
        blind = ndimage.grey_opening((evidence.contrast[box] < _VISIBLE_CONTRAST) & ~ice, size)
        hidden[box] = touching(blind, ndimage.maximum_filter(ice, np.maximum(size, 3)) | sources[box])
    return hidden


def _reaches_side(cut: LocalCut, grid: Grid) -> bool:
    found = bounding_box(cut.ice)
    return found is not None and any(
        (ice.start == 0 < searched.start) or (searched.start + ice.stop == searched.stop < size)
        for ice, searched, size in zip(found, cut.box, grid.shape, strict=True)
    )
