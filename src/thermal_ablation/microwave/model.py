"""A body with its antennas, and the fields that it gives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thermal_ablation.microwave.setup import Setup
from thermal_ablation.microwave.solver import Solver


def channels(matrices: np.ndarray) -> np.ndarray:
    """The reciprocal part of (..., antenna, antenna), one value for each pair, in which white noise stays white."""
    first, second = np.triu_indices(matrices.shape[-1])
    both_ways = matrices[..., first, second] + matrices[..., second, first]
    return np.asarray(both_ways * np.where(first == second, 0.5, np.sqrt(0.5)))


def pairs_of(per_antenna: np.ndarray) -> np.ndarray:
    """For each channel, the product of its two antennas' values."""
    first, second = np.triu_indices(per_antenna.shape[-1])
    return np.asarray(per_antenna[..., first] * per_antenna[..., second])


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


@dataclass(frozen=True, eq=False)
class Model:
    """`shares` is (segment, cell) and `permittivity` (frequency, segment). `extra` adds permittivity cell by cell."""

    solver: Solver
    shares: np.ndarray
    permittivity: np.ndarray
    antennas_mm: np.ndarray
    extra: np.ndarray | float = 0.0

    @classmethod
    def planned(cls, setup: Setup) -> Self:
        solver = Solver(setup.body, setup.settings.cell_mm, setup.settings.frequencies_hz, setup.medium)
        return cls(solver, setup.share_maps[:, setup.body], setup.permittivity, setup.antennas_mm)

    @cached_property
    def contrast(self) -> np.ndarray:
        medium = self.solver.medium[:, None]
        return np.asarray(((self.permittivity - medium) @ self.shares + self.extra) / medium)

    def solve(self, near: "Fields | None" = None, tolerance: float = 1e-4) -> "Fields":
        """`near` is the solution of a similar model, to start from."""
        incident = self.solver.incident(self.antennas_mm)
        total, residual = self.solver.solve(self.contrast, incident, None if near is None else near.total, tolerance)
        return Fields(self, incident, total, residual)


@dataclass(frozen=True, eq=False)
class Fields:
    model: Model
    incident: np.ndarray
    total: np.ndarray
    residual: np.ndarray

    @cached_property
    def currents(self) -> np.ndarray:
        return np.asarray(self.model.contrast[:, None] * self.total)

    @cached_property
    def scattered(self) -> np.ndarray:
        """(frequency, receiver, source). The term in the residual leaves an error of only its square."""
        return self.overlap(self.incident, self.currents) + self.overlap(self.currents, self.residual)

    @cached_property
    def response(self) -> np.ndarray:
        """What ideal antennas measure."""
        return np.asarray(self.scattered + self.model.solver.direct(self.model.antennas_mm, self.model.antennas_mm))

    def overlap(self, fields: np.ndarray, currents: np.ndarray) -> np.ndarray:
        """By reciprocity, what the antennas that made `fields` receive from `currents`."""
        return np.asarray(self.model.solver.cell_weight[:, None, None] * (fields @ currents.mT))

    def sensitivity(self, cells: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The distorted Born operator, (frequency, channel, cell), for a change of contrast."""
        total = self.total[..., cells]
        first, second = np.triu_indices(total.shape[1])
        scale = self.model.solver.cell_weight[:, None] * np.where(first == second, 1, np.sqrt(2))
        operator = np.empty((*scale.shape, total.shape[-1]), complex)
        for channel, pair in enumerate(zip(first, second, strict=True)):
            operator[:, channel] = total[:, pair[0]] * total[:, pair[1]] * scale[:, [channel]]
        return operator

    def for_model(self, **changes: object) -> "Fields":
        """These fields as a trial solution of a slightly changed model: its response is right to first order."""
        return replace(self.model, **changes).solve(self, np.inf)  # type: ignore[arg-type]
