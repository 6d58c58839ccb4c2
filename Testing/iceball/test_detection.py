import numpy as np
import pytest
from iceball.phantoms import BASELINE, GRID

from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.detection.find import find_probes
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.probes import read_probes
from thermal_ablation.report import Status
from thermal_ablation.workflows.iceball.probes import probe_answer


def tip_errors_mm(found, probes):
    return np.array([min(np.linalg.norm(each.probe.tip_ras - probe.tip_ras) for each in found) for probe in probes])


def with_needle(probe):
    points = GRID.points_ras()
    void = np.mean([probe.distance_mm(points + np.array([0, 0, z]), 200) < 1.8 for z in (-1.5, -0.5, 0.5, 1.5)], axis=0)
    return BASELINE.with_array(np.hypot(BASELINE.array * (1 - 0.9 * void), 3))


@pytest.mark.parametrize("entry", [(60, 5, 2), (-40, -40, 12), (10, 20, 30), (2, 4, -40)])
def test_a_needle_is_found_in_any_direction_tip_first(entry):
    probe = Probe((3, 4, 1), entry)
    (found,) = find_probes(with_needle(probe), 1)
    assert tip_errors_mm([found], [probe]) < 3
    assert found.probe.direction @ probe.direction > 0.995


def test_the_order_of_the_axes_does_not_matter():
    probe = Probe((3, 4, 1), (60, 5, 2))
    turned = with_needle(probe).array.transpose(2, 0, 1)
    grid = type(GRID)(turned.shape, GRID.affine[:, [2, 0, 1, 3]])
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
