"""Temperature histories, reduced to what a fit needs.

A pixel's log dose is a very smooth function of the log of the activation energy, so 20 Chebyshev coefficients stand in
for its whole history, however many frames that has. Each step of a fit is then one small matrix product.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from thermal_ablation.dose.accumulator import DoseAccumulator
from thermal_ablation.dose.models import MODELS, DoseModel

LOWEST_KJ_MOL, HIGHEST_KJ_MOL = 30.0, 1200.0

_TERMS = 20
_NODES = chebyshev.chebpts1(_TERMS)
_HALF_SPAN = np.log(HIGHEST_KJ_MOL / LOWEST_KJ_MOL) / 2
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _TERMS - 1)).T
_DERIVATIVE = np.pad(chebyshev.chebder(np.eye(_TERMS)), ((0, 1), (0, 0)))
# Centres the rates from 20 to 130 °C in float32's range.
_LOG_RATE = -30.0
_NODE_MODELS = [
    DoseModel("", "arrhenius", 1, float(LOWEST_KJ_MOL * np.exp(_HALF_SPAN * (node + 1))), _LOG_RATE) for node in _NODES
]


@dataclass(frozen=True)
class Histories:
    """One row for each pixel."""

    coefficients: np.ndarray
    cem43: np.ndarray
    peak_c: np.ndarray

    @classmethod
    def of(cls, temperatures_c: np.ndarray, times_s: np.ndarray) -> "Histories":
        """From an array of (frames, pixels)."""
        gathered = DoseAccumulator(temperatures_c.shape[1:], [*_NODE_MODELS, MODELS["cem43"]])
        for frame_c, time_s in zip(temperatures_c, times_s, strict=True):
            gathered.add(frame_c, time_s)
        doses = np.stack([gathered.dose(model) for model in _NODE_MODELS], axis=1).astype(float)
        coefficients = (np.log(np.maximum(doses, 1e-40)) - _LOG_RATE) @ _TO_COEFFICIENTS
        return cls(coefficients, gathered.dose(MODELS["cem43"]), np.nan_to_num(gathered.peak_c))

    @classmethod
    def joined(cls, parts: list["Histories"]) -> "Histories":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))

    def __getitem__(self, rows: np.ndarray) -> "Histories":
        return Histories(self.coefficients[rows], self.cem43[rows], self.peak_c[rows])

    def log_dose(self, energy_kj_mol: float) -> np.ndarray:
        """The log of Omega for a model whose rate is 1/s at the reference temperature."""
        return self.coefficients @ basis(energy_kj_mol)

    def is_lethal(self, model: DoseModel) -> np.ndarray:
        if model.kind == "arrhenius":
            return self.log_dose(model.activation_energy_kj_mol) + model.log_reference_rate >= np.log(model.threshold)
        return (self.cem43 if model.kind == "cem43" else self.peak_c) >= model.threshold


def basis(energy_kj_mol: float) -> np.ndarray:
    position = np.clip(np.log(energy_kj_mol / LOWEST_KJ_MOL) / _HALF_SPAN - 1, -1, 1)
    return np.cos(np.arange(_TERMS) * np.arccos(position))


def basis_slope(energy_kj_mol: float) -> np.ndarray:
    """The derivative of `basis` by the log of the energy."""
    return basis(energy_kj_mol) @ _DERIVATIVE / _HALF_SPAN
