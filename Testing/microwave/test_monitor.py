import numpy as np
import pytest

from thermal_ablation.errors import InputError
from thermal_ablation.microwave.settings import MonitorSettings, TreatmentSettings
from thermal_ablation.microwave.treatment import Sweep, simulate_treatment
from thermal_ablation.workflows.microwave.monitor import SweepMonitor, monitor_sweeps, start_monitor
from thermal_ablation.workflows.microwave.monitor_report import monitor_answer, monitor_report


@pytest.fixture(scope="module")
def treatment(coarse_neck):
    return simulate_treatment(coarse_neck, TreatmentSettings(sweeps=6, noise_db=75))


def test_totals_and_alarms_follow_the_statuses(patient, thermometer):
    good, hot = (patient.measure(patient.response(patient.warming(np.array(rises)))) for rises in ([5, 0], [5, 5]))
    monitor = SweepMonitor(thermometer)
    for time_s, sweep in enumerate([good, good, 0 * good, 0 * good, hot, hot, good]):
        monitor.add(sweep, 60 * time_s)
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


def test_averaging_narrows_the_interval(neck, patient, thermometer):
    response = patient.response(patient.warming(np.array([5, 0])))
    baselines, sweeps = (
        [Sweep(make()) for _ in range(9)] for make in (patient.baseline, lambda: patient.measure(response))
    )
    averaged = monitor_sweeps(neck, baselines, sweeps, MonitorSettings(average=9)).steps[-1].regions[1]
    assert np.ptp(averaged.interval_c) < 0.75 * np.ptp(thermometer.read(sweeps[0].values).regions[1].interval_c)
