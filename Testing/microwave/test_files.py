import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thermal_ablation.errors import InputError
from thermal_ablation.io.microwave.segments import read_segments
from thermal_ablation.io.microwave.setup_file import read_setup, write_setup
from thermal_ablation.io.microwave.touchstone import list_sweeps, read_sweep, read_touchstone, write_sweep
from thermal_ablation.microwave.patient import complex_normal
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.sweeps import Sweep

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
    path.write_bytes(whole.rstrip())
    assert read_sweep(path, coarse_neck).values == pytest.approx(VALUES, rel=1e-8)


VERSION_2 = "[Version] 2.0\n# Hz S RI R 50\n[Number of Ports] {}\n{}\n[Network Data]\n{}\n[End]\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.ts", VERSION_2.format(10**9, "", "5 0.1 0"), "claims 1000000000 ports"),
        ("a.ts", VERSION_2.format(1, "[Number of Frequencies] 9999999999", "5 0.1 0"), "claims 9999999999 freq"),
        ("a.ts", VERSION_2.format(2, "[Matrix Format] Half", "5 1 0 2 0 3 0"), "do not fill"),
        ("a.ts", VERSION_2.format(2, "[Mixed-Mode Order] D1,2 C1,2", "5 1 0 2 0 3 0 4 0"), "single-ended"),
        ("a.s12p", "# Hz S RI R 50\n5 0.1 0\n", "do not fill"),
        ("a.s1p", "# Hz S RI R 50\n5 0.1 0\n6 0.1 0\n5 0.2 0\n6 0.2 0\n", "a frequency twice"),
        ("a.s1p", "# Hz Y RI R 50\n5 0.1 0\n", "S-parameters"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_touchstone(tmp_path / name)


def test_half_a_matrix_is_mirrored(tmp_path):
    (tmp_path / "a.ts").write_text(VERSION_2.format(3, "[Matrix Format] Lower", "5 1 0\n2 0 3 0\n4 0 5 0 6 0"))
    assert read_touchstone(tmp_path / "a.ts")[1].values[0].real.tolist() == [[1, 2, 4], [2, 3, 5], [4, 5, 6]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, coarse_neck):
    folder = tmp_path_factory.mktemp("whole")
    write_sweep(folder, Sweep(VALUES), coarse_neck)
    write_setup(folder / "setup.mwi.json", coarse_neck)
    return folder


@settings(max_examples=60)
@given(st.data())
def test_lost_or_repeated_lines_never_give_other_values(folder, coarse_neck, data):
    lines = (folder / "sweep.s12p").read_text().splitlines(keepends=True)
    first_value = next(at for at, line in enumerate(lines) if line[0].isdigit())
    cut, resumed = (data.draw(st.integers(first_value, len(lines))) for _ in range(2))
    (folder / "spliced.s12p").write_text("".join(lines[:cut] + lines[resumed:]))
    with contextlib.suppress(InputError):
        np.testing.assert_allclose(read_sweep(folder / "spliced.s12p", coarse_neck).values, VALUES, rtol=1e-8)


@settings(max_examples=100)
@given(st.data())
def test_any_wrong_value_in_a_set_up_is_read_or_refused(folder, data):
    stored = parent = json.loads((folder / "setup.mwi.json").read_text())
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not isinstance(parent[key], dict | list) or data.draw(st.integers(0, 3)) == 3:
            break
        parent = parent[key]
    parent[key] = data.draw(st.sampled_from([None, 10**30, 1e300, -1, 0, 0.5, True, "", "x", [], [[]], {}]))
    (folder / "changed.json").write_text(json.dumps(stored))
    with contextlib.suppress(InputError):
        setup = read_setup(folder / "changed.json")
        assert np.abs(setup.antennas_mm).max() < 1000
        assert setup.body.sum() == read_setup(folder).body.sum()


SEGMENT_TABLE = [
    f"Segment{at}_{key}:={value}\n"
    for at, name in enumerate(["Tumor", "Cord"])
    for key, value in {"ID": f"id{at}", "Name": name, "LabelValue": at + 1, "Layer": 0}.items()
]


def segmentation(path, table, sizes="4 2 1"):
    path.write_text(
        f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: {sizes}\nencoding: ascii\n{''.join(table)}\n0 1 1 2 0 2 2 2\n"
    )
    return {segment.name: segment.array.sum() for segment in read_segments(path)}


@given(st.sets(st.sampled_from(SEGMENT_TABLE), max_size=2))
def test_a_segment_table_with_lost_lines_is_refused_or_right(folder, lost):
    with contextlib.suppress(InputError):
        found = segmentation(folder / "a.seg.nrrd", [line for line in SEGMENT_TABLE if line not in lost])
        assert found.items() <= {"Tumor": 2, "Cord": 4, "1": 2, "2": 4}.items()


def test_a_segment_table_that_is_huge_or_ambiguous_is_refused(tmp_path):
    path = tmp_path / "a.seg.nrrd"
    assert segmentation(path, SEGMENT_TABLE) == {"Tumor": 2, "Cord": 4}
    for table, sizes, cause in [
        (SEGMENT_TABLE, "100000 100000 100000", "too large"),
        ([f"Segment{at}_Name:={at}\n" for at in range(500)], "4 2 1", "has 500 segments"),
        ([line.replace("Cord", "TUMOR") for line in SEGMENT_TABLE], "4 2 1", "2 segments named"),
        ([line.replace("Value:=2", "Value:=1") for line in SEGMENT_TABLE], "4 2 1", "a label of its own"),
    ]:
        with pytest.raises(InputError, match=cause):
            segmentation(path, table, sizes)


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
        {"settings": {"cell_mm": 3.0}},
        {"regions": [{"name": "Tumor", "limits_c": "37"}]},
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
