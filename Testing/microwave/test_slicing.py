from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.setup import Region
from thermal_ablation.microwave.slicing import slice_setup

GRID = Grid.regular((5, 120, 120), (4, 0.5, 0.5), center_ras=(0, 0, 0))
ANGLES = np.radians(np.arange(0, 360, 45))
ANTENNAS = np.column_stack([35 * np.cos(ANGLES), 35 * np.sin(ANGLES), 0 * ANGLES])
REGIONS = [Region.target("GTV")]


def rod(name, radius_mm, right_mm=0.0):
    return Volume(np.linalg.norm(GRID.points_ras()[..., :2] - [right_mm, 0], axis=-1) <= radius_mm, GRID, name)


def areas_mm2(setup):
    return dict(zip(setup.tissues, setup.share_maps.sum(axis=(1, 2)) * setup.settings.cell_mm**2, strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_any_pose_and_handedness_gives_the_same_slice(seed):
    pose = np.eye(4)
    pose[:3] = np.column_stack([Rotation.random(rng=seed).as_matrix() * (-1) ** seed, [40, -300, 7]])
    segments = [rod("GTV", 6, 10), rod("Body", 25), rod("Bone", 8, 2)]
    segments = [replace(segment, grid=GRID.moved(pose)) for segment in segments]
    setup = slice_setup(segments, ANTENNAS @ pose[:3, :3].T + pose[:3, 3], REGIONS)
    assert setup.tissues == {"GTV": "tumor", "Body": "muscle", "Bone": "bone cortical"}
    assert areas_mm2(setup)["GTV"] == pytest.approx(np.pi * 36, rel=0.03)
    assert sum(areas_mm2(setup).values()) == pytest.approx(np.pi * 625, rel=0.01)
    center_mm = np.average(np.argwhere(setup.body), 0, setup.share_maps[0][setup.body]) * 1.8
    expected_mm = np.linalg.norm(ANTENNAS - [10, 0, 0], axis=1)
    np.testing.assert_allclose(np.linalg.norm(setup.antennas_mm - center_mm, axis=1), expected_mm, atol=0.15)


def test_thin_gaps_are_filled_and_wide_ones_refused():
    def hollow(radius_mm):
        body = rod("Body", 25)
        return [rod("GTV", 6, 10), body.with_array(body.array & ~rod("", radius_mm, -10).array)]

    assert sum(areas_mm2(slice_setup(hollow(1.5), ANTENNAS, REGIONS)).values()) == pytest.approx(np.pi * 625, rel=0.01)
    with pytest.raises(InputError, match=r"No segment covers .* \(-10, -?0, -?0\)"):
        slice_setup(hollow(6), ANTENNAS, REGIONS)


def test_tissues_can_be_chosen_or_left_out():
    segments = [rod("GTV", 6), rod("Segment_1", 25), rod("PTV", 10)]
    setup = slice_setup(segments, ANTENNAS, REGIONS, tissues={"Segment_1": "fat", "PTV": "none"})
    assert setup.tissues == {"GTV": "tumor", "Segment_1": "fat"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segments": [rod("GTV", 6), rod("Segment_1", 25)]}, "'Segment_1' names no single tissue"),
        ({"segments": [rod("GTV", 0.6), rod("Body", 25)]}, "'GTV' fills no cell"),
        ({"segments": [rod("GTV", 6), rod("GTV", 25)]}, "Two segments are named"),
        ({"antennas_ras": ANTENNAS[:3]}, "3 antennas are placed"),
        ({"antennas_ras": ANTENNAS * [1, 0, 0]}, "on a line"),
        ({"antennas_ras": ANTENNAS * 0.5}, "touches the body"),
        ({"antennas_ras": ANTENNAS + np.array([0, 0, 50])}, "meets no segment"),
        ({"antennas_ras": ANTENNAS + np.outer(ANGLES == 0, [0, 0, 20])}, "Antenna 1 is .* off the plane"),
        ({"antennas_ras": ANTENNAS[[0, *range(8)]]}, "placed twice"),
        ({"regions": []}, "No region"),
        ({"regions": [Region.protected("Cord")]}, "no segment 'Cord'"),
        ({"settings": SetupSettings(cell_mm=5)}, "too coarse for 1.8 GHz"),
        ({"settings": SetupSettings(frequencies_ghz=tuple(np.linspace(1, 1.5, 201)))}, "Use fewer frequencies"),
    ],
)
def test_bad_set_ups_are_refused(changes, message):
    good = {"segments": [rod("GTV", 6), rod("Body", 25)], "antennas_ras": ANTENNAS, "regions": REGIONS}
    with pytest.raises(InputError, match=message):
        slice_setup(**good | changes)


@pytest.mark.parametrize("limits", ["7,3", "40,44", "3", "three", "nan,4", "0,3"])
def test_bad_limits_are_refused(limits):
    with pytest.raises(InputError, match="limits of 'GTV'"):
        Region.parse("GTV", limits, is_target=True)
