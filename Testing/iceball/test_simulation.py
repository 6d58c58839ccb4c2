import numpy as np
import pytest

from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.simulation.bioheat import simulate_freeze


def frozen_ml(warmth):
    return (warmth.array < 0).sum() * warmth.grid.voxel_ml


def test_ice_grows_ever_more_slowly_and_thaws_when_the_probe_is_off():
    probe = Probe((0, 0, 0), (50, 0, 0))
    sizes = [frozen_ml(each) for each in simulate_freeze([probe], 20, (3, 6, 9, 19), np.random.default_rng(1), (9, 99))]
    assert sizes[0] > sizes[1] - sizes[0] > sizes[2] - sizes[1] > 0
    assert sizes[3] < sizes[2] / 2


def test_the_true_ice_moves_with_the_patient_and_keeps_its_volume(demo):
    warmth, ice, movement = demo.case.freeze.warmth[-1], demo.case.true_ice[-1], demo.case.movements[-1]
    assert ice.array.sum() * ice.grid.voxel_ml == pytest.approx(frozen_ml(warmth), rel=0.05)
    moved_center = warmth.grid.moved(movement).to_ras(np.argwhere(warmth.array < 0).mean(axis=0))
    assert ice.grid.to_ras(np.argwhere(ice.array).mean(axis=0)) == pytest.approx(moved_center, abs=0.4)
