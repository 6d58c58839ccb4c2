"""Correcting the planned model with the baseline sweep."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from thermal_ablation.microwave.derivatives import antenna_moves, each_antenna, medium_change, rigid_motions
from thermal_ablation.microwave.model import Fields, Model, channels, pairs_of, rms
from thermal_ablation.progress import Progress, no_progress, part_of

# How far a patient may be from the plan (standard deviations).
_PERMITTIVITY, _CONDUCTIVITY, _TILT_OVER_BAND = 0.06, 0.12, 0.3
_ANTENNA_MM, _BODY_MM = 1.2, 3.0
_OUTLINE_MM, _TEXTURE = 1.0, 0.05
_MOST_STEPS, _CELLS_AT_ONCE = 12, 2000
_LEAST_MISFIT, _GOOD_ENOUGH, WORST_MISFIT = 5e-4, 3e-3, 0.15


@dataclass(frozen=True, eq=False)
class Calibration:
    """`gains` (frequency, antenna) take ideal fields to the analyser's values.

    `misfit` is the typical relative error that the plan's anatomy leaves in the baseline, beyond its noise.
    `conductivity_errors` are relative standard errors, for each segment.
    """

    fields: Fields
    gains: np.ndarray
    misfit: float
    conductivity_errors: np.ndarray

    @property
    def channel_gains(self) -> np.ndarray:
        return pairs_of(self.gains)


def noise_rms(sweep: np.ndarray) -> float:
    """Of one value, from the part of a sweep that breaks reciprocity."""
    count = sweep.shape[-1]
    return rms(sweep - sweep.mT) * np.sqrt(count / (count - 1) / 2)


def calibrate(planned: Fields, baseline: np.ndarray, used: np.ndarray, progress: Progress = no_progress) -> Calibration:
    """Fits tissues, medium, antenna positions and each port's gain at each frequency; then, if need be, each cell.

    `used` marks the working antennas. Reflections are left out: they hold the antenna's own unknown mismatch.
    """
    fit = _Fit(planned, baseline, used)
    fit.improve(part_of(progress, 0, 0.5), each_cell=False)
    misfit = fit.misfit
    if _GOOD_ENOUGH < misfit < WORST_MISFIT:
        fit.improve(part_of(progress, 0.5, 1), each_cell=True)
    # Any model fits a baseline that is all noise, or that is far from reciprocal.
    misfit = max(misfit, fit.noise_share) if fit.noise_share >= WORST_MISFIT else misfit
    return Calibration(fit.fields.model.solve(fit.fields), fit.gains, misfit, fit.conductivity_errors)


class _Fit:
    """Gauss-Newton steps. Each unknown is in units of its own standard deviation."""

    def __init__(self, planned: Fields, baseline: np.ndarray, used: np.ndarray) -> None:
        self._planned = model = planned.model
        self._used, self._measured = used, channels(baseline)
        self._kept = pairs_of(used) & (np.subtract(*np.triu_indices(len(used))) != 0)
        self._noise = max(noise_rms(baseline[:, used][:, :, used]), 1e-9 * rms(baseline))
        self.noise_share = self._noise / max(rms(self._measured[:, self._kept]), self._noise)

        frequencies = model.solver.frequencies_hz
        tilt = _TILT_OVER_BAND * (frequencies - frequencies.mean()) / max(np.ptp(frequencies) / 2, 1)
        self._materials = np.column_stack([model.permittivity, model.solver.medium])
        real, imaginary = _PERMITTIVITY * (self._materials.real - 1), 1j * _CONDUCTIVITY * self._materials.imag
        self._changes = np.array([real, imaginary, real * tilt[:, None], imaginary * tilt[:, None]])
        antennas = model.antennas_mm
        self._moves_mm = np.vstack([_ANTENNA_MM * np.eye(antennas.size), _BODY_MM * rigid_motions(antennas)])
        self._cell_changes = _cell_changes(model)

        self._values = np.zeros(len(self._moves_mm) + len(self._changes) * self._materials.shape[1])
        self._cells = np.zeros(self._cell_changes[:, 0].shape)
        self.fields = planned
        first_gains = _first_gains(baseline * np.outer(used, used), planned.response)
        self.gains, self.misfit, self._weights = self._refined(first_gains, planned)

    def improve(self, progress: Progress, each_cell: bool) -> None:
        for step in range(_MOST_STEPS):
            progress(step / _MOST_STEPS, "Fitting the model to the baseline")
            values, cells = self._step(each_cell)
            fields = self._model(values, cells).solve(self.fields, float(np.clip(self.misfit / 30, 1e-4, 1e-3)))
            gains, misfit, weights = self._refined(self.gains, fields)
            finished = misfit > 0.9 * self.misfit or misfit <= _LEAST_MISFIT
            if misfit <= self.misfit:
                self._values, self._cells, self.fields = values, cells, fields
                self.gains, self.misfit, self._weights = gains, misfit, weights
            if finished:
                break

    def _refined(self, gains: np.ndarray, fields: Fields) -> tuple[np.ndarray, float, np.ndarray]:
        return _refine_gains(gains, fields.response, self._measured, self._kept, self._noise)

    def _step(self, each_cell: bool) -> tuple[np.ndarray, np.ndarray]:
        fields, gains = self.fields, pairs_of(self.gains)
        # Whatever a change of gains could also do is no evidence: `view` keeps only the rest, weighted.
        free = (each_antenna(fields.response) * gains * self._weights)[self._used][..., self._kept]
        rest = np.linalg.qr(np.moveaxis(free, 0, -1), "complete")[0][..., len(free) :]
        view = rest.conj().mT @ (np.eye(len(self._kept))[self._kept] * self._weights[:, None]) * np.sqrt(2)

        def seen(columns: np.ndarray) -> np.ndarray:
            projected = (view @ columns).reshape(-1, columns.shape[-1])
            return np.concatenate([projected.real, projected.imag])

        operator = fields.sensitivity()
        operator *= (gains / fields.model.solver.medium[:, None])[..., None]
        materials = np.dstack([operator @ fields.model.shares.T, medium_change(fields) * gains])
        moves = np.tensordot(antenna_moves(fields) * gains, self._moves_mm, (0, 1))
        columns = seen(np.dstack([moves, *(materials * change[:, None] for change in self._changes)]))
        goal = seen((self._measured - gains * channels(fields.response))[..., None])[:, 0] + columns @ self._values
        if each_cell:
            # In groups, since a copy of the whole operator may take gigabytes.
            groups = [
                seen(operator[..., start : start + _CELLS_AT_ONCE] * change[:, None, start : start + _CELLS_AT_ONCE])
                for change in self._cell_changes
                for start in range(0, operator.shape[-1], _CELLS_AT_ONCE)
            ]
            amounts = np.split(self._cells.ravel(), np.cumsum([group.shape[1] for group in groups[:-1]]))
            goal += sum(group @ amount for group, amount in zip(groups, amounts, strict=True))
            gram = sum((group @ group.T for group in groups), columns @ columns.T + np.eye(len(goal)))
            weights = linalg.solve(gram, goal, assume_a="pos")
            found = np.concatenate([weights @ group for group in (columns, *groups)])
        else:
            covariance = linalg.inv(columns.T @ columns + np.eye(len(self._values)))
            found = covariance @ (goal @ columns)
            variances = covariance.diagonal()[len(self._moves_mm) :].reshape(len(self._changes), -1)
            self.conductivity_errors = _CONDUCTIVITY * np.sqrt(variances[1, :-1].clip(0))
        values, cells = np.split(found.clip(-5, 5), [len(self._values)])
        return values, cells.reshape(self._cells.shape) if each_cell else self._cells

    def _model(self, values: np.ndarray, cells: np.ndarray) -> Model:
        moves, amounts = np.split(values, [len(self._moves_mm)])
        materials = self._materials + (self._changes * amounts.reshape(len(self._changes), 1, -1)).sum(axis=0)
        materials = materials.real.clip(1) + 1j * materials.imag.clip(max=0)
        return replace(
            self._planned,
            solver=self._planned.solver.with_medium(materials[:, -1]),
            permittivity=materials[:, :-1],
            antennas_mm=self._planned.antennas_mm + (moves @ self._moves_mm).reshape(-1, 2),
            extra=(self._cell_changes * cells[:, None]).sum(axis=0),
        )


def _cell_changes(model: Model) -> np.ndarray:
    """(kind, frequency, cell): a boundary that lies a little off, and a tissue that is not uniform."""
    solver = model.solver
    image = np.zeros((len(solver.medium), *solver.body.shape), complex)
    image[:, solver.body] = model.contrast * solver.medium[:, None]
    slopes = np.array(np.gradient(np.pad(image, ((0, 0), (1, 1), (1, 1))), solver.cell_mm, axis=(1, 2)))
    slopes = slopes[..., 1:-1, 1:-1][..., solver.body]
    normal = np.exp(1j * np.arctan2(*slopes.real.mean(axis=1)))
    own = (model.permittivity - 1) @ model.shares
    return np.array([_OUTLINE_MM * (slopes[0] * normal.imag + slopes[1] * normal.real), _TEXTURE * own])


def _first_gains(baseline: np.ndarray, response: np.ndarray) -> np.ndarray:
    """With a right model, baseline / response is gains × gains, whose leading singular vector has their phases."""
    between = 1 - np.eye(baseline.shape[-1])
    products = (baseline + baseline.mT) / 2 * np.exp(-1j * np.angle(response)) * between
    phases = np.exp(1j * np.angle(np.linalg.svd(products / np.sqrt(np.abs(response)))[0][..., 0]))
    common = np.einsum("fa,fab,fb->f", phases.conj(), products, phases.conj()) / (np.abs(response) * between).sum(
        (1, 2)
    )
    return np.asarray(phases * np.sqrt(common)[:, None])


def _refine_gains(
    gains: np.ndarray, response: np.ndarray, measured: np.ndarray, kept: np.ndarray, noise: float
) -> tuple[np.ndarray, float, np.ndarray]:
    """Better gains, the misfit that they leave, and each channel's weight in the fit."""
    first, second = np.triu_indices(gains.shape[1])
    touches = np.eye(gains.shape[1])[first] + np.eye(gains.shape[1])[second]
    ideal = channels(response)
    for _ in range(8):
        predicted = pairs_of(gains) * ideal
        # A channel near a null is wrong by as much as its stronger neighbours are.
        size = np.hypot(np.abs(measured), 0.5 * np.median(np.abs(measured[:, kept]), axis=1, keepdims=True)) + noise
        excess = (np.abs(measured - predicted) ** 2 - noise**2) / size**2
        trust = kept / (1 + (noise / size / 0.01) ** 2)
        misfit = np.sqrt(max(np.average(excess, weights=trust), _LEAST_MISFIT**2))
        weights = kept / np.hypot(noise, misfit * size)
        columns = (predicted * weights)[..., None] * touches
        change = np.linalg.pinv(columns, 1e-6) @ ((measured - predicted) * weights)[..., None]
        gains = gains * np.exp(change[..., 0] / np.maximum(1, 2 * np.abs(change[..., 0])))
    return gains, float(misfit), weights
