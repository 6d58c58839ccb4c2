"""Thermometry and dose: accuracy on simulated laser cases, and speed."""

import tracemalloc
from typing import Any

import numpy as np
from timing import best_cpu_s

from thermal_ablation.dose.accumulator import DoseAccumulator
from thermal_ablation.dose.models import MODELS
from thermal_ablation.measure.agreement import compare
from thermal_ablation.thermometry import simulate
from thermal_ablation.thermometry.phase import PhaseFrame
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.thermometry.thermometer import Thermometer
from thermal_ablation.workflows.dose import DoseTracker, compute_dose
from thermal_ablation.workflows.thermometry import compute_temperature

CEM43 = MODELS["cem43"]


def accuracy(title: str, noise_filter: str = "adaptive", **simulated: Any) -> None:
    errors_c, scores, doubted = [], [], 0
    for seed in range(100, 110):
        case = simulate.simulate_laser(seed, **simulated)
        settings = ThermometrySettings(te_ms=simulate.TE_MS, field_t=simulate.FIELD_T, noise_filter=noise_filter)
        measured, truth = compute_temperature(case.phase, case.magnitude, settings).temperature, case.true_temperature
        errors_c.append(np.sqrt(np.nanmean((measured.frames - truth.frames)[truth.frames > 39] ** 2)))
        scores.append(compare(compute_dose(measured).lesion.zone, compute_dose(truth).lesion.zone).dice or 0)
        doubted += bool(measured.doubt)
    print(
        f"{title}: rms {np.mean(errors_c):.2f} °C (worst {max(errors_c):.2f}), Dice {np.mean(scores):.3f} "
        f"(worst {min(scores):.3f}); {doubted} called uncertain"
    )


def dose_speed() -> None:
    frames_c = np.random.default_rng(0).uniform(35, 70, (30, 16, 256, 256)).astype(np.float32)

    def plain() -> np.ndarray:
        temperature_c = frames_c.astype(float)
        return (np.where(temperature_c >= 43, 0.5, 0.25) ** (43 - temperature_c)).sum(axis=0) * 5 / 60

    def ours() -> np.ndarray:
        gathered = DoseAccumulator(frames_c.shape[1:], [CEM43])
        for index, frame_c in enumerate(frames_c):
            gathered.add(frame_c, 5 * index)
        return gathered.dose(CEM43)

    (plain_s, expected), (our_s, found) = best_cpu_s(plain), best_cpu_s(ours)
    print(f"Dose: {plain_s / our_s:.1f}x plain float64 NumPy, within {np.abs(found / expected - 1).max():.0e}")


def frame_speed() -> None:
    case = simulate.simulate_laser(shape=(16, 256, 256), frame_count=24)
    thermometer = Thermometer(case.phase.grid, ThermometrySettings(te_ms=simulate.TE_MS, field_t=simulate.FIELD_T))
    tracker, frames = DoseTracker(case.phase.grid, CEM43), iter(range(24))

    def step() -> None:
        index = next(frames)
        for frame in thermometer.add(PhaseFrame(index, case.phase.frames[index], case.magnitude.frames[index])):
            tracker.add(frame.temperature_c, frame.time_s)

    times_s = [best_cpu_s(step, 1)[0] for _ in range(14)]
    tracemalloc.start()
    held_mb = [(step(), tracemalloc.get_traced_memory()[0] / 1e6)[1] for _ in range(10)]  # type: ignore[func-returns-value]
    print(
        f"256 x 256 x 16, phase to dose: {1000 * np.median(times_s[2:]):.0f} ms a frame; growth over 7 frames "
        f"{held_mb[-1] - held_mb[2]:.2f} MB"
    )


if __name__ == "__main__":
    dose_speed()
    frame_speed()
    accuracy("Default")
    accuracy("The paper's filter", "wiener")
    accuracy("No filter", "off")
    accuracy("One frame moved 2 mm", moved_frames=(15,))
    for size in (64, 48, 32, 24):
        accuracy(f"One slice, {size} mm wide", shape=(1, size, size))
