import json

import numpy as np
import pytest

from thermal_ablation.errors import InputError
from thermal_ablation.io.microwave.setup_file import read_setup, write_setup
from thermal_ablation.io.microwave.touchstone import list_sweeps, read_sweep, read_touchstone, write_sweep
from thermal_ablation.microwave.patient import complex_normal
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.treatment import Sweep

VALUES = 0.1 * complex_normal(np.random.default_rng(0), (3, 12, 12))


def test_real_files_give_their_known_values(outside_data):
    folder = outside_data("touchstone")
    for name, first_hz, decibels, degrees in [
        ("Agilent_E5071B.s4p", 5e8, -52.52684, -135.0884),
        ("EP2C+_Plus25DegC_Unit1.S3P", 1e7, -3.733404, -0.7104672),
    ]:
        frequencies_hz, sweep = read_touchstone(folder / name)
        assert frequencies_hz[0] == first_hz
        assert sweep.values[0, 1, 0] == pytest.approx(10 ** (decibels / 20) * np.exp(1j * np.radians(degrees)))
    setup = neck_phantom(SetupSettings(frequencies_ghz=(0.9, 1.1)))
    everything = read_touchstone(folder / "test_multiport.s12p")[1].values
    assert np.array_equal(read_sweep(folder / "test_multiport.s12p", setup).values, everything[[0, 4]])
    with pytest.raises(InputError, match=r"Agilent_E5071B.s4p has 4 ports, and the set-up 12"):
        read_sweep(folder / "Agilent_E5071B.s4p", setup)
    with pytest.raises(InputError, match=r"test_multiport.s12p lacks the frequencies 1.2, 1.3"):
        read_sweep(folder / "test_multiport.s12p", neck_phantom())


def test_a_sweep_survives_its_file(tmp_path, coarse_neck):
    sweep = read_sweep(write_sweep(tmp_path, Sweep(VALUES, 12.5, "a.b"), coarse_neck), coarse_neck)
    np.testing.assert_allclose(sweep.values, VALUES, rtol=1e-8)
    assert sweep.time_s == 12.5


def test_a_two_port_file_has_its_own_column_order(tmp_path):
    (tmp_path / "a.s2p").write_text("# kHz S RI R 50\n5 0.11 0 0.21 0 0.12 0 0.22 0\n")
    frequencies_hz, sweep = read_touchstone(tmp_path / "a.s2p")
    assert (frequencies_hz.tolist(), sweep.values[0].real.tolist()) == ([5000], [[0.11, 0.12], [0.21, 0.22]])


@pytest.mark.parametrize(
    ("date", "time_s"),
    [
        ("Sat Jan 01 13:00:05 2000", 46805),
        ("Sunday, January 02, 2000 00:00:07", 86407),
        ("2000-01-01 00:01:00", 60),
        ("Saturday, January 01, 2000 01:00:05 PM", None),
        ("09-Sep-2014", None),
        ("about 99:99:99", None),
    ],
)
def test_the_analysers_date_gives_the_time(tmp_path, date, time_s):
    (tmp_path / "a.s1p").write_text(f"!Date: {date}\n# Hz S RI R 50\n5 0.1 0\n")
    assert read_touchstone(tmp_path / "a.s1p")[1].time_s == time_s


def test_a_file_cut_anywhere_is_refused(tmp_path, coarse_neck):
    path = write_sweep(tmp_path, Sweep(VALUES), coarse_neck)
    whole = path.read_bytes()
    for size in [*range(0, len(whole), 397), *range(len(whole) - 18, len(whole) - 1)]:
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"sweep\.s12p"):
            read_sweep(path, coarse_neck)


def test_folders_list_in_the_order_of_numbers(tmp_path):
    for name in ("t10.s12p", "t9.S12P", "notes.txt", "._t1.s12p"):
        (tmp_path / name).touch()
    assert [path.name for path in list_sweeps([tmp_path, tmp_path / "t10.s12p"])] == ["t9.S12P", "t10.s12p"]


def test_a_set_up_survives_its_file(tmp_path, coarse_neck):
    write_setup(tmp_path / "setup.mwi.json", coarse_neck)
    setup = read_setup(tmp_path)
    assert np.array_equal(setup.anatomy.array, coarse_neck.anatomy.array)
    np.testing.assert_allclose(setup.antennas_mm, coarse_neck.antennas_mm)
    assert (setup.tissues, setup.regions, setup.settings) == (
        coarse_neck.tissues,
        coarse_neck.regions,
        coarse_neck.settings,
    )


@pytest.mark.parametrize(
    "damage",
    [
        {"format_version": 2},
        {"labels": "AAAA"},
        {"shape": [10**9, 10**9]},
        {"segments": [{"name": "Tumor", "tissue": "cheese"}]},
        {"regions": [{"name": "Cord", "limits_c": [-1]}]},
        {"settings": {"cell_mm": 1.0}},
        {"settings": None},
        {"antennas_ras": [[None, 0, 0]] * 12},
        {"ijk_to_ras": [0] * 16},
    ],
)
def test_a_damaged_set_up_is_refused_by_name(tmp_path, coarse_neck, damage):
    path = tmp_path / "mine.json"
    write_setup(path, coarse_neck)
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(InputError, match=r"mine\.json"):
        read_setup(path)
