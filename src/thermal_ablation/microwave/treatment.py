"""A simulated treatment."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.microwave.patient import Conditions, Patient
from thermal_ablation.microwave.settings import TreatmentSettings
from thermal_ablation.microwave.setup import Setup
from thermal_ablation.microwave.sweeps import Sweep
from thermal_ablation.progress import Progress, no_progress

# A case that shows every status: the patient moves for a while, and the cord overheats at the end.
DEMO = TreatmentSettings(sweeps=30, protected_rise_c=3.5, movement_mm=2.0)


@dataclass(frozen=True, eq=False)
class Treatment:
    """`rises_c` is the truth: (sweep, region)."""

    baseline: Sweep
    sweeps: list[Sweep]
    rises_c: np.ndarray


def simulate_treatment(
    setup: Setup, settings: TreatmentSettings | None = None, progress: Progress = no_progress
) -> Treatment:
    """Targets warm and level off, protected regions warm late, and the tissue around them follows.

    The patient differs from the plan as in the mismatch preset, and the ports have unknown cables.
    """
    settings = settings or TreatmentSettings()
    random = np.random.default_rng(settings.seed)
    patient = Patient(setup, Conditions(noise_db=settings.noise_db, cables=True), random)
    baseline = Sweep(patient.baseline(), 0.0, "baseline")
    elapsed = np.arange(1, settings.sweeps + 1) / settings.sweeps
    warmed = np.expm1(-6 * elapsed) / np.expm1(-6)
    courses = {True: settings.target_rise_c * warmed, False: settings.protected_rise_c * elapsed**2}
    rises_c = np.column_stack([courses[region.is_target] for region in setup.regions])
    elsewhere = patient.warming(np.zeros(len(setup.regions)))
    sweeps = []
    for index, share in enumerate(elapsed):
        progress(index / settings.sweeps, "Simulating sweeps")
        rises = warmed[index] * elsewhere + patient.heat_around_targets(rises_c[index])
        rises[setup.region_segments] = rises_c[index, :, None]
        moved = settings.movement_mm and 0.5 < share <= 0.6
        response = patient.response(rises, settings.movement_mm * np.array([0.6, 0.8]) if moved else None)
        sweeps.append(
            Sweep(
                patient.measure(response),
                60 * settings.minutes * (index + 1) / settings.sweeps,
                f"sweep_{index + 1:04d}",
            )
        )
    return Treatment(baseline, sweeps, rises_c)
