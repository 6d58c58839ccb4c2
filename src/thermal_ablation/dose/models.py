"""Dose models, after "A methodology for thermal dose model parameter development using perioperative MRI"."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

GAS_CONSTANT = 8.314  # J/mol/K, as the paper rounds it: its parameters were fitted with this value.
ZERO_C_IN_K = 273.15
REFERENCE_K = 316.5
CEM_REFERENCE_C = 43.0
# One frame's dose is capped here, far above any threshold, so that float32 sums stay finite.
_HIGHEST_LOG_DOSE = 70.0


@dataclass(frozen=True)
class DoseModel:
    """A way to turn a temperature history into a dose, and the dose at which tissue counts as dead.

    An Arrhenius model keeps its rate at `REFERENCE_K` in place of the frequency factor, which overflows.
    `logit_k` and `fc50` are there only if it was fitted with the paper's logistic model.
    `caution` is repeated wherever the model is used.
    """

    label: str
    kind: Literal["cem43", "arrhenius", "peak"]
    threshold: float
    activation_energy_kj_mol: float = math.nan
    log_reference_rate: float = math.nan
    logit_k: float | None = None
    fc50: float | None = None
    caution: str = ""

    @classmethod
    def arrhenius(
        cls,
        label: str,
        log_a: float,
        energy_kj_mol: float,
        threshold: float = 1.0,
        logit_k: float | None = None,
        fc50: float | None = None,
    ) -> "DoseModel":
        log_reference_rate = log_a - 1000 * energy_kj_mol / (GAS_CONSTANT * REFERENCE_K)
        return cls(label, "arrhenius", threshold, energy_kj_mol, log_reference_rate, logit_k, fc50)

    @property
    def log_a(self) -> float:
        return self.log_reference_rate + 1000 * self.activation_energy_kj_mol / (GAS_CONSTANT * REFERENCE_K)

    @property
    def unit(self) -> str:
        return {"cem43": "CEM43 (min)", "arrhenius": "Omega", "peak": "Peak temperature (°C)"}[self.kind]

    def dose_in(self, seconds: float, temperature_c: np.ndarray) -> np.ndarray:
        """For the two kinds that add up over time. Float32 temperatures give float32 doses."""
        if self.kind == "cem43":
            return _cem43_in(seconds, temperature_c)
        exponent = warmth(temperature_c)
        exponent *= self.activation_energy_kj_mol
        exponent += self.log_reference_rate + math.log(seconds)
        return np.exp(np.clip(exponent, -np.inf, _HIGHEST_LOG_DOSE, out=exponent), out=exponent)

    def damage_probability(self, omega: ArrayLike) -> np.ndarray:
        """Equation 6. It never reaches 0, so it means something only where tissue was heated."""
        converted = fractional_conversion(omega)
        if self.logit_k is None or self.fc50 is None:
            return converted
        return 1 / (1 + np.exp(-self.logit_k * (converted - self.fc50)))


def cem43_per_second(temperature_c: ArrayLike) -> np.ndarray:
    """Equivalent minutes at 43 °C gained each second: doubling with each degree above 43, quartering below.

    >>> (60 * cem43_per_second([42.0, 45.0])).round(6).tolist()
    [0.25, 4.0]
    """
    return _cem43_in(1, np.atleast_1d(temperature_c)).reshape(np.shape(temperature_c))


def _cem43_in(seconds: float, temperature_c: np.ndarray) -> np.ndarray:
    exponent = temperature_c - CEM_REFERENCE_C
    exponent += exponent.clip(-np.inf, 0)  # Several times as fast as np.minimum.
    exponent *= math.log(2)
    exponent += math.log(seconds / 60)
    # The lower cap keeps out subnormal numbers, which are slow.
    exponent.clip(-_HIGHEST_LOG_DOSE, _HIGHEST_LOG_DOSE, out=exponent)
    return np.exp(exponent, out=exponent)


def warmth(temperature_c: np.ndarray) -> np.ndarray:
    """(1/T_ref - 1/T) / R in mol/kJ: the log rate is this times the activation energy, plus that at T_ref."""
    result = temperature_c - (REFERENCE_K - ZERO_C_IN_K)
    result /= temperature_c + ZERO_C_IN_K
    result *= 1000 / (GAS_CONSTANT * REFERENCE_K)
    return result


def fractional_conversion(omega: ArrayLike) -> np.ndarray:
    return -np.expm1(np.negative(omega))


def equivalent_r_cem(energy_kj_mol: float) -> float:
    """Equation 4: the CEM43 base that matches this activation energy near 43 °C."""
    reference_k = CEM_REFERENCE_C + ZERO_C_IN_K
    return math.exp(-1000 * energy_kj_mol / (GAS_CONSTANT * reference_k * (reference_k + 1)))


LITERATURE_MODELS = {
    # A = 3.1e98 /s. The paper's rounded ln A of 227 would overstate Omega by a quarter.
    "henriques": DoseModel.arrhenius("Henriques", 226.785, 628),
    "cem-sd": DoseModel.arrhenius("Sapareto-Dewey as Arrhenius", 210, 578),
    "qin-60": DoseModel.arrhenius("Qin 60 °C", 64.2, 189),
    "qin-50": DoseModel.arrhenius("Qin 50 °C", 145, 401),
    "jacques": DoseModel.arrhenius("Jacques", 87.2, 258),
    "borrelli": DoseModel.arrhenius("Borrelli", 185, 506),
    "brown": DoseModel.arrhenius("Brown", 245, 667),
}
MODELS = {
    "cem43": DoseModel("CEM43", "cem43", 240),
    "critical-temperature": DoseModel("Critical temperature", "peak", 57),
    **LITERATURE_MODELS,
    "inner": DoseModel.arrhenius("Inner boundary", 53.0, 162, 0.99, 7.80, 0.61),
    "outer": DoseModel.arrhenius("Outer boundary, as printed", 161, 445, 0.22, 7.11, 0.26),
    # The paper's other numbers for this model agree only with an ln A near 160.4.
    "outer-inferred": DoseModel.arrhenius("Outer boundary, our inference", 160.4, 445, 0.22, 7.11, 0.26),
    "inner-cem43": DoseModel("Inner boundary, CEM43", "cem43", 1.8e5),
    "outer-cem43": DoseModel("Outer boundary, CEM43", "cem43", 32),
    "inner-temperature": DoseModel("Inner boundary, critical temperature", "peak", 61.5),
    "outer-temperature": DoseModel("Outer boundary, critical temperature", "peak", 47.6),
}
