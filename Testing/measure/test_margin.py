import numpy as np
import pytest
from shapes import ball, centered_grid, sphere_margin_errors_mm

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.measure.margin import measure_clearance, measure_margin
from thermal_ablation.report import Status
from thermal_ablation.workflows.assessment import MarginSettings, assess

GRID = centered_grid(width_mm=49)
MIDDLE_SLICE = (slice(24, 25), slice(None), slice(None))


def test_spheres_on_tilted_thick_slices():
    errors_mm = sphere_margin_errors_mm(60, seed=1)
    assert np.abs(errors_mm).mean() < 0.3
    assert errors_mm.max() < 0.5


@pytest.mark.parametrize("seed", range(8))
def test_a_thin_finger_is_kept(seed):
    rng = np.random.default_rng(seed)
    grid = centered_grid((4, 1, 1), 56, rng)
    # Along a slice's centre: a finger between two slices is not in the mask at all.
    start, along = grid.to_ras([7, 28, 28]), grid.affine[:3, 2]
    offsets = grid.points_ras() - start
    reach = offsets @ along
    finger = (np.linalg.norm(offsets - reach[..., None] * along, axis=-1) <= 1.5) & (reach > 0) & (reach < 17.5)
    tumor = Volume(ball(grid, 8, start).array | finger, grid)
    margin = measure_margin(tumor, ball(centered_grid((4, 1, 1), 56, rng), 14, start))
    assert margin.minimal_margin_mm == pytest.approx(-3.5, abs=0.7)
    assert (margin.worst_point_ras - start) @ along > 16


def test_coverage_and_surface_share_of_offset_spheres():
    margin = measure_margin(ball(GRID, 10, (6, 0, 0)), ball(GRID, 10))
    lens_share = (4 * 10 + 6) * (2 * 10 - 6) ** 2 / (16 * 10**3)
    assert margin.coverage == pytest.approx(lens_share, abs=0.01)
    assert margin.share_with_margin(0) == pytest.approx((1 - 6 / 20) / 2, abs=0.03)
    assert margin.surface.areas_mm2.sum() == pytest.approx(4 * np.pi * 100, rel=0.05)


def test_a_gap_inside_the_tumour_counts():
    zone = Volume(ball(GRID, 18).array & ~ball(GRID, 3).array, GRID)
    assert measure_margin(ball(GRID, 8), zone).minimal_margin_mm == pytest.approx(-3, abs=0.5)


def test_the_edge_of_the_image_is_unknown_and_not_good():
    tumor, zone = ball(GRID, 8), ball(GRID, 16)
    cut = (slice(0, 35), slice(None), slice(None))
    assert measure_margin(tumor, zone.crop(cut)).minimal_margin_mm is None
    assert assess(tumor, zone.crop(cut)).answer.status == Status.UNCERTAIN
    assert measure_margin(tumor.crop((slice(0, 29), *cut[1:])), zone).minimal_margin_mm is None
    assert measure_margin(tumor, zone.crop(MIDDLE_SLICE)).minimal_margin_mm is None
    assert measure_margin(ball(GRID, 8, (12, 0, 0)), zone.crop(cut)).minimal_margin_mm == pytest.approx(-4, abs=0.4)


def test_a_single_slice_gives_a_number_but_no_verdict():
    assessment = assess(ball(GRID, 8).crop(MIDDLE_SLICE), ball(GRID, 16).crop(MIDDLE_SLICE))
    assert assessment.margin.minimal_margin_mm == pytest.approx(8, abs=0.4)
    assert assessment.answer.status == Status.UNCERTAIN


def test_empty_masks():
    nothing = ball(GRID, -1)
    assert assess(ball(GRID, 8), nothing).answer.status == Status.BAD
    with pytest.raises(InputError, match="empty"):
        measure_margin(nothing, ball(GRID, 8))


@pytest.mark.parametrize(("center_mm", "expected_mm"), [(60, 44), (20, 4), (13, -3)])
def test_clearance(center_mm, expected_mm):
    structure = ball(centered_grid((3, 1, 1), 140), 6, (center_mm, 0, 0))
    assert measure_clearance(ball(GRID, 10), structure).distance_mm == pytest.approx(expected_mm, abs=0.6)


def test_verdicts():
    tumor, zone, nerve = ball(GRID, 6), ball(GRID, 13), ball(GRID, 2, (17, 0, 0), "nerve")
    assert assess(tumor, zone).answer.status == Status.GOOD
    assert assess(tumor, zone, error_mm=3).answer.status == Status.UNCERTAIN
    assert assess(tumor, zone, [nerve]).answer.status == Status.BAD
    far = ball(GRID, 2, (21, 0, 0), "nerve")
    assert assess(tumor, zone, [far]).answer.status == Status.GOOD
    assert assess(tumor, zone, [far], unknown=far).answer.status == Status.UNCERTAIN


def test_the_volume_of_a_cut_zone_is_a_lower_bound():
    whole, cut = (assess(None, ball(GRID, 8, (right, 0, 0))) for right in (0, 22))
    assert (whole.values["zone_is_cut_off"], cut.values["zone_is_cut_off"]) == (False, True)
    assert "at least" in cut.answer.headline
    assert "at least" not in whole.answer.headline


@pytest.mark.parametrize(("alignment_mm", "status"), [(0, "good"), (1, "good"), (3, "uncertain"), (100, "uncertain")])
def test_an_alignment_error_counts_against_the_margin(alignment_mm, status):
    settings = MarginSettings(alignment_error_mm=alignment_mm)
    assert assess(ball(GRID, 8), ball(GRID, 15), settings=settings).answer.status == status
