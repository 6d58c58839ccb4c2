"""CPU seconds of microwave monitoring on the neck phantom. Run it with OMP_NUM_THREADS=1."""

from dataclasses import replace

import numpy as np
from timing import best_cpu_s

from thermal_ablation.microwave.datasets import PlannedSampler
from thermal_ablation.microwave.model import Model, rms
from thermal_ablation.microwave.patient import HARSH, Conditions, Patient, complex_normal
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.sweeps import Sweep
from thermal_ablation.microwave.updates import BornSeries, LowRankUpdate
from thermal_ablation.workflows.microwave.monitor import start_monitor
from thermal_ablation.workflows.microwave.prepare import forecast


def timed(label, work):
    seconds, result = best_cpu_s(work, repeats=1)
    print(f"{label}: {seconds:.2f} s", flush=True)
    return result, seconds


def main():
    setup, random = neck_phantom(), np.random.default_rng(0)
    found, _ = timed("Prepare, with its forecast", lambda: forecast(neck_phantom()))
    print(f"  one degree against the scattered field: {found.signals_db.round(1)} dB")
    for name, conditions in ("harsh", HARSH), ("mismatch", Conditions()):
        patient = Patient(setup, conditions, random)
        baselines = [Sweep(patient.baseline())]
        monitor, _ = timed(f"Calibrate on a baseline, {name}", lambda first=baselines: start_monitor(setup, first))
    response = patient.response(patient.warming(np.array([5, 1])))
    sweeps = [patient.measure(response) for _ in range(500)]
    _, seconds = timed("500 sweeps", lambda: [monitor.add(sweep, at) for at, sweep in enumerate(sweeps)])
    print(f"  sweep to status: {2 * seconds:.1f} ms")

    model = Model.planned(setup)
    _, one_solve_s = timed("One iterative solve, 10 frequencies and 12 sources", model.solve)
    planned = model.solve(tolerance=1e-8)
    per_c = setup.settings.change_per_c(model.permittivity)
    for label, make in ("paper-like", PlannedSampler.paper_like), ("literal", PlannedSampler.literal):
        sampler = PlannedSampler(setup, planned, random)
        _, seconds = timed(f"5,000 {label} samples", lambda s=sampler, m=make: [m(s, 3000, [0]), m(s, 2000, [1])])
        print(f"  {5000 * one_solve_s / seconds:.0f} times as fast as a solve for each")

    tumor, cord = setup.region_segments
    one_degree = rms(LowRankUpdate(planned, [cord]).changes(per_c[None, :, [cord]]))
    for update, segments in (LowRankUpdate, [tumor]), (BornSeries, list(range(len(setup.tissues)))):
        added = np.zeros_like(per_c)
        added[:, segments] = 0.1 * np.sqrt(2) * complex_normal(random, (len(segments),))
        added[:, tumor] += 9 * per_c[:, tumor]
        exact = replace(model, permittivity=model.permittivity + added).solve(planned, 1e-8).response - planned.response
        error = rms(update(planned, segments).changes(added[None, :, segments])[0] - exact) / one_degree
        print(f"{update.__name__} against a full solve: {error:.1e} of one degree in the cord")


if __name__ == "__main__":
    main()
