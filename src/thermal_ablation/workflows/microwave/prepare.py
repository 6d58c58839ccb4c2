"""Checking a set-up before a treatment: how well could it see each region?"""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.microwave.model import rms
from thermal_ablation.microwave.patient import Conditions, Patient
from thermal_ablation.microwave.settings import ForecastSettings
from thermal_ablation.microwave.setup import Setup
from thermal_ablation.microwave.status import Z_95, can_resolve
from thermal_ablation.microwave.thermometer import Thermometer
from thermal_ablation.progress import Progress, no_progress, part_of
from thermal_ablation.report import Answer, Number, Report, Status, Table
from thermal_ablation.report.microwave.anatomy import anatomy_picture

# With this to spare, nine in ten sweeps of a region at rest get a status.
_SPARE = 1.5


@dataclass(frozen=True, eq=False)
class Forecast:
    """For each region: its standard error, and one degree's signal against the scattered field."""

    setup: Setup
    noise_db: float
    errors_c: np.ndarray
    signals_db: np.ndarray

    def report(self) -> Report:
        setup = self.setup
        regions = list(zip(setup.regions, self.errors_c, self.signals_db, strict=True))
        blind = [region.name for region, error_c, _ in regions if not can_resolve(region, _SPARE * error_c)]
        headline = f"cannot resolve {', '.join(blind)}" if blind else "can resolve every region"
        remedy = "Average more sweeps, lower the noise, or move antennas nearer. Until then it will read unreliable."
        answer = Answer(
            f"With noise {self.noise_db:g} dB under the scattered field, this set-up {headline}.",
            Status.UNCERTAIN if blind else Status.GOOD,
            [Number(f"{region.name}, 95% interval ±", Z_95 * error_c, "°C") for region, error_c, _ in regions],
            [remedy] if blind else [],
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
                    "resolved": region.name not in blind,
                }
                for region, error_c, signal_db in regions
            },
        }
        picture = anatomy_picture("The slice, with antennas by port number.", setup)
        return Report("Microwave set-up", answer, values, [picture], [tissue_table(setup)], [setup.settings])


def forecast(setup: Setup, settings: ForecastSettings | None = None, progress: Progress = no_progress) -> Forecast:
    """From one simulated sweep of a patient who matches the plan, warms a little everywhere, and moves a little."""
    noise_db = (settings or ForecastSettings()).noise_db
    progress(0, "Solving the planned model")
    exact = Conditions(noise_db=noise_db, permittivity=0, conductivity=0, antenna_mm=0)
    patient = Patient(setup, exact, np.random.default_rng(0))
    thermometer = Thermometer(setup, patient.baseline(), progress=part_of(progress, 0.1, 1), planned=patient.resting)
    sweep = patient.measure(patient.response(patient.warming(np.zeros(len(setup.regions)))))
    errors_c, signals = thermometer.resolution(sweep)
    scattered = patient.resting.scattered
    return Forecast(
        setup, noise_db, errors_c, 20 * np.log10(signals / np.sqrt(scattered.size) / rms(scattered) + 1e-30)
    )


def tissue_table(setup: Setup) -> Table:
    limits = {region.name: " and ".join(f"+{limit:g}" for limit in region.limits_c) for region in setup.regions}
    areas_mm2 = setup.share_maps.sum(axis=(1, 2)) * setup.settings.cell_mm**2
    rows = [
        (name, tissue, area, limits.get(name, ""))
        for (name, tissue), area in zip(setup.tissues.items(), areas_mm2, strict=True)
    ]
    return Table("Tissues", ["Segment", "Tissue", "Area (mm²)", "Limits (°C)"], rows)
