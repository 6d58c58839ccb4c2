import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from iceball.phantoms import BASELINE, GRID, PROBE, ball, dice, ice, monitor, scan
from scipy import ndimage
from scipy.spatial.transform import Rotation

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.strokes import Strokes
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.probes import read_probes
from thermal_ablation.report import Status
from thermal_ablation.workflows.iceball import IceballMonitor

TILT = Rotation.from_rotvec((1.2, 0.3, 0)).as_matrix()
GAS = (9, (0, 22, 0))


@pytest.mark.parametrize("radius_mm", [6, 14, 32])
@pytest.mark.parametrize("baseline", [BASELINE, None], ids=["baseline", "no baseline"])
def test_the_image_decides_the_size_whatever_the_model_says(radius_mm, baseline):
    result = monitor(baseline).add_scan(scan(ice(radius_mm)), 6)
    assert dice(result.ice, ball(radius_mm)) > (0.97 if radius_mm > 6 else 0.88)


@pytest.mark.parametrize("baseline", [BASELINE, None], ids=["baseline", "no baseline"])
@pytest.mark.parametrize("noise", [0, 3, 12])
def test_no_ice_gives_no_ice(baseline, noise):
    result = monitor(baseline, tumors=[ball(5)]).add_scan(scan(noise=noise, shift=(4, -7, 5)), 15)
    assert not result.ice.array.any()
    assert result.answer.status == Status.BAD


def test_needles_are_not_ice_after_the_patient_moves(demo):
    baseline = demo.case.baseline
    moved = baseline.with_array(ndimage.shift(baseline.array, (0.6, 5.3, -4.4), order=1))
    assert not IceballMonitor(demo.case.marked_probes, baseline).add_scan(moved, 15).ice.array.any()


def test_a_blank_scan_is_not_ice():
    result = monitor().add_scan(BASELINE.with_array(np.zeros(GRID.shape)), 15)
    assert (result.ice_ml, result.answer.status) == (0, Status.UNCERTAIN)


@pytest.mark.parametrize("arrives_late", [False, True])
def test_gas_that_touches_the_ice_is_not_ice_and_could_hide_some(arrives_late):
    bowel = ball(4, (0, 28, 0), name="Bowel")
    result = monitor(BASELINE if arrives_late else scan(GAS), structures=[bowel]).add_scan(scan(ice(15), GAS), 15)
    assert dice(result.ice, ball(15)) > 0.96
    assert not (result.ice.array & ~ball(18).array).any()
    assert result.answer.status == Status.UNCERTAIN
    assert "could hide ice" in result.answer.headline


def test_separate_iceballs_are_found_and_an_unmarked_one_is_reported():
    centers = (0, -12, 0), (0, 12, 0)
    probes = [Probe(PROBE.tip_ras + center, PROBE.entry_ras + center) for center in centers]
    image = scan(*((8, center) for center in centers))
    assert ndimage.label(monitor(probes=probes).add_scan(image, 3).ice.array)[1] == 2
    partly_marked = monitor(probes=probes[:1]).add_scan(image, 15)
    assert dice(partly_marked.ice, ball(8, centers[0])) > 0.93
    assert "unmarked" in partly_marked.answer.warnings[0]


def test_the_ice_is_followed_through_a_thaw_and_a_second_freeze():
    following = monitor()
    for minutes, radius_mm in [(15, 16), (20, 10), (25, 0), (3, 9), (15, 18)]:
        result = following.add_scan(scan(*[ice(radius_mm)] * bool(radius_mm), seed=minutes), minutes)
        assert result.ice_ml == pytest.approx(ball(radius_mm).array.sum() * GRID.voxel_ml, rel=0.08, abs=0.01)


@settings(max_examples=8)
@given(st.tuples(st.floats(-20, 20), st.floats(-20, 20), st.floats(-14, 14)))
def test_the_tumour_and_the_probes_move_with_the_patient(shift):
    result = monitor(tumors=[ball(8, (3, 0, 0))]).add_scan(scan(ice(17), shift=shift), 15)
    assert result.probes[0].tip_ras == pytest.approx(PROBE.tip_ras + shift, abs=0.5)
    assert dice(result.ice, ball(17, shift)) > 0.97
    assert result.coverages[0].margin.minimal_margin_mm == pytest.approx(6, abs=1)


