"""How the measurement changes with everything but the tissues. Each result is (parameter, frequency, channel)."""

import itertools

import numpy as np

from thermal_ablation.microwave.model import Fields, channels

_STEP_MM = 0.02


def each_antenna(rows: np.ndarray) -> np.ndarray:
    """For each antenna, the change if its row of `rows` is added to what it receives, and to what it sends."""
    one_row = np.eye(rows.shape[-1])[:, None, :, None] * rows
    return 2 * channels(one_row)


def antenna_moves(fields: Fields) -> np.ndarray:
    """Per mm of each antenna's two coordinates, in the order of `antennas_mm.ravel()`."""
    solver, antennas = fields.model.solver, fields.model.antennas_mm

    def received(points_mm: np.ndarray) -> np.ndarray:
        return solver.direct(points_mm, antennas) + fields.overlap(solver.incident(points_mm), fields.currents)

    slopes = [(received(antennas + step) - received(antennas - step)) / (2 * _STEP_MM) for step in _STEP_MM * np.eye(2)]
    moves = np.stack([each_antenna(slope) for slope in slopes], axis=1)
    return moves.reshape(-1, *moves.shape[2:])


def rigid_motions(antennas_mm: np.ndarray) -> np.ndarray:
    """(3, coordinate): 1 mm along each axis, and a turn that moves the antennas by 1 mm."""
    spokes = antennas_mm - antennas_mm.mean(axis=0)
    turn = spokes[:, ::-1] * [-1, 1] / np.linalg.norm(spokes, axis=1).mean()
    return np.array([*np.tile(np.eye(2), len(spokes)), turn.ravel()])


def medium_change(fields: Fields) -> np.ndarray:
    """Per unit of the coupling medium's complex permittivity: (frequency, channel)."""
    solver, step = fields.model.solver, 1e-3
    return channels(fields.for_model(solver=solver.with_medium(solver.medium + step)).response - fields.response) / step


def curvatures(fields: Fields, moves_mm: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Second derivatives, for each pair of the given rigid antenna moves and changes of contrast."""
    model, solver = fields.model, fields.model.solver

    def incident(move: np.ndarray) -> np.ndarray:
        return solver.incident(model.antennas_mm + _STEP_MM * move.reshape(-1, 2))

    # Single precision is plenty for a correction, and halves the largest use of memory.
    slopes = [_single((incident(move) - incident(-move)) / (2 * _STEP_MM)) for move in moves_mm]
    added = [_single(contrast[:, None] * fields.total) for contrast in contrasts]
    sources = itertools.chain(slopes, map(solver.radiate, added))
    responses = [_single(solver.solve(model.contrast, source, tolerance=1e-2)[0]) for source in sources]
    found = []
    for i, j in itertools.combinations_with_replacement(range(len(responses)), 2):
        if i >= len(slopes):
            half = fields.overlap(added[i - len(slopes)], responses[j])
        else:
            own = added[j - len(slopes)] if j >= len(slopes) else 0
            half = fields.overlap(slopes[i], model.contrast[:, None] * responses[j] + own)
        if j < len(slopes):
            along, across = moves_mm[i] + moves_mm[j], moves_mm[i] - moves_mm[j]
            bend = incident(along) + incident(-along) - incident(across) - incident(-across)
            half += fields.overlap(bend / (4 * _STEP_MM**2), fields.currents)
        found.append(2 * channels(half))
    return np.array(found)


def _single(values: np.ndarray) -> np.ndarray:
    return values.astype(np.complex64)


def signal_growth(fields: Fields, contrast: np.ndarray) -> np.ndarray:
    """(frequency, cell): the share by which the signal of `contrast` grows, per unit of contrast added elsewhere."""
    solver, added = fields.model.solver, contrast[:, None] * fields.total
    signal = fields.overlap(added, fields.total)
    response = solver.solve(fields.model.contrast, solver.radiate(added), tolerance=3e-2)[0] if signal.any() else added
    growth = 2 * solver.cell_weight[:, None] * (fields.total * (signal.conj() @ response)).sum(axis=1)
    return np.asarray(growth / (np.linalg.norm(signal) ** 2 or 1))
