"""The graph cut with a shape prior (Eqs. 6 to 10), and SUSAN."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.graph_cut import minimum_cut
from thermal_ablation.iceball.model import model_box, modelled_ice
from thermal_ablation.iceball.paper.fuzzy import histogram_centroids, ice_membership, normalize_slices
from thermal_ablation.iceball.paper.shape_prior import REACH_MM, adapt_shape, shape_prior
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.probe_type import IceSize
from thermal_ablation.iceball.strokes import NO_STROKES, Strokes, constrained

LAMBDA = 2.0
SIGMA = 0.08
MU = 0.9
# One of each opposite pair of the 26 neighbours.
NEIGHBOUR_STEPS = [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
_SUSAN_SIGMA_MM = 1.5
_GROWTH_ALLOWANCE_MM = 15.0


def segment_as_paper(
    scan: Volume, probes: Sequence[Probe], size: IceSize, *, adapt: bool = True, strokes: Strokes = NO_STROKES
) -> Volume:
    """GC-adapted-prior, or GC-prior without `adapt`.

    Intensities are classed over the whole image. The cut is made only as far out as the prior allows any ice.
    """
    normalized = normalize_slices(scan.array, scan.grid.slice_axis)
    box = model_box(scan.grid, probes, size, REACH_MM + _GROWTH_ALLOWANCE_MM)
    ice = np.zeros(scan.grid.shape, bool)
    if ice[box].size:
        part = scan.with_array(normalized).crop(box)
        ice[box] = cut_with_prior(part, histogram_centroids(normalized), probes, size, adapt=adapt, strokes=strokes)
    return scan.with_array(ice, "Ice")


def cut_with_prior(
    normalized: Volume,
    centroids: np.ndarray,
    probes: Sequence[Probe],
    size: IceSize,
    *,
    adapt: bool = True,
    strokes: Strokes = NO_STROKES,
    steps: Sequence[tuple[int, ...]] = NEIGHBOUR_STEPS,
) -> np.ndarray:
    image, spacing_mm = normalized.array, normalized.grid.spacing_mm
    ice_stroke, not_ice_stroke = strokes.on(normalized.grid)
    shape = modelled_ice(normalized.grid.points_ras(), probes, size)
    if not shape.any():
        return ice_stroke
    if adapt:
        shape = adapt_shape(shape, ice_membership(image, centroids), spacing_mm)
    prior = shape_prior(shape, spacing_mm)
    ice_cost, background_cost = (
        (1 - MU) * (image - centroid) ** 2 / (2 * SIGMA**2) - MU * np.log(probability)
        for centroid, probability in zip(centroids, (prior, 1 - prior), strict=True)
    )
    edge_costs = {
        step: np.exp(-((image - np.roll(image, np.negative(step), (0, 1, 2))) ** 2) / (2 * SIGMA**2))
        / np.linalg.norm(step * spacing_mm)
        for step in steps
    }
    cut = minimum_cut(constrained(LAMBDA * (background_cost - ice_cost), ice_stroke, not_ice_stroke), edge_costs)
    return (susan(cut, spacing_mm) | ice_stroke) & ~not_ice_stroke


def susan(mask: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """SUSAN noise reduction of a binary image, which is a Gaussian-weighted vote of each voxel's neighbours."""
    sigmas = _SUSAN_SIGMA_MM / spacing_mm
    own_weight = ndimage.gaussian_filter(np.ones((1, 1, 1)), sigmas, mode="constant").item()
    votes = ndimage.gaussian_filter(mask.astype(np.float32), sigmas) - own_weight * mask
    return votes > (1 - own_weight) / 2
