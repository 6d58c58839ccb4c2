"""Many changed bodies for the price of a few solves.

`changes` takes what is added to the chosen segments' permittivity, as (sample, frequency, segment), and gives the
change of the response, as (sample, frequency, port, port).
"""

from collections.abc import Sequence

import numpy as np

from thermal_ablation.microwave.model import Fields

_TOLERANCE = 1e-5
_BATCH_VALUES = 2**21


def _through_body(fields: Fields, currents: np.ndarray) -> np.ndarray:
    """The fields that `currents` make, with the body there."""
    solver = fields.model.solver
    groups = np.array_split(currents, max(currents.shape[1] // 8, 1), axis=1)
    solved = [solver.solve(fields.model.contrast, solver.radiate(group), tolerance=_TOLERANCE)[0] for group in groups]
    return np.concatenate(solved, axis=1)


def _batches(samples: np.ndarray, values_each: int) -> list[np.ndarray]:
    return np.array_split(samples, min(len(samples) * values_each // _BATCH_VALUES + 1, len(samples)))


class LowRankUpdate:
    """Exact, for any change of a few cells: the rest of the body enters through its Green's function."""

    def __init__(self, fields: Fields, segments: Sequence[int]) -> None:
        shares = fields.model.shares[list(segments)]
        cells = np.flatnonzero(shares.any(axis=0))
        probes = np.zeros((len(fields.total), len(cells), shares.shape[1]), complex)
        probes[:, np.arange(len(cells)), cells] = 1
        self._green = _through_body(fields, probes)[..., cells]
        self._fields, self._shares, self._solver = fields.total[..., cells], shares[:, cells], fields.model.solver

    def changes(self, permittivity: np.ndarray) -> np.ndarray:
        found = []
        for batch in _batches(permittivity / self._solver.medium[:, None] @ self._shares, self._green.size):
            total = np.linalg.solve(np.eye(batch.shape[-1]) - self._green * batch[..., None, :], self._fields.mT)
            found.append(self._fields * batch[..., None, :] @ total)
        return np.asarray(np.concatenate(found) * self._solver.cell_weight[:, None, None])


class BornSeries:
    """For small changes of segments of any size. By reciprocity, the field's first derivatives give three orders."""

    def __init__(self, fields: Fields, segments: Sequence[int]) -> None:
        shares, total = fields.model.shares[list(segments)], fields.total
        self._solver = fields.model.solver
        (frequencies, ports, cells), count = total.shape, len(shares)
        currents = (shares[:, None] * total[:, None]).reshape(frequencies, -1, cells)
        derivatives = _through_body(fields, currents)
        parts = [(derivatives[..., share > 0], share[share > 0]) for share in shares]
        pairs = np.stack([currents @ derivatives.mT, *(part * share @ part.mT for part, share in parts)], axis=1)
        higher = pairs.reshape(frequencies, -1, ports, count, ports).swapaxes(2, 3).reshape(frequencies, -1, ports**2)
        self._coefficients = np.hstack([(currents @ total.mT).reshape(frequencies, count, -1), higher])
        self._ports = ports

    def changes(self, permittivity: np.ndarray) -> np.ndarray:
        found = []
        for batch in _batches(permittivity / self._solver.medium[:, None], self._coefficients[..., 0].size):
            powers = [batch.swapaxes(0, 1)]
            for _ in range(2):
                powers.append((powers[-1][..., None] * powers[0][..., None, :]).reshape(*powers[0].shape[:2], -1))
            found.append((np.dstack(powers) @ self._coefficients).swapaxes(0, 1))
        changes = np.concatenate(found) * self._solver.cell_weight[:, None]
        return np.asarray(changes.reshape(*permittivity.shape[:2], self._ports, self._ports))
