"""Accuracy studies of microwave monitoring: `python benchmarks/microwave_study.py solver|faults|trade|anatomy`.

`solver` and `anatomy` need THERMAL_ABLATION_DATA. The presets are scored by `thermal-ablation mwi evaluate`.
"""

import os
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from thermal_ablation.microwave.model import Model, rms
from thermal_ablation.microwave.patient import Conditions, Patient
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.microwave.thermometer import Thermometer
from thermal_ablation.microwave.tissues import TISSUES, ColeCole
from thermal_ablation.workflows.microwave.prepare import forecast

sys.path.insert(0, str(Path(__file__).parents[1] / "Testing"))
from microwave import references

PATIENTS, DRAWS = 8, 12


def data(name):
    return Path(os.environ["THERMAL_ABLATION_DATA"]) / name


def solver():
    antennas = references.ring(62, np.arange(0, 360, 30))
    for tissue in ("muscle", "fat"):
        for hertz in (0.9e9, 1.8e9):
            case = (
                52,
                TISSUES[tissue].permittivity(hertz),
                ColeCole(40, 0.5).permittivity(hertz),
                hertz,
                antennas,
                antennas,
            )
            exact = references.cylinder_series(*case)
            error = rms(references.cylinder_solved(*case, 1.8) - exact) / rms(exact)
            print(f"{tissue} cylinder, {hertz / 1e9} GHz: {error:.2%}")
    for gigahertz in range(2, 9):
        print(
            f"Fresnel, {gigahertz} GHz, solver and series:",
            np.round(references.fresnel_errors(data("fresnel_2d"), gigahertz), 3),
        )
    fields = Model.planned(neck_phantom()).solve(tolerance=1e-10)
    plain = fields.overlap(fields.incident, fields.currents)
    print(f"Reciprocity: {rms(plain - plain.mT) / rms(plain):.0e}")


def half_of(patient, region):
    """The cells on one side of a random line through the region's centre."""
    model, angle = patient.resting.model, patient.random.uniform(0, 2 * np.pi)
    center_mm = np.average(model.solver.points_mm, 0, model.shares[patient.setup.region_segments[region]])
    return (model.solver.points_mm - center_mm) @ [np.cos(angle), np.sin(angle)] > 0


def disturbed_responses(patient):
    """The tumour is at +5 °C, and the cord at +3 °C unless the name says otherwise."""
    setup, model, random = patient.setup, patient.resting.model, patient.random
    cord, points_mm = setup.region_segments[1], model.solver.points_mm
    angle = random.uniform(0, 2 * np.pi)
    way = np.array([np.cos(angle), np.sin(angle)])

    def hot():
        return patient.warming(np.array([5, 3]))

    def solved(extra=0.0, moves_mm=0.0, **changes):
        warmth = setup.settings.change_per_c(model.permittivity) @ (model.shares * hot())
        changed = replace(model, extra=warmth + extra, antennas_mm=model.antennas_mm + moves_mm, **changes)
        return changed.solve(patient.resting, 1e-3).response

    def pushed(name, size_mm):
        """Tissue within about 12 mm of a segment moves, as in swallowing."""
        center = np.average(points_mm, 0, model.shares[list(setup.tissues).index(name)])
        places = np.moveaxis(np.indices(setup.body.shape), 0, -1) * setup.settings.cell_mm
        pushes = size_mm * way * np.exp(-0.5 * (np.linalg.norm(places - center, axis=-1, keepdims=True) / 12) ** 2)
        sources = np.moveaxis(places - pushes, -1, 0) / setup.settings.cell_mm
        shares = [ndimage.map_coordinates(share, sources, order=1)[setup.body] for share in setup.share_maps]
        return solved(shares=np.array(shares))

    yield "nothing more", patient.response(hot())
    for size_mm in (0.3, 0.6):
        yield f"shift of {size_mm} mm", patient.response(hot(), size_mm * way)
    for size_mm in (0.1, 1.0):
        yield f"throat pushed by {size_mm} mm", pushed("Trachea", size_mm)
    yield "spinal canal pushed by 0.3 mm", pushed("Cord", 0.3)
    yield "one antenna moved by 0.3 mm", solved(moves_mm=0.3 * np.outer(np.arange(12) == random.integers(12), way))
    warmer = model.solver.medium + setup.settings.change_per_c(model.solver.medium)
    yield "coupling medium 1 °C warmer", solved(solver=model.solver.with_medium(warmer))
    yield "temperature law 30% weaker", patient.response(0.7 * hot())
    rises_c = 3.0 + 0 * hot()
    rises_c[setup.region_segments[0]], rises_c[list(setup.tissues).index("CSF")] = 5, 0
    yield "all other tissues at +3 °C, but the CSF unheated", patient.response(rises_c)
    for region, warm_c, cool_c in (1, 3, 0), (1, 3, 1), (1, 4, 0), (1, 6, 0), (0, 7, 0), (0, 5, 1.5):
        rises_c = hot()
        rises_c[setup.region_segments[region]] = np.where(half_of(patient, region), warm_c, cool_c)
        name = f"half of the {setup.regions[region].name} at +{warm_c} °C, the rest at +{cool_c}"
        yield name, patient.response(rises_c)
    offsets_mm, rises_c = points_mm - np.average(points_mm, 0, model.shares[cord]), hot()
    rises_c[cord] = 4 * ((offsets_mm @ way > 0) & (offsets_mm @ [-way[1], way[0]] > 0))
    yield "a quarter of the Cord at +4 °C, the rest at +0", patient.response(rises_c)


