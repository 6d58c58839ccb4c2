import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import ndimage
from scipy.spatial.transform import Rotation

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.measure.agreement import compare
from thermal_ablation.registration import Landmarks
from thermal_ablation.registration.calculus import IDENTITY, determinant, slopes
from thermal_ablation.registration.landmarks import LandmarkError
from thermal_ablation.registration.lattice import Lattice
from thermal_ablation.registration.nonperfused import NonperfusedSettings, segment_nonperfused
from thermal_ablation.registration.paper import landmark_flow
from thermal_ablation.registration.quality import judge
from thermal_ablation.registration.sampling import Sampler
from thermal_ablation.registration.scan import Scan
from thermal_ablation.registration.warp import Warp
from thermal_ablation.report.registration import quality_pictures

seeds = st.integers(0, 10_000)


@given(seeds)
def test_sampler_matches_scipy(seed):
    random = np.random.default_rng(seed)
    array = random.normal(size=random.integers(1, 12, 3)).astype(np.float32)
    indices = random.uniform(0, 1, (3, 50)) * (np.array(array.shape)[:, None] - 1)
    assert Sampler(array)(indices) == pytest.approx(ndimage.map_coordinates(array, indices, order=1), abs=1e-4)
    assert np.isnan(Sampler(array)(indices + 13)).all()


@given(seeds)
def test_kabsch_matches_scipy_and_never_reflects(seed):
    random = np.random.default_rng(seed)
    fixed, moving = random.normal(0, 20, (2, 6, 3))
    expected = Rotation.align_vectors(moving - moving.mean(axis=0), fixed - fixed.mean(axis=0))[0].as_matrix()
    assert Landmarks(fixed, moving).rigid_fit()[:3, :3] == pytest.approx(expected, abs=1e-3)
    assert np.linalg.det(Landmarks(fixed, fixed * [-1, 1, 1]).rigid_fit()) == pytest.approx(1)


def test_bootstrap_spread_is_the_standard_error():
    errors_mm = np.random.default_rng(0).gamma(3, 0.47, 120)
    rows = LandmarkError(errors_mm).bootstrap()
    assert [row[0] for row in rows] == list(range(10, 121, 10))
    for size, mean_mm, deviation_mm in rows:
        assert mean_mm == pytest.approx(errors_mm.mean(), abs=0.03)
        assert deviation_mm == pytest.approx(errors_mm.std() / size**0.5, rel=0.1)


def test_the_report_plots_the_bootstrap_of_many_landmarks(registration):
    quality = dataclasses.replace(registration.quality, landmarks=LandmarkError(np.full(25, 1.5)))
    figure = Figure()
    quality_pictures(quality, registration.fixed)[-1].draw(figure)
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[10, 1.5], [20, 1.5], [25, 1.5]]


def test_landmark_flow_reaches_its_targets_and_keeps_volume():
    lattice = Lattice((30, 30, 30), np.full(3, 2.0), np.zeros(3))
    starts_mm = np.array([[20.0, 20, 20], [40, 30, 20], [30, 40, 40]])
    wanted_mm = np.array([[4.0, 0, 1], [-2, 3, 0], [0, -3, -3]])
    field = landmark_flow(lattice, starts_mm, starts_mm + wanted_mm)
    assert pytest.approx(wanted_mm, abs=0.05) == field[:, *(starts_mm / 2).astype(int).T].T
    assert np.abs(determinant(slopes(field, lattice.step_mm) + IDENTITY)[1:-1, 1:-1, 1:-1] - 1).max() < 0.01


def test_a_folded_map_fails(visits):
    scan, grid = Scan.of(visits.before), visits.before.grid
    displacements_mm = np.zeros((3, *grid.shape), np.float32)
    displacements_mm[2, 18:22, 23:27, 30] = 6
    warp = Warp.of(np.eye(4), grid, displacements_mm)
    quality = judge(scan, scan, warp, Warp(np.eye(4)), is_reverse=False, landmarks=None, largest_error_mm=5)
    assert quality.jacobian_range[0] == pytest.approx(-0.5)
    assert quality.failures == ("The map folds tissue over itself.",)


def test_nonperfused_volume_from_any_click_inside(visits):
    for offset_mm in ([0, 0, 0], [8, 0, 4], [-3, -9, 0]):
        found = segment_nonperfused(visits.after, visits.nonperfused_center_ras + offset_mm).mask
        assert compare(found, visits.nonperfused).dice > 0.95
        assert found.array.sum() <= 1.01 * visits.nonperfused.array.sum()


def dark_ball(shape=(50, 60, 60), spacing_mm=1.0):
    grid = Grid.regular(shape, spacing_mm, center_ras=(0, 0, 0))
    ball = np.linalg.norm(grid.points_ras(), axis=-1) < 12
    return Volume(np.where(ball, 20, 100) + np.random.default_rng(0).normal(0, 5, shape), grid), ball


def test_nonperfused_volume_leaves_out_a_vessel_that_touches_it():
    scan, ball = dark_ball()
    scan.array[24:26, 29:31, :] = 20
    found = segment_nonperfused(scan, (0, 0, 0)).mask.array
    assert not found[:, :, :14].any()
    assert found.sum() == pytest.approx(ball.sum(), rel=0.05)


@pytest.mark.parametrize(
    ("shape", "spacing_mm"), [((1, 60, 60), 1.0), ((11, 60, 60), (4, 1, 1)), ((15, 151, 151), (3, 0.25, 0.25))]
)
def test_nonperfused_volume_on_single_thick_and_fine_slices(shape, spacing_mm):
    scan, ball = dark_ball(shape, spacing_mm)
    assert segment_nonperfused(scan, (0, 0, 0)).mask.array.sum() == pytest.approx(ball.sum(), rel=0.05)


def test_what_was_not_measured_is_not_counted_as_treated():
    scan, ball = dark_ball()
    gap = np.linalg.norm(scan.grid.points_ras() - [15, 0, 0], axis=-1) < 6
    scan.array[gap] = np.nan
    assert not (segment_nonperfused(scan, (0, 0, 0)).mask.array & gap & ~ball).any()


def test_a_perfused_island_is_not_counted_as_treated():
    scan, _ = dark_ball()
    island = np.linalg.norm(scan.grid.points_ras() - [4, 0, 0], axis=-1)
    scan.array[island < 4] = 100
    assert not segment_nonperfused(scan, (-6, 0, 0)).mask.array[island < 3].any()


def test_nonperfused_volume_is_refused_in_perfused_tissue_and_when_it_leaks(visits):
    scan, _ = dark_ball()
    with pytest.raises(InputError, match="Click in the middle"):
        segment_nonperfused(scan, (20, 20, 0))
    with pytest.raises(InputError, match="Click in the middle"):
        segment_nonperfused(visits.after, visits.after.grid.to_ras([15, 3, 3]))
    with pytest.raises(InputError, match="ends within 20 mm"):
        segment_nonperfused(scan, (0, 0, 0), NonperfusedSettings(nonperfused_threshold=150, nonperfused_reach_mm=20))
    with pytest.raises(InputError, match="outside"):
        segment_nonperfused(scan, (0, 0, 99))
