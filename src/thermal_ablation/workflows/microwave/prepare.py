"""Checking a set-up before a treatment: how well could it see each region?"""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.microwave.patient import Conditions, Patient
from thermal_ablation.microwave.settings import ForecastSettings, MonitorSettings
from thermal_ablation.microwave.setup import Heat, Setup
from thermal_ablation.microwave.status import Z_95
from thermal_ablation.microwave.thermometer import Thermometer
from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.report import Answer, Number, Report, Status, Table
from thermal_ablation.report.microwave.anatomy import anatomy_picture

_SWEEPS, _LEAST_ANSWERED = 60, 0.9


@dataclass(frozen=True, eq=False)
class Forecast:
    """For each region: its standard error, one degree's signal, and the share of sweeps at rest that say so."""

    setup: Setup
    noise_db: float
    errors_c: np.ndarray
    signals_db: np.ndarray
    answered: np.ndarray

    def report(self) -> Report:
        setup = self.setup
        regions = list(zip(setup.regions, self.errors_c, self.signals_db, self.answered, strict=True))
        blind = {region.name: share for region, _, _, share in regions if share < _LEAST_ANSWERED}
        headline = f"cannot reliably resolve {', '.join(blind)}" if blind else "can resolve every region"
        answer = Answer(
            f"With noise {self.noise_db:g} dB under the scattered field, this set-up {headline}.",
            Status.UNCERTAIN if blind else Status.GOOD,
            [Number(f"{region.name}, 95% interval ±", Z_95 * error_c, "°C") for region, error_c, _, _ in regions],
            [
                f"Even at rest, {name} has no sure status in about {1 - share:.0%} of sweeps. Move antennas nearer, "
                "or lower the noise: averaging four sweeps and four baselines gains 6 dB."
                for name, share in blind.items()
            ],
        )
        values = {
            "antennas": len(setup.antennas_ras),
            "cells": int(setup.body.sum()),
            "tissues": setup.tissues,
            "regions": {
                region.name: {
                    "limits_c": region.limits_c,
                    "interval_half_width_c": Z_95 * error_c,
                    "signal_db_per_c": signal_db,
                    "share_with_status_at_rest": share,
                    "resolved": region.name not in blind,
                }
                for region, error_c, signal_db, share in regions
            },
        }
        picture = anatomy_picture("The slice, with antennas by port number.", setup)
        return Report("Microwave set-up", answer, values, [picture], [tissue_table(setup)], [setup.settings])


def forecast(
    setup: Setup,
    settings: ForecastSettings | None = None,
    progress: Progress = no_progress,
    monitoring: MonitorSettings | None = None,
) -> Forecast:
    """From simulated sweeps of a patient who matches the plan, warms a little elsewhere, and moves a little."""
    noise_db = (settings or ForecastSettings()).noise_db
    progress(0, "Solving the planned model")
    exact = Conditions(noise_db=noise_db, permittivity=0, conductivity=0, antenna_mm=0)
    patient = Patient(setup, exact, np.random.default_rng(0))
    thermometer = Thermometer(setup, patient.baseline(), monitoring, part_of(progress, 0.1, 1), patient.resting)
    responses = [patient.response(patient.warming(np.zeros(len(setup.regions)))) for _ in range(2)]
    sweeps = [patient.measure_against(thermometer.baseline, responses[at % 2]) for at in range(_SWEEPS)]
    answered = np.mean([[now.words == Heat.UNHEATED for now in thermometer.read(s).regions] for s in sweeps], axis=0)
    errors_c, signals = thermometer.resolution(sweeps[0])
    signals_db = 20 * np.log10(signals / np.linalg.norm(patient.resting.scattered) + 1e-30)
    return Forecast(setup, noise_db, errors_c, signals_db, answered)


def tissue_table(setup: Setup) -> Table:
    limits = {region.name: " and ".join(f"+{limit:g}" for limit in region.limits_c) for region in setup.regions}
    areas_mm2 = setup.share_maps.sum(axis=(1, 2)) * setup.settings.cell_mm**2
    rows = [
        (name, tissue, area, limits.get(name, ""))
        for (name, tissue), area in zip(setup.tissues.items(), areas_mm2, strict=True)
    ]
    return Table("Tissues", ["Segment", "Tissue", "Area (mm²)", "Limits (°C)"], rows)