def faults():
    setup, random, counts = neck_phantom(), np.random.default_rng(0), defaultdict(Counter)
    for _ in range(PATIENTS):
        patient = Patient(setup, Conditions(cables=True), random)
        thermometer = Thermometer(setup, patient.baseline())
        for name, response in disturbed_responses(patient):
            for _ in range(DRAWS):
                reading = thermometer.read(patient.measure_against(thermometer.baseline, response))
                counts[name].update(f"{status.region.name} {status.words}" for status in reading.regions)
    for name, counted in counts.items():
        print(f"{name}: {dict(sorted(counted.items()))}")


def trade():
    """The cord's accuracy, scored as `mwi evaluate` does, against its misses. All rules read the same sweeps."""
    setup, random, found = neck_phantom(), np.random.default_rng(1), defaultdict(lambda: defaultdict(list))
    rules = [(1, 0, 100), (1, 15, 20), (1, 15, 5), (4, 15, 5)]
    for _ in range(20):
        patient = Patient(setup, Conditions(), random)
        thermometer = Thermometer(setup, patient.baseline())
        for case in ("0", "1", "2", "3", "weak law", "half") * 2:
            rises_c = patient.warming(np.array([random.integers(10), int(case) if case.isdigit() else 3]))
            rises_c *= 0.7 if case == "weak law" else 1
            rises_c[setup.region_segments[1]] *= half_of(patient, 1) if case == "half" else 1
            response = patient.response(rises_c)
            for _ in range(8):
                sweeps = [patient.measure_against(thermometer.baseline, response) for _ in range(4)]
                for count, law, half in rules:
                    thermometer.settings = MonitorSettings(law_error_percent=law, half_miss_percent=half)
                    reading = thermometer.read(np.mean(sweeps[:count], axis=0), whole_degrees=case.isdigit())
                    status, row = reading.regions[1].status, found[count, law, half]
                    row[f"confirmed at {case}"].append(reading.regions[1].words == "unheated")
                    row[f"probably at {case}"].append(reading.regions[1].is_provisional)
                    if case.isdigit():
                        row["accuracy"].append(status == ("hot" if int(case) >= 2 else "unheated"))
    for (count, law, half), row in found.items():
        shares = {name: round(float(np.mean(values)), 3) for name, values in row.items()}
        print(f"{count} averaged, law error {law}%, half misses {half}%: {shares}")


def anatomy():
    setup = references.austinman_setup(data("neck_austinman"))
    found = forecast(setup)
    print(found.report().answer, f"\n{setup.body.sum()} cells; one degree: {found.signals_db.round(1)} dB", flush=True)
    patient = Patient(setup, Conditions(cables=True), np.random.default_rng(0))
    thermometer = Thermometer(setup, patient.baseline())
    for rises_c in np.array([[0, 0], [5, 3], [9, 3]]):
        for status in thermometer.read(patient.measure(patient.response(patient.warming(rises_c)))).regions:
            print(rises_c, status.region.name, status.status, np.round(status.interval_c or (), 1), status.reason)


if __name__ == "__main__":
    {"solver": solver, "faults": faults, "trade": trade, "anatomy": anatomy}[sys.argv[1]]()