def test_a_turn_is_followed():
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec((2, -3, 5), degrees=True).as_matrix()
    turned = Volume(scan(ice(15), grid=GRID.moved(np.linalg.inv(turn))).array, GRID)
    assert monitor().add_scan(turned, 15).movement.ras_to_ras[:3, :3] == pytest.approx(turn[:3, :3], abs=0.01)


@pytest.mark.parametrize(
    "grid",
    [
        Grid.regular((16, 90, 90), (4, 1.3, 1.3), center_ras=(2, 1, 0), rotation=TILT),
        Grid.regular((18, 96, 104), (-4, 1.1, 1.1), center_ras=(0, 0, 0)),
        Grid.regular((56, 56, 56), 1.5, center_ras=(0, 0, 0)),
    ],
    ids=["oblique", "left-handed", "cubic"],
)
def test_a_scan_may_have_another_grid_and_scale_than_the_baseline(grid):
    image = scan(ice(15), grid=grid)
    result = monitor().add_scan(image.with_array(image.array * 900), 15)
    assert result.movement.distance_mm < 0.6
    assert dice(result.ice, ball(15, grid=grid)) > 0.97


def test_one_slice_gives_a_margin_in_its_plane_only():
    grid = Grid.regular((1, 96, 104), (4, 1.1, 1.1), center_ras=(0, 0, 1))
    following = monitor(scan(grid=grid), tumors=[ball(6, grid=grid)])
    result = following.add_scan(scan(ice(15), grid=grid, shift=(5, 3, 0)), 15)
    assert result.coverages[0].margin.minimal_margin_mm == pytest.approx(9, abs=0.7)
    assert result.answer.status == Status.UNCERTAIN


def test_strokes_overrule_the_image_and_reach_a_little_beyond_themselves():
    image, following = scan(ice(15), GAS), monitor(scan(GAS))
    add, remove = ball(3, (0, 17, 0)), ball(3, (0, -12, 0))
    corrected = following.add_scan(image, 15, Strokes(add, remove)).ice.array
    assert corrected[add.array].all()
    assert (corrected & ~ball(16).array).sum() > 1.5 * add.array.sum()
    assert not corrected[ball(4.5, (0, -12, 0)).array].any()


def test_a_stroke_claims_an_iceball_that_no_probe_marks():
    image = scan(ice(10), (9, (0, 36, 0)))
    result = monitor().add_scan(image, 6, Strokes(ice=ball(3, (0, 36, 0))))
    assert result.ice.array[ball(8, (0, 36, 0)).array].all()


@pytest.mark.parametrize(
    ("image", "minutes", "cause"),
    [
        (BASELINE.with_array(np.where(ball(3).array, np.nan, BASELINE.array)), 3, "NaN"),
        (BASELINE.with_array(BASELINE.array - 90), 3, "negative"),
        (Volume(BASELINE.array, Grid.regular(GRID.shape, 1, center_ras=(300, 0, 0))), 3, "outside"),
        (BASELINE, float("nan"), "minutes"),
        (BASELINE, -1, "minutes"),
    ],
)
def test_a_refused_scan_leaves_the_monitor_as_it_was(image, minutes, cause):
    following = monitor()
    with pytest.raises(InputError, match=cause):
        following.add_scan(image, minutes)
    assert following.latest is None


@pytest.mark.parametrize("name", ["icerod_usual", "iceseed_hard"])
@pytest.mark.parametrize("shift", [(0, 0, 0), (2, 4, -4)])
def test_freezes_from_another_simulator(outside_data, name, shift):
    folder = outside_data("iceball_simulated") / name
    following = IceballMonitor(read_probes(folder / "probes.mrk.json"), read_volume(folder / "baseline.nii.gz"))
    for minutes in (3, 15):
        image, truth = (
            read_volume(folder / f"freeze_{minutes:02}min.nii.gz"),
            read_mask(folder / f"ice_{minutes:02}min.nii.gz"),
        )
        image, truth = (each.with_array(ndimage.shift(each.array, shift, order=0)) for each in (image, truth))
        assert dice(following.add_scan(image, minutes).ice, truth) > 0.96
