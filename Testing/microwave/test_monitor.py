import copy

import numpy as np
import pytest

from thermal_ablation.errors import InputError
from thermal_ablation.microwave.settings import MonitorSettings, TreatmentSettings
from thermal_ablation.microwave.sweeps import Sweep
from thermal_ablation.microwave.treatment import simulate_treatment
from thermal_ablation.workflows.microwave.monitor import SweepMonitor, monitor_sweeps, start_monitor
from thermal_ablation.workflows.microwave.monitor_report import monitor_answer, monitor_report


@pytest.fixture(scope="module")
def treatment(coarse_neck):
    return simulate_treatment(coarse_neck, TreatmentSettings(sweeps=6, noise_db=75))


def test_totals_and_alarms_follow_the_statuses(patient, thermometer):
    cool, hot = (patient.response(patient.warming(np.array(rises))) for rises in ([5, 0], [5, 5]))
    good, hot = patient.measure(cool), patient.measure(hot)
    monitor = SweepMonitor(thermometer)
    for minute, sweep in enumerate([good, good, 0 * good, 0 * good, hot, hot, good]):
        monitor.add(sweep * (1 + 1e-12 * minute), 60 * minute)
    tumor, cord = monitor.steps[-1].totals
    assert (tumor.therapeutic_s, tumor.unknown_s, cord.hot_s) == (240, 120, 120)
    rate = 0.25 ** (43 - 37 - monitor.steps[1].regions[0].rise_c)
    assert monitor.steps[1].totals[0].cem43 == pytest.approx(rate)
    assert tumor.cem43_low < 4 * 0.25 < tumor.cem43_high
    assert [(alarm.time_s, alarm.region, alarm.status) for alarm in monitor.alarms] == [
        (120, "Tumor", "unreliable"),
        (120, "Cord", "unreliable"),
        (240, "Cord", "hot"),
    ]
    answer = monitor_answer(monitor)
    assert (answer.headline, answer.status) == ("Tumor: therapeutic. Cord: unheated, but hot earlier.", "bad")

    assert monitor.add(good, 3960).totals[0].unknown_s == 120 + 3600
    assert monitor_report(monitor).values["regions"]["Tumor"]["cem43"] is None
    with pytest.raises(InputError, match="in order of time"):
        monitor.add(good, 100)


def test_a_hot_first_sweep_is_not_forgotten(patient, thermometer):
    monitor = SweepMonitor(thermometer)
    monitor.add(patient.measure(patient.response(patient.warming(np.array([0, 5])))), 0)
    monitor.add(patient.measure(patient.resting.response), 1000)
    assert "Cord: unheated, but hot earlier" in monitor_answer(monitor).headline


def test_shuffled_sweeps_equal_sweeps_given_one_by_one(coarse_neck, treatment):
    live = start_monitor(coarse_neck, [treatment.baseline])
    steps = [live.add(sweep.values, sweep.time_s) for sweep in treatment.sweeps]
    batch = monitor_sweeps(coarse_neck, [treatment.baseline], [treatment.sweeps[at] for at in (3, 0, 5, 1, 4, 2)])
    assert [(step.regions, step.totals) for step in steps] == [(step.regions, step.totals) for step in batch.steps]
    np.testing.assert_allclose([step.regions[0].rise_c for step in steps], treatment.rises_c[:, 0], atol=0.6)


def test_a_late_baseline_is_refused_and_missing_times_are_reported(coarse_neck, treatment):
    with pytest.raises(InputError, match="sweep_0001 was measured before the baseline"):
        monitor_sweeps(coarse_neck, treatment.sweeps[1:2], treatment.sweeps[:1])
    untimed = [Sweep(sweep.values) for sweep in treatment.sweeps]
    monitor = monitor_sweeps(coarse_neck, [treatment.baseline], untimed, MonitorSettings(sweep_s=4))
    assert monitor.steps[-1].time_s == 24
    assert "4 s apart" in monitor.warnings[0]


def test_an_analyser_that_repeats_itself_gives_no_status(coarse_neck, treatment):
    first, last = treatment.sweeps[0], treatment.sweeps[-1]
    monitor = monitor_sweeps(coarse_neck, [treatment.baseline], [first, last, first, Sweep(last.values, 1300)])
    assert [step.regions[0].status for step in monitor.steps[1:]] == ["therapeutic", "unreliable"]
    assert monitor.warnings == ["Exact copies of other sweeps were left out: 1."]


def test_an_average_hides_no_jump_and_keeps_no_fault(patient, thermometer):
    averaging = copy.copy(thermometer)
    averaging.settings = MonitorSettings(average=20)
    monitor = SweepMonitor(averaging)
    cool, hot = (patient.response(patient.warming(np.array(rises))) for rises in ([5, 0], [5, 5]))
    sweeps = [patient.measure(cool, dead_antenna=3 if at == 5 else None) for at in range(12)] + [patient.measure(hot)]
    found = [monitor.add(sweep, time_s).regions[1].status for time_s, sweep in enumerate(sweeps)]
    assert [found[5], found[6], found[-1]] == ["unreliable", "unheated", "hot"]


def test_one_undecided_sweep_is_shown_and_two_raise_an_alarm(patient, thermometer):
    monitor, resting = SweepMonitor(thermometer), patient.resting.response
    noise = 3 * (patient.baseline() - patient.baseline())
    steps = [monitor.add(patient.measure(resting) + (at > 0) * noise, 10 * at) for at in range(3)]
    assert [step.regions[1].status for step in steps] == ["unheated", "unreliable", "unreliable"]
    assert [(alarm.region, alarm.time_s) for alarm in monitor.alarms] == [("Cord", 20)]


def test_a_cord_that_hovers_at_its_limit_raises_one_alarm(patient, thermometer):
    monitor, response = SweepMonitor(thermometer), patient.response(patient.warming(np.array([5, 2.5])))
    steps = [monitor.add(patient.measure_against(thermometer.baseline, response), 10 * at) for at in range(20)]
    assert {step.regions[1].words for step in steps[2:]} == {"hot", "unreliable", "probably unheated"}
    assert [alarm.status for alarm in monitor.alarms].count("hot") == 1


def test_averaging_narrows_the_interval(neck, patient, thermometer):
    response = patient.response(patient.warming(np.array([5, 0])))
    baselines, sweeps = (
        [Sweep(make()) for _ in range(9)] for make in (patient.baseline, lambda: patient.measure(response))
    )
    averaged = monitor_sweeps(neck, baselines, sweeps, MonitorSettings(average=9)).steps[-1].regions[1]
    assert np.ptp(averaged.interval_c) < 0.75 * np.ptp(thermometer.read(sweeps[0].values).regions[1].interval_c)
