from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_ablation.errors import InputError
from thermal_ablation.microwave.parts import Parts
from thermal_ablation.microwave.patient import HARSH, Conditions, Patient, complex_normal
from thermal_ablation.microwave.settings import MonitorSettings, StatusSettings
from thermal_ablation.microwave.setup import Heat, Region
from thermal_ablation.microwave.status import Rise, judge
from thermal_ablation.microwave.thermometer import Thermometer
from thermal_ablation.workflows.microwave.monitor_report import severity

CORD, TUMOR = Region.protected("Cord"), Region.target("Tumor")


def sweep_of(patient, rises_c, shift_mm=None, **faults):
    return patient.measure(patient.response(patient.warming(np.array(rises_c)), shift_mm), **faults)


def judged(region, rise_c, error_c, warmest_c=0, coolest_c=9, resolved=True, half_c=0, whole_degrees=False):
    parts = Parts(warmest_c, coolest_c, resolved, np.array([0, half_c]), np.full(2, error_c))
    return judge(region, Rise(rise_c, error_c, 0, parts), StatusSettings(), whole_degrees=whole_degrees)


def half_of(patient, segment, angle):
    model = patient.resting.model
    offsets_mm = model.solver.points_mm - np.average(model.solver.points_mm, 0, model.shares[segment])
    return offsets_mm @ [np.cos(angle), np.sin(angle)] > 0


def statuses(reading):
    return [region.status for region in reading.regions]


def test_the_baseline_finds_the_antennas_and_the_muscle(patient, thermometer):
    truth, fitted = patient.resting.model, thermometer.calibration.fields.model
    assert np.abs(thermometer.setup.antennas_mm - truth.antennas_mm).max() > 1
    assert np.abs(fitted.antennas_mm - truth.antennas_mm).max() < 0.05
    np.testing.assert_allclose(fitted.permittivity[:, 2], truth.permittivity[:, 2], rtol=0.003)


@pytest.mark.parametrize(
    ("rises_c", "expected"),
    [((0, 0), ["unheated", "unheated"]), ((5, 4), ["therapeutic", "hot"]), ((9, 0), ["hot", "unheated"])],
)
def test_statuses_and_intervals_hold_for_a_patient_who_differs_from_the_plan(patient, thermometer, rises_c, expected):
    reading = thermometer.read(sweep_of(patient, rises_c))
    assert statuses(reading) == expected
    for region, truth in zip(reading.regions, rises_c, strict=True):
        assert region.interval_c[0] < truth < region.interval_c[1]
        assert sum(region.probabilities.values()) == pytest.approx(1)
    assert reading.regions[0].rise_c == pytest.approx(rises_c[0], abs=0.6)


def test_a_small_shift_is_measured_and_a_large_one_is_unreliable(patient, thermometer):
    reading = thermometer.read(sweep_of(patient, (5, 4), np.array([0.3, 0])))
    assert statuses(reading) == ["therapeutic", "hot"]
    assert reading.motion_mm == pytest.approx(0.3, abs=0.02)
    for shift_mm in ([1, 0], [0, -3]):
        reading = thermometer.read(sweep_of(patient, (5, 3), np.array(shift_mm)))
        assert statuses(reading) == ["unreliable"] * 2
        assert "moved" in reading.regions[1].reason


def test_each_dead_antenna_is_named(patient, thermometer):
    response = patient.response(patient.warming(np.array([5, 3])))
    for port in range(12):
        reading = thermometer.read(patient.measure(response, dead_antenna=port))
        assert statuses(reading) == ["unreliable"] * 2
        assert f"Antenna {port + 1} " in reading.regions[1].reason


def test_a_dead_antenna_can_be_left_out(coarse_neck):
    patient = Patient(coarse_neck, Conditions(noise_db=75), np.random.default_rng(0))
    thermometer = Thermometer(coarse_neck, patient.baseline(), MonitorSettings(skip_antennas=(4,)))
    assert thermometer.read(sweep_of(patient, (5, 0), dead_antenna=3)).regions[0].status == "therapeutic"
    with pytest.raises(InputError, match="port numbers from 1 to 12"):
        Thermometer(coarse_neck, patient.baseline(), MonitorSettings(skip_antennas=(13,)))


