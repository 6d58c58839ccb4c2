import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapes import ball, centered_grid

from thermal_ablation.dose.accumulator import DoseAccumulator
from thermal_ablation.dose.models import MODELS, DoseModel, equivalent_r_cem, fractional_conversion
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series, Volume
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.measure.agreement import compare
from thermal_ablation.workflows.dose import DoseSettings, assess_dose_map, compute_dose
from thermal_ablation.workflows.dose_result import Targets

GRID = centered_grid(width_mm=31)
RISE_C = 30 * np.exp(-np.sum(GRID.points_ras() ** 2, axis=-1) / 60)


def held_dose(model, temperature_c, seconds=60):
    return float(model.dose_in(seconds, np.array([float(temperature_c)]))[0])


@pytest.mark.parametrize(
    ("model", "log_reference_rate", "omega_at_55_c", "lethal_c"),
    [
        (MODELS["henriques"], -11.873, 2.0017, 54.01),
        (DoseModel.arrhenius("Henriques as printed", 227, 628), -11.658, 2.4824, 53.71),
        (MODELS["cem-sd"], -9.657, 9.3566, 51.57),
        (MODELS["qin-60"], -7.625, 0.3749, 59.71),
        (MODELS["qin-50"], -7.391, 8.2738, 50.35),
        (MODELS["jacques"], -10.847, 0.037925, 66.76),
        (MODELS["borrelli"], -7.294, 37.59, 48.71),
        (MODELS["brown"], -8.479, 100.92, 48.92),
        (MODELS["inner"], -8.565, 0.10181, 68.13),
        (MODELS["outer"], -8.113, 7.2825, 51.05),
    ],
)
def test_published_models(model, log_reference_rate, omega_at_55_c, lethal_c):
    assert model.log_reference_rate == pytest.approx(log_reference_rate, abs=1e-3)
    assert held_dose(model, 55) == pytest.approx(omega_at_55_c, rel=6e-4)
    assert held_dose(model, lethal_c) == pytest.approx(1, abs=0.005)


def test_the_papers_own_numbers():
    assert [equivalent_r_cem(energy) for energy in (577.8, 162, 445)] == pytest.approx([0.5, 0.823, 0.586], abs=6e-4)
    assert fractional_conversion([0.99, 0.22]) == pytest.approx([0.628, 0.197], abs=6e-4)
    assert MODELS["inner"].damage_probability(-np.log(1 - 0.63)) == pytest.approx(0.539, abs=6e-4)
    assert MODELS["outer"].damage_probability([-np.log(1 - 0.2), 0]) == pytest.approx([0.395, 0.136], abs=6e-4)
    assert DoseModel.arrhenius("", 0.380 * 300 - 9.36, 300).log_reference_rate == pytest.approx(-9.36, abs=0.01)


@given(st.integers(0, 1000))
def test_dose_equals_the_plain_formulas(seed):
    rng = np.random.default_rng(seed)
    temperatures_c, times_s = rng.uniform(30, 100, (12, 50)), rng.uniform(2, 8, 12).cumsum()
    intervals_s = np.diff(times_s)[[0, *range(11)]]
    gathered = DoseAccumulator((50,), MODELS.values())
    for frame_c, time_s in zip(temperatures_c, times_s, strict=True):
        gathered.add(frame_c, time_s)
    cem43 = intervals_s @ np.where(temperatures_c >= 43, 0.5, 0.25) ** (43 - temperatures_c) / 60
    omega = intervals_s @ (3.1e98 * np.exp(-628e3 / 8.314 / (temperatures_c + 273.15)))
    assert gathered.dose(MODELS["cem43"]) == pytest.approx(cem43, rel=1e-4)
    assert gathered.dose(MODELS["henriques"]) == pytest.approx(omega, rel=1e-3)
    assert gathered.dose(MODELS["critical-temperature"]) == pytest.approx(temperatures_c.max(axis=0))


def heated(times_s):
    return Series(np.array([37 + RISE_C * (time_s > 0) for time_s in times_s]), GRID, np.array(times_s, float))


def test_a_pause_is_not_counted_as_heating():
    paused = heated([0, 5, 10, 1000])
    paused.frames[2] = 37
    assert compute_dose(paused).lesion.dose.array.max() == pytest.approx(2**24 * 5 / 60, rel=1e-3)


def test_noise_in_another_programs_temperature_is_no_lesion():
    series = heated(range(0, 100, 5))
    clean = compute_dose(series).lesion.zone
    series.frames[1:, :, :, :5] = np.random.default_rng(0).uniform(10, 70, (19, 31, 31, 5))
    series.frames[:, :, :2] = np.nan
    assert compare(compute_dose(series).lesion.zone, clean).dice > 0.995


@pytest.mark.parametrize("offset_c", [273.15, -37])
def test_kelvin_and_rises_are_refused(offset_c):
    series = heated([0, 5])
    with pytest.raises(InputError, match="°C"):
        compute_dose(Series(series.frames + offset_c, GRID, series.times_s))


def test_probability_is_drawn_only_where_heated():
    probability = compute_dose(heated([0, 30, 60]), DoseSettings("outer")).damage_maps["damage_probability"].array
    assert probability[0, 0, 0] == 0
    assert probability.max() == pytest.approx(1 / (1 + np.exp(-7.11 * 0.74)), abs=1e-4)


def test_a_clean_dose_map_needs_no_region_but_a_noisy_one_does():
    dose = 2 ** (RISE_C - 6)
    dose[15, 15, 15], dose[15, 15, 16] = np.inf, np.nan
    result = assess_dose_map(Volume(dose, GRID), targets=Targets(ball(GRID, 3)))
    assert result.values["minimal_margin_mm"] == pytest.approx(
        np.sqrt(60 * np.log(30 / (6 + np.log2(240)))) - 3, abs=0.4
    )
    dose[:, :, :5] = 10 ** np.random.default_rng(0).uniform(3, 12, (31, 31, 5))
    with pytest.raises(InputError, match="--region"):
        assess_dose_map(Volume(dose, GRID))


@pytest.mark.parametrize(
    ("animal", "dice"), [("18_044", 0.276), ("18_047", 0), ("18_048", 0), ("18_054", 0.061), ("18_060", 0.501)]
)
def test_real_dose_maps(animal, dice, outside_data):
    folder = outside_data("mrgfus_rabbit_utah") / animal
    dose = read_volume(folder / "dose.nrrd")
    zone = assess_dose_map(dose, targets=Targets(region=read_mask(folder / "region.nrrd"))).lesion.zone
    assert compare(zone, read_mask(folder / "npv.nrrd")).dice == pytest.approx(dice, abs=6e-4)
    with pytest.raises(InputError, match="--region"):
        assess_dose_map(dose)


def test_a_dose_map_takes_only_cem43_models():
    with pytest.raises(InputError, match="--model"):
        assess_dose_map(Volume(RISE_C, GRID), DoseSettings("henriques"))
