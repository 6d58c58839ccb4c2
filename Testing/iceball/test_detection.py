import numpy as np
import pytest
from iceball.phantoms import BASELINE, GRID

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.iceball.detection.find import find_probes
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.probes import read_probes
from thermal_ablation.report import Status
from thermal_ablation.workflows.iceball.probes import probe_answer


def tip_errors_mm(found, probes):
    return np.array([min(np.linalg.norm(each.probe.tip_ras - probe.tip_ras) for each in found) for probe in probes])


def darkened(image, is_dark):
    points = image.grid.points_ras()
    void = np.mean([is_dark(points + np.array([0, 0, z])) for z in (-1.5, -0.5, 0.5, 1.5)], axis=0)
    return image.with_array(np.hypot(image.array * (1 - 0.9 * void), 3))


def with_needle(probe, radius_mm=1.8, image=BASELINE):
    return darkened(image, lambda at: probe.distance_mm(at, 200) < radius_mm)


@pytest.mark.parametrize("entry", [(60, 5, 2), (-40, -40, 12), (10, 20, 30), (2, 4, -40)])
def test_a_needle_is_found_in_any_direction_tip_first(entry):
    probe = Probe((3, 4, 1), entry)
    (found,) = find_probes(with_needle(probe), 1)
    assert tip_errors_mm([found], [probe]) < 3
    assert found.probe.direction @ probe.direction > 0.995


def test_close_probes_that_cross_the_slices_are_found_beside_slanting_dark_sheets():
    probes = [Probe((x, 4, 14), (x, 2, -40)) for x in (0, 6.5)]
    image = darkened(BASELINE, lambda at: np.abs(np.abs(at[..., 1] + 0.9 * at[..., 2]) - 45) < 2)
    for probe in probes:
        image = with_needle(probe, image=image)
    assert tip_errors_mm(find_probes(image, 2), probes).max() < 4


def test_a_thin_shaft_in_three_slices_ends_in_the_middle_of_its_ball():
    grid = Grid.regular((3, 96, 104), (4, 1.1, 1.1), center_ras=(0, 0, 0))
    probe = Probe((3, -10, 0), (5, 60, 0))
    gel = Volume(np.random.default_rng(0).normal(100, 4, grid.shape), grid)
    image = darkened(with_needle(probe, 0.9, gel), lambda at: np.linalg.norm(at - probe.tip_ras, axis=-1) < 6)
    assert tip_errors_mm(find_probes(image, 1), [probe]) < 2


def test_fine_voxels_are_binned_without_moving_the_tip():
    grid = Grid.regular((40, 120, 200), (1.2, 0.4, 0.4), center_ras=(15, 0, 0))
    probe = Probe((3, 4, 1), (60, 5, 2))
    image = with_needle(probe, 2, Volume(np.random.default_rng(0).normal(100, 10, grid.shape), grid))
    assert tip_errors_mm(find_probes(image, 1), [probe]) < 2


def test_in_one_slice_a_needle_may_only_seem_to_end():
    (found,) = find_probes(with_needle(Probe((3, 4, 2), (60, 5, 2))).crop(np.s_[9:10, :, :]), 1)
    assert "outside the image" in found.doubt


def test_the_order_of_the_axes_does_not_matter():
    probe = Probe((3, 4, 1), (60, 5, 2))
    turned = with_needle(probe).array.transpose(2, 0, 1)
    grid = Grid(turned.shape, GRID.affine[:, [2, 0, 1, 3]])
    assert tip_errors_mm(find_probes(Volume(turned, grid), 1), [probe]) < 3


def test_asking_for_too_many_probes_is_not_answered_with_confidence(demo):
    found = find_probes(demo.case.baseline, 4)
    assert tip_errors_mm(found[:3], demo.case.freeze.probes).max() < 3
    assert all(each.doubt for each in found[3:])
    assert probe_answer(found, 4).status == Status.UNCERTAIN


@pytest.mark.parametrize("image", [BASELINE, BASELINE.with_array(np.zeros(GRID.shape))], ids=["tissue", "blank"])
def test_an_image_without_probes_gives_none_that_is_trusted(image):
    assert all(each.doubt for each in find_probes(image, 2))


def test_probes_from_another_simulator(outside_data):
    folder = outside_data("iceball_simulated") / "icerod_usual"
    marked_2_mm_off = read_probes(folder / "probes.mrk.json")
    assert tip_errors_mm(find_probes(read_volume(folder / "baseline.nii.gz"), 3), marked_2_mm_off).max() < 4