def test_sweeps_that_make_no_sense_are_never_unheated(patient, thermometer):
    good = sweep_of(patient, (0, 0))
    spike, swapped = good.copy(), good[:, [1, 0, *range(2, 12)]][:, :, [1, 0, *range(2, 12)]]
    spike[4, 2, 7] = spike[4, 7, 2] = 0.02
    noisy = good + 1e-3 * complex_normal(np.random.default_rng(0), good.shape)
    for sweep in (0 * good, good.conj(), good[::-1], swapped, spike, noisy, thermometer.baseline):
        assert statuses(thermometer.read(sweep)) == ["unreliable"] * 2


def test_a_baseline_with_swapped_ports_is_noticed(coarse_neck):
    patient = Patient(coarse_neck, Conditions(), np.random.default_rng(0))
    order = [0, 1, 2, 3, 5, 4, *range(6, 12)]
    thermometer = Thermometer(coarse_neck, patient.baseline()[:, order][:, :, order])
    assert "order of the ports" in thermometer.warnings[0]
    assert statuses(thermometer.read(sweep_of(patient, (0, 0))[:, order][:, :, order])) == ["unreliable"] * 2


def test_cables_and_the_analysers_scale_do_not_matter(coarse_neck):
    patient = Patient(coarse_neck, Conditions(noise_db=70), np.random.default_rng(0))
    baseline, sweep = patient.baseline(), sweep_of(patient, (5, 1))
    cables = 30 * np.exp(1j * np.random.default_rng(1).uniform(0, 7, (3, 12, 1)))
    plain = Thermometer(coarse_neck, baseline).read(sweep)
    wired = Thermometer(coarse_neck, cables * baseline * cables.mT).read(cables * sweep * cables.mT)
    assert [region.rise_c for region in wired.regions] == pytest.approx([r.rise_c for r in plain.regions], abs=0.02)


def test_wrong_anatomy_and_uneven_warming_are_survived(neck):
    patient = Patient(neck, HARSH, np.random.default_rng(0))
    tumor, cord = Thermometer(neck, patient.baseline()).read(sweep_of(patient, (5, 5))).regions
    assert (tumor.status, cord.status) == ("therapeutic", "hot")
    assert tumor.rise_c == pytest.approx(5, abs=1)


def test_t90_is_given_only_where_it_is_resolved(neck, patient, thermometer):
    assert thermometer.read(sweep_of(patient, (5, 1))).regions[1].t90_rise_c is None
    quiet = Patient(neck, replace(patient.conditions, noise_db=80), np.random.default_rng(0))
    rises_c = quiet.warming(np.array([5, 0]))
    along_mm = quiet.resting.model.solver.points_mm[:, 1]
    inside = quiet.resting.model.shares[12] >= 0.5
    rises_c[12] += 0.6 * (along_mm - along_mm[inside].mean())
    tumor = Thermometer(neck, quiet.baseline()).read(quiet.measure(quiet.response(rises_c))).regions[0]
    assert tumor.t90_rise_c == pytest.approx(np.percentile(rises_c[12, inside], 10), abs=0.6)
    assert tumor.t90_rise_c < tumor.rise_c - 1


def test_the_contrast_image_lies_on_the_tumour_and_has_its_size(patient, thermometer):
    image = thermometer.contrast_image(thermometer.read(sweep_of(patient, (8, 0))))
    peak_ras = image.grid.to_ras(np.unravel_index(image.array.argmax(), image.grid.shape))
    assert np.linalg.norm(peak_ras - [14.4, 34.2, 0]) < 6
    setup = thermometer.setup
    expected = 8 * np.abs(setup.settings.change_per_c(setup.permittivity[:, 12]) / setup.medium).mean()
    assert 0.5 * expected < image.array.max() < 2 * expected


def test_a_hot_cord_that_responds_weakly_or_only_in_half_is_seldom_unheated(patient, thermometer):
    heatings = [0.7 * patient.warming(np.array([5, 3]))]
    for angle in (0.5, 2.5, 4.5):
        heatings.append(patient.warming(np.array([5, 0])))
        heatings[-1][6] = 3 * half_of(patient, 6, angle)
    for response in map(patient.response, heatings):
        sweeps = [patient.measure_against(thermometer.baseline, response) for _ in range(20)]
        assert sum(thermometer.read(sweep).regions[1].words == "unheated" for sweep in sweeps) <= 1


def test_a_tumour_with_a_cold_half_is_not_therapeutic(patient, thermometer):
    rises_c = patient.warming(np.array([0, 0]))
    rises_c[12] = 7 * half_of(patient, 12, 1.0)
    tumor = thermometer.read(patient.measure(patient.response(rises_c))).regions[0]
    assert 3 < tumor.rise_c < 4.5
    assert tumor.status in ("unheated", "unreliable")


