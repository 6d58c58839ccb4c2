"""The paper's fit: maximum likelihood of an Arrhenius model coupled to a logistic one."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from thermal_ablation.dose.fit.histories import HIGHEST_KJ_MOL, LOWEST_KJ_MOL, Histories, basis, basis_slope
from thermal_ablation.dose.models import GAS_CONSTANT, REFERENCE_K

PARAMETERS = ("log_reference_rate", "activation_energy_kj_mol", "logit_k", "fc50")
# The search runs in: log Omega of a typical boundary pixel, log energy, log k, FC50. These are nearly independent.
_BOUNDS = np.array([(-12, 12), np.log([LOWEST_KJ_MOL, HIGHEST_KJ_MOL]), np.log([0.1, 100]), (1e-3, 1)])
_STARTS_KJ_MOL = (100.0, 300.0, 600.0)
_CHI_SQUARED_95_TWO_DIMENSIONS = 5.9915


@dataclass(frozen=True)
class Ellipse:
    """A 95% confidence region in (activation energy, log rate). Its long axis is the line with slope and intercept."""

    major_semi_axis: float
    minor_semi_axis: float
    slope: float
    intercept: float

    @classmethod
    def of(cls, energy_kj_mol: float, log_rate: float, covariance: np.ndarray) -> "Ellipse":
        variances, directions = np.linalg.eigh(covariance)
        minor, major = np.sqrt(_CHI_SQUARED_95_TWO_DIMENSIONS * np.maximum(variances, 0))
        slope = directions[1, 1] / directions[0, 1]
        return cls(major, minor, slope, log_rate - slope * energy_kj_mol)

    def outline(self, energy_kj_mol: float) -> np.ndarray:
        along = np.array([1, self.slope]) / np.hypot(1, self.slope)
        angles = np.linspace(0, 2 * np.pi, 100)[:, None]
        offsets = self.major_semi_axis * np.cos(angles) * along + self.minor_semi_axis * np.sin(angles) * along[
            ::-1
        ] * (-1, 1)
        return offsets + np.array([energy_kj_mol, self.intercept + self.slope * energy_kj_mol])


class Likelihood:
    """Of labels, given the pixels' histories."""

    def __init__(self, histories: Histories, inside: np.ndarray) -> None:
        self._coefficients, self._inside = histories.coefficients, inside.astype(float)
        order = np.argsort(histories.log_dose(_STARTS_KJ_MOL[1]))
        edge, reach = np.count_nonzero(~inside), len(inside) // 20 + 1
        self._pivot = self._coefficients[order[max(edge - reach, 0) : edge + reach]].mean(axis=0)
        self._centred = self._coefficients - self._pivot

    def cost(self, search: np.ndarray, weights: np.ndarray | float = 1.0) -> tuple[float, np.ndarray]:
        """The negative log likelihood and its gradient."""
        energy_kj_mol, k = np.exp(search[1:3])
        omega = np.exp(np.clip(search[0] + self._centred @ basis(energy_kj_mol), -50, 5))
        surviving = np.exp(-omega)
        logit = k * (1 - surviving - search[3])
        odds = np.exp(logit)
        excess = (odds / (1 + odds) - self._inside) * weights
        by_log_omega = excess * omega * surviving * k
        gradient = [
            by_log_omega.sum(),
            by_log_omega @ self._centred @ basis_slope(energy_kj_mol),
            excess @ logit,
            -k * excess.sum(),
        ]
        return float(np.sum((np.log1p(odds) - self._inside * logit) * weights)), np.array(gradient)

    def maximize(self, weights: np.ndarray | float = 1.0, start: np.ndarray | None = None) -> np.ndarray:
        """The best search vector. Without `start`, three starts guard against the plateau at the bounds."""
        starts = [np.array([-0.37, np.log(energy), np.log(8), 0.5]) for energy in _STARTS_KJ_MOL]
        options = {"ftol": 1e-12 if start is None else 1e-8, "maxiter": 300}
        found = [
            minimize(self.cost, first, (weights,), "L-BFGS-B", jac=True, bounds=_BOUNDS, options=options)
            for first in (starts if start is None else [start])
        ]
        return min(found, key=lambda each: each.fun).x

    def parameters(self, search: np.ndarray) -> np.ndarray:
        """In the order of `PARAMETERS`."""
        energy_kj_mol, k = np.exp(search[1:3])
        return np.array([search[0] - self._pivot @ basis(energy_kj_mol), energy_kj_mol, k, search[3]])

    def at_bounds(self, search: np.ndarray) -> np.ndarray:
        return np.isclose(search[:, None], _BOUNDS, rtol=0, atol=1e-4).any(axis=1)

    def covariance(self, search: np.ndarray) -> np.ndarray | None:
        """Of (activation energy, log reference rate), from the Hessian; None where that is no minimum."""
        free = np.flatnonzero(~self.at_bounds(search))
        steps = 1e-5 * np.eye(4)[free]
        hessian = np.array([(self.cost(search + step)[1] - self.cost(search - step)[1])[free] / 2e-5 for step in steps])
        if not {0, 1} <= set(free) or np.linalg.eigvalsh(hessian + hessian.T).min() <= 1e-9:
            return None
        energy_kj_mol = np.exp(search[1])
        jacobian = np.array([[0, energy_kj_mol], [1, -self._pivot @ basis_slope(energy_kj_mol)]])
        return jacobian @ np.linalg.inv((hessian + hessian.T) / 2)[:2, :2] @ jacobian.T

    def surface(self, search: np.ndarray, energies_kj_mol: np.ndarray, log_rates: np.ndarray) -> np.ndarray:
        """The cost by (log rate, energy), with the logistic model held."""
        points = [
            [(rate + self._pivot @ basis(energy), np.log(energy)) for energy in energies_kj_mol] for rate in log_rates
        ]
        return np.array([[self.cost(np.array([*point, *search[2:]]))[0] for point in row] for row in points])


def in_log_a(covariance: np.ndarray) -> np.ndarray:
    """The covariance of (activation energy, log A)."""
    jacobian = np.array([[1, 0], [1000 / (GAS_CONSTANT * REFERENCE_K), 1]])
    return jacobian @ covariance @ jacobian.T
