"""A whole simulated procedure, drawn into any image of the anatomy."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.simulation.bioheat import simulate_freeze
from thermal_ablation.iceball.simulation.scanner import Patient, take_scan

FREEZING_LENGTH_MM = {"IceRod": 38.0, "IceSeed": 17.0}
_GAS_RADIUS_MM = 10.0


@dataclass(frozen=True)
class Conditions:
    """What makes a case hard. `gas` is "none", "always", or "late" for a bubble that arrives after the baseline."""

    noise: float = 3.0
    marking_error_mm: float = 2.0
    gas: str = "none"
    shift_mm: float = 0.0
    turn_degrees: float = 0.0


USUAL = Conditions()
HARD = Conditions(noise=7.5, marking_error_mm=6.0, gas="always")


@dataclass(frozen=True)
class Freeze:
    """What really happens in the patient."""

    probe_type: str
    probes: list[Probe]
    minutes: Sequence[float]
    warmth: list[Volume]


@dataclass(frozen=True)
class Case:
    """`movements` take points of the baseline to each scan."""

    freeze: Freeze
    marked_probes: list[Probe]
    baseline: Volume
    scans: list[Volume]
    true_ice: list[Volume]
    movements: list[np.ndarray]


def freeze_at(
    target_ras: np.ndarray,
    towards_skin: np.ndarray,
    probe_count: int,
    probe_type: str,
    rng: np.random.Generator,
    minutes: Sequence[float] = (3, 6, 9, 12, 15),
    thaw_minutes: tuple[float, float] = (np.inf, np.inf),
) -> Freeze:
    """Nearly parallel probes, 11 to 16 mm apart, in a ring whose ice is centred on the target."""
    length_mm = FREEZING_LENGTH_MM[probe_type] * rng.uniform(0.85, 1.15)
    axis = _unit(towards_skin)
    sideways = _unit(np.cross(axis, rng.normal(size=3)))
    ring_mm = rng.uniform(11, 16) / (2 * np.sin(np.pi / probe_count)) if probe_count > 1 else 0.0
    probes = []
    for number in range(probe_count):
        outwards = Rotation.from_rotvec(axis * 2 * np.pi * number / probe_count).apply(sideways)
        direction = _unit(axis + rng.normal(0, 0.06, 3))
        tip = target_ras + ring_mm * outwards - direction * (length_mm / 2 + rng.normal(0, 2))
        probes.append(Probe(tip, tip + 70 * direction, f"Probe {number + 1}"))
    return Freeze(probe_type, probes, minutes, simulate_freeze(probes, length_mm, minutes, rng, thaw_minutes))


def scan_freeze(freeze: Freeze, anatomy: Volume, grid: Grid, conditions: Conditions, rng: np.random.Generator) -> Case:
    gas = None if conditions.gas == "none" else _gas_touching(freeze, rng)
    patient = Patient(anatomy, freeze.probes, rng.uniform(1.6, 2.3), gas)
    before = patient if conditions.gas == "always" else dataclasses.replace(patient, gas=None)
    baseline = take_scan(before, None, grid, np.eye(4), conditions.noise, rng)[0]
    movements = [_movement(grid.center_ras, conditions, rng) for _ in freeze.minutes]
    taken = [
        take_scan(patient, warmth, grid, movement, conditions.noise, rng)
        for warmth, movement in zip(freeze.warmth, movements, strict=True)
    ]
    errors = [conditions.marking_error_mm * _unit(rng.normal(size=3)) for _ in freeze.probes]
    marked = [
        Probe(probe.tip_ras + error, probe.entry_ras + error, probe.name)
        for probe, error in zip(freeze.probes, errors, strict=True)
    ]
    scans = [Volume(scan.array, grid, f"Scan {number}") for number, (scan, _) in enumerate(taken, 1)]
    return Case(freeze, marked, Volume(baseline.array, grid, "Baseline"), scans, [ice for _, ice in taken], movements)


def _gas_touching(freeze: Freeze, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """A bubble beside the last ice, pressed 2 mm into it."""
    last = freeze.warmth[-1]
    ice_ras = last.grid.to_ras(np.argwhere(last.array < 0))
    aside = _unit(np.cross(freeze.probes[0].direction, rng.normal(size=3)))
    return ice_ras[np.argmax(ice_ras @ aside)] + (_GAS_RADIUS_MM - 2) * aside, _GAS_RADIUS_MM


def _movement(pivot_ras: np.ndarray, conditions: Conditions, rng: np.random.Generator) -> np.ndarray:
    movement = np.eye(4)
    movement[:3, :3] = Rotation.from_rotvec(conditions.turn_degrees * _unit(rng.normal(size=3)), True).as_matrix()
    movement[:3, 3] = pivot_ras - movement[:3, :3] @ pivot_ras + conditions.shift_mm * _unit(rng.normal(size=3))
    return movement


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