@given(st.floats(-5, 15), st.floats(0.01, 10))
def test_a_cord_is_unheated_only_if_three_degrees_is_ruled_out(rise_c, error_c):
    cord = judged(CORD, rise_c, error_c)
    if cord.status is Heat.UNHEATED:
        assert (3 - rise_c) / np.hypot(error_c, 0 if cord.is_provisional else 0.15 * 3) > 2.33


def test_a_cord_that_is_unheated_only_if_the_law_holds_is_not_shown_as_good():
    shown = [(cord.words, severity(cord)) for cord in (judged(CORD, rise_c, 0.5) for rise_c in (1.0, 1.6, 1.9))]
    assert shown == [("unheated", "good"), ("probably unheated", "uncertain"), ("unreliable", "uncertain")]


@pytest.mark.parametrize(
    ("region", "rise_c", "more", "expected"),
    [
        (TUMOR, 2.99, {}, "unheated"),
        (TUMOR, 3, {}, "therapeutic"),
        (TUMOR, 7, {}, "hot"),
        (TUMOR, 2.8, {"whole_degrees": True}, "therapeutic"),
        (TUMOR, 4, {"coolest_c": 1.5}, "unheated"),
        (TUMOR, 4, {"coolest_c": 1.5, "resolved": False}, "unreliable"),
        (CORD, 1.5, {}, "unheated"),
        (CORD, 1.95, {}, "probably unheated"),
        (CORD, 1.2, {"half_c": 2.4}, "probably unheated"),
        (CORD, 2, {}, "hot"),
        (CORD, 1.5, {"warmest_c": 3.1}, "hot"),
        (CORD, -2, {}, "unreliable"),
    ],
)
def test_limits(region, rise_c, more, expected):
    assert judged(region, rise_c, 0.1, **more).words == expected


def test_an_unresolved_region_is_hot_only_if_its_whole_interval_is():
    assert [judged(CORD, rise_c, 1.5).status for rise_c in (-1, 3.5, 5.5)] == ["unreliable", "unreliable", "hot"]


def test_intervals_and_probabilities_allow_for_a_weaker_or_stronger_law():
    status = judged(TUMOR, 4, 1e-6)
    assert status.interval_c == pytest.approx((4 / (1 + 1.96 * 0.15), 4 / (1 - 1.96 * 0.15)))
    assert list(status.probabilities.values()) == pytest.approx([0.01313, 0.98473, 0.00214], abs=1e-5)
    random = np.random.default_rng(0)
    ends_c = np.array(
        [judged(CORD, read_c, 0.5).interval_c for read_c in random.normal(random.normal(6, 0.9, 2000), 0.5)]
    )
    assert [(ends_c[:, 0] > 6).mean(), (ends_c[:, 1] < 6).mean()] == pytest.approx([0.025, 0.025], abs=0.01)


def test_warm_surroundings_do_not_dim_a_region(coarse_neck):
    patient = Patient(coarse_neck, Conditions(noise_db=90, shift_mm=0), np.random.default_rng(0))
    rises_c = np.full(patient.resting.model.shares.shape, 3.0)
    rises_c[12] = 8
    tumor = Thermometer(coarse_neck, patient.baseline()).read(patient.measure(patient.response(rises_c))).regions[0]
    assert tumor.rise_c == pytest.approx(8, abs=0.2)


@pytest.mark.parametrize("seed", range(2))
def test_a_baseline_of_pure_noise_gives_no_status(coarse_neck, seed):
    baseline, change = complex_normal(np.random.default_rng(seed), (2, 3, 12, 12))
    baseline = baseline + seed * baseline.mT
    assert statuses(Thermometer(coarse_neck, baseline).read(baseline + 1e-6 * change)) == ["unreliable"] * 2


def test_one_frequency_and_regions_that_are_large_or_blind(coarse_neck):
    regions = Region.protected("Muscle"), Region.protected("Airway")
    setup = replace(coarse_neck, regions=regions, settings=replace(coarse_neck.settings, frequencies_ghz=(1.0,)))
    patient = Patient(setup, Conditions(noise_db=80), np.random.default_rng(0))
    muscle, airway = Thermometer(setup, patient.baseline()).read(sweep_of(patient, (4, 0))).regions
    assert (muscle.status, airway.status) == ("hot", "unreliable")
    assert "cannot resolve" in airway.reason
