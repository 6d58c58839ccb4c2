"""The default method on simulated sweeps whose truth is known."""

from dataclasses import dataclass, field

import numpy as np

from thermal_ablation.microwave.datasets import PAPER_NOISE_DB, PlannedSampler, whole_degree_rises
from thermal_ablation.microwave.model import Fields, channels
from thermal_ablation.microwave.patient import Conditions, Patient
from thermal_ablation.microwave.scores import Scores
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.microwave.setup import Heat, Setup
from thermal_ablation.microwave.status import SLACK_C
from thermal_ablation.microwave.thermometer import Reading, Thermometer
from thermal_ablation.progress import Progress, no_progress

# A patient takes seconds to calibrate and a heating state a tenth of one to solve, but new noise and drift are free.
_STATES_PER_PATIENT, _SWEEPS_PER_STATE = 12, 4


@dataclass(eq=False)
class Trials:
    """`changes` are by channel, with the ports' gains removed, for the paper's method."""

    setup: Setup
    rises_c: list[np.ndarray] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    changes: list[np.ndarray] = field(default_factory=list)

    def add(self, thermometer: Thermometer, rises_c: np.ndarray, sweep: np.ndarray, whole_degrees: bool = True) -> None:
        self.rises_c.append(rises_c)
        self.readings.append(thermometer.read(sweep, whole_degrees=whole_degrees))
        self.changes.append(channels(sweep - thermometer.baseline) / thermometer.calibration.channel_gains)

    def truth(self, index: int) -> np.ndarray:
        return np.array(self.rises_c)[:, index]

    def scores(self, index: int) -> Scores:
        region = self.setup.regions[index]
        columns = [*region.classes, Heat.UNRELIABLE]
        return Scores(
            region, self.truth(index), np.array([columns.index(r.regions[index].status) for r in self.readings])
        )

    def estimates(self, index: int) -> np.ndarray:
        """(3, sample): each rise and the ends of its interval; NaN where none is given."""
        statuses = [reading.regions[index] for reading in self.readings]
        return np.array([(status.rise_c, *(status.interval_c or (None, None))) for status in statuses], float).T

    def figures(self, index: int) -> dict[str, float | None]:
        """Errors and coverage are over the sweeps that have an estimate."""
        region, truth, (rises, low, high) = self.setup.regions[index], self.truth(index), self.estimates(index)
        given = np.isfinite(rises)
        if not given.any():
            return dict.fromkeys(["rms_error_c", "interval_coverage", "interval_half_width_c", "accuracy_if_forced"])
        forced = region.class_numbers(np.rint(rises)) == region.class_numbers(truth)
        return {
            "rms_error_c": float(np.sqrt(np.mean((rises - truth)[given] ** 2))),
            "interval_coverage": float(((low <= truth) & (truth <= high))[given].mean()),
            "interval_half_width_c": float(np.median((high - low)[given]) / 2),
            "accuracy_if_forced": float((forced & given).mean()),
        }

    def without_provisional(self, index: int) -> dict[str, float]:
        """How often a status is only provisional, and the accuracy if those count as wrong too."""
        is_right = self.scores(index).is_right
        is_provisional = np.array([reading.regions[index].is_provisional for reading in self.readings])
        return {"provisional": is_provisional.mean(), "confirmed_accuracy": (is_right & ~is_provisional).mean()}

    def missed(self, index: int) -> tuple[int, int]:
        """Of the sweeps with the region a degree or more into "hot": how many read unheated, even provisionally."""
        at_risk = self.truth(index) >= self.setup.regions[index].limits_c[-1] + SLACK_C
        return int((self.scores(index).predicted[at_risk] == 0).sum()), int(at_risk.sum())


def planned_trials(
    setup: Setup,
    planned: Fields,
    sampler: PlannedSampler,
    count: int,
    literal: bool,
    settings: MonitorSettings,
    progress: Progress = no_progress,
) -> Trials:
    """All regions heated at once, on the anatomy of the plan."""
    samples = (sampler.literal if literal else sampler.paper_like)(count, list(range(len(setup.regions))))
    baseline = planned.response + literal * sampler.noise(PAPER_NOISE_DB, 1)[0]
    thermometer, trials = Thermometer(setup, baseline, settings, planned=planned), Trials(setup)
    for index, (rises_c, change) in enumerate(zip(samples.rises_c, samples.changes, strict=True)):
        progress(index / count, "Reading sweeps")
        trials.add(thermometer, rises_c, baseline + change)
    return trials


def patient_trials(
    setup: Setup,
    planned: Fields,
    conditions: Conditions,
    count: int,
    random: np.random.Generator,
    settings: MonitorSettings,
    progress: Progress = no_progress,
) -> tuple[Trials, dict[str, Trials]]:
    """Many patients who differ from the plan; and the safety trials, which are classed without rounding."""
    states = whole_degree_rises(setup.regions, -(-count // _SWEEPS_PER_STATE), random)
    protected = np.array([not region.is_target for region in setup.regions])
    danger_c = np.array([region.limits_c[-1] + SLACK_C for region in setup.regions])
    trials, safety = Trials(setup), {name: Trials(setup) for name in ("as_preset", "shifted_1_to_3_mm", "dead_antenna")}
    for first in range(0, len(states), _STATES_PER_PATIENT):
        progress(first / len(states), "Simulating patients")
        patient = Patient(setup, conditions, random)
        thermometer = Thermometer(setup, patient.baseline(), settings, planned=planned)
        for rises_c in states[first : first + _STATES_PER_PATIENT]:
            response = patient.response(patient.warming(rises_c))
            for _ in range(_SWEEPS_PER_STATE):
                sweep = patient.measure_against(thermometer.baseline, response)
                trials.add(thermometer, rises_c, sweep)
                if (rises_c >= danger_c)[protected].any():
                    safety["as_preset"].add(thermometer, rises_c, sweep, False)
                    dead = int(random.integers(len(setup.antennas_ras)))
                    safety["dead_antenna"].add(
                        thermometer, rises_c, patient.measure(response, dead_antenna=dead), False
                    )
        rises_c, angle = np.where(protected, danger_c, states[first]), random.uniform(0, 2 * np.pi)
        response = patient.response(
            patient.warming(rises_c), random.uniform(1, 3) * np.array([np.cos(angle), np.sin(angle)])
        )
        safety["shifted_1_to_3_mm"].add(thermometer, rises_c, patient.measure(response), False)
    return trials, safety
