import csv

import numpy as np
import pytest
from scipy.constants import epsilon_0

from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.tissues import TISSUES, ColeCole, match_tissue


def rows_by_tissue(path):
    with path.open() as file:
        rows = list(csv.DictReader(file))
    exact = {name.replace(" ", ""): name for name in TISSUES}
    exact |= {"braingreymatter": "grey matter", "brainwhitematter": "white matter"}
    return {exact[row["tissue"].lower()]: row for row in rows if row["tissue"].lower() in exact}


def test_tissues_agree_with_an_independent_calculator(outside_data):
    rows = rows_by_tissue(outside_data("dielectric") / "ifac_900MHz.csv")
    assert set(TISSUES) - set(rows) == {"tumor"}
    for name, row in rows.items():
        value = TISSUES[name].permittivity(0.9e9)
        assert value.real == pytest.approx(float(row["eps_r"]), rel=2e-3), name
        assert -value.imag * 2 * np.pi * 0.9e9 * epsilon_0 == pytest.approx(float(row["sigma_S_per_m"]), rel=2e-3), name


def test_all_four_poles_agree_with_the_published_table(outside_data):
    frequencies = np.logspace(3, 10, 15)
    for name, row in rows_by_tissue(outside_data("dielectric") / "gabriel_4pole.csv").items():
        jw = 2j * np.pi * frequencies
        poles = [
            float(row[f"del{n}"]) / (1 + (jw * float(row[f"tau{n}_s"])) ** (1 - float(row[f"alf{n}"]))) for n in "1234"
        ]
        # That table rounds conductivities to 0.001 S/m.
        assert TISSUES[name].conductivity_s_m == pytest.approx(float(row["sig"]), abs=5.1e-4)
        expected = float(row["ef"]) + sum(poles) + TISSUES[name].conductivity_s_m / (jw * epsilon_0)
        np.testing.assert_allclose(TISSUES[name].permittivity(frequencies), expected, rtol=1e-3, err_msg=name)


def test_a_debye_pole_is_half_relaxed_at_its_own_frequency():
    assert ColeCole(2, 0, ((10, 100, 0),)).permittivity(1 / (2 * np.pi * 100e-12)) == pytest.approx(7 - 5j)


def test_the_temperature_law_changes_tissue_but_not_air():
    assert SetupSettings().change_per_c(np.array([50 - 20j, 1])) == pytest.approx([-0.065 - 0.364j, 0])


@pytest.mark.parametrize(
    ("name", "tissue"),
    [
        ("Spinal cord", "nerve"),
        ("spinal_canal", "cerebrospinal fluid"),
        ("vertebrae_C5", "bone cortical"),
        ("BoneMarrow", "bone marrow"),
        ("Thyroid tumour", "tumor"),
        ("Blood vessels", "blood vessel"),
        ("Segment_1", None),
        ("Chair", None),
        ("skin and fat", None),
    ],
)
def test_names_pick_tissues(name, tissue):
    assert match_tissue(name) == tissue


def test_every_tissue_matches_its_own_name():
    assert [match_tissue(name) for name in TISSUES] == list(TISSUES)
