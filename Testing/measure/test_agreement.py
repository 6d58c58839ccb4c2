import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from shapes import ball, centered_grid

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.measure.agreement import compare
from thermal_ablation.measure.shape import Shape


def blob(seed, spacing_mm):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(9, 24, 20)), 1.5)
    return Volume(noise > 0.03, Grid.regular(noise.shape, spacing_mm))


@pytest.mark.parametrize("seed", range(3))
def test_voxel_distances_equal_monai(seed):
    import torch
    from monai.metrics import compute_average_surface_distance, compute_hausdorff_distance

    a, b = blob(seed, (3, 1, 0.8)), blob(seed + 10, (3, 1, 0.8))
    pair = [torch.from_numpy(mask.array)[None, None] for mask in (a, b)]
    options = {"include_background": True, "spacing": [3.0, 1.0, 0.8]}
    ours = compare(a, b, voxel_centers=True)
    assert ours.hausdorff_mm == pytest.approx(compute_hausdorff_distance(*pair, **options).item())
    assert ours.hausdorff95_mm == pytest.approx(compute_hausdorff_distance(*pair, percentile=95, **options).item())
    assert ours.mda_mm == pytest.approx(compute_average_surface_distance(*pair, symmetric=True, **options).item())


def test_concentric_spheres_on_different_grids():
    rng = np.random.default_rng(0)
    agreement = compare(ball(centered_grid((4, 1, 1), 50, rng), 12), ball(centered_grid((1, 0.5, 0.5), 50, rng), 16))
    assert agreement.dice == pytest.approx(2 * 12**3 / (12**3 + 16**3), abs=0.015)
    assert agreement.mda_mm == pytest.approx(4, abs=0.2)
    assert agreement.hausdorff_mm == pytest.approx(4, abs=0.7)


def test_one_far_voxel_is_found_on_a_large_surface():
    body = ball(centered_grid(width_mm=121), 45)
    spiked = body.array.copy()
    spiked[60, 60, 117] = True
    assert compare(body.with_array(spiked), body).hausdorff_mm == pytest.approx(12.4, abs=0.5)


@given(st.integers(0, 10_000), st.sampled_from([(1, 1, 1), (4, 1, 1), (1, 1, 3), (2, 0.7, 0.9)]))
def test_the_smooth_body_keeps_every_voxel_on_its_side(seed, spacing_mm):
    mask = blob(seed, spacing_mm)
    assert np.array_equal(Shape(mask).contains(mask.grid.points_ras()), mask.array)
    same = compare(mask, mask)
    assert (same.dice, same.hausdorff_mm) == (1, 0)


def test_empty_masks():
    grid = centered_grid(width_mm=9)
    against_nothing = compare(ball(grid, 3), ball(grid, -1))
    assert (against_nothing.dice, against_nothing.mda_mm, against_nothing.hausdorff_mm) == (0, None, None)
    assert compare(ball(grid, -1), ball(grid, -1)).dice is None
