from dataclasses import replace

import numpy as np
import pytest
from microwave.references import austinman_setup, cylinder_series, cylinder_solved, fresnel_errors, ring
from scipy import special
from scipy.spatial.distance import cdist

from thermal_ablation.microwave.derivatives import antenna_moves, curvatures, medium_change, rigid_motions
from thermal_ablation.microwave.model import Model, channels, rms
from thermal_ablation.microwave.patient import complex_normal
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.solver import Solver
from thermal_ablation.microwave.tissues import TISSUES, ColeCole
from thermal_ablation.microwave.updates import BornSeries, LowRankUpdate


def error(found, expected):
    return rms(found - expected) / rms(expected)


def changed(fields, **changes):
    return replace(fields.model, **changes).solve(fields, 1e-8).response - fields.response


@pytest.mark.parametrize("frequency_hz", [0.9e9, 1.8e9])
@pytest.mark.parametrize("tissue", ["muscle", "fat"])
def test_a_cylinder_scatters_as_the_exact_series_says(frequency_hz, tissue):
    antennas = ring(62, np.arange(0, 360, 30))
    materials = TISSUES[tissue].permittivity(frequency_hz), ColeCole(40, 0.5).permittivity(frequency_hz)
    case = 52, *materials, frequency_hz, antennas, antennas
    assert error(cylinder_solved(*case, cell_mm=1.8), cylinder_series(*case)) < 0.02


@pytest.mark.parametrize("gigahertz", [2, 4, 8])
def test_measured_scattering_fits_as_well_as_the_exact_series(outside_data, gigahertz):
    ours, exact = fresnel_errors(outside_data("fresnel_2d"), gigahertz)
    assert exact < 0.3
    assert ours == pytest.approx(exact, abs=0.01)


def test_the_iteration_solves_the_dense_system_on_an_odd_shape():
    random = np.random.default_rng(0)
    body = random.random((7, 13)) < 0.7
    solver = Solver(body, 2.0, np.array([1e9]), np.array([40 - 9j]))
    k, a = solver.wavenumber[0], 2.0 / np.sqrt(np.pi)
    distances = cdist(solver.points_mm, solver.points_mm) + np.eye(body.sum())
    green = -0.5j * np.pi * k * a * special.jv(1, k * a) * special.hankel2(0, k * distances)
    np.fill_diagonal(green, -0.5j * np.pi * k * a * special.hankel2(1, k * a) - 1)
    contrast, antennas = 0.5 * complex_normal(random, (1, body.sum())), np.array([[-9.0, 3.0], [150.0, 20.0]])
    incident = -0.25j * special.hankel2(0, k * cdist(antennas, solver.points_mm))
    expected = np.linalg.solve(np.eye(body.sum()) - green * contrast, incident.T).T
    assert error(solver.solve(contrast, solver.incident(antennas), tolerance=1e-11)[0][0], expected) < 1e-8


def test_the_response_is_reciprocal(coarse_fields):
    plain = coarse_fields.overlap(coarse_fields.incident, coarse_fields.currents)
    assert error(plain, plain.mT) < 1e-7


def test_a_loose_solve_gives_a_tight_response(coarse_fields):
    assert error(coarse_fields.model.solve(tolerance=1e-3).scattered, coarse_fields.scattered) < 1e-5


def test_real_anatomy_solves_and_is_reciprocal(outside_data):
    setup = austinman_setup(outside_data("neck_austinman"), SetupSettings(frequencies_ghz=(0.9, 1.8)))
    assert setup.tissues["SpinalCord"] == "nerve"
    assert setup.share_maps[setup.region_segments[1]].sum() * 1.8**2 == pytest.approx(109, rel=0.05)
    fields = Model.planned(setup).solve(tolerance=1e-6)
    plain = fields.overlap(fields.incident, fields.currents)
    assert error(plain, plain.mT) < 1e-5


@pytest.mark.parametrize(
    ("update", "segments", "tolerance"), [(LowRankUpdate, [12, 6], 1e-5), (BornSeries, [2, 5, 12], 1e-3)]
)
def test_fast_updates_equal_a_full_solve(coarse_fields, update, segments, tolerance):
    added = 0.3 * complex_normal(np.random.default_rng(0), (2, 3, len(segments)))
    permittivity = coarse_fields.model.permittivity.copy()
    permittivity[:, segments] += added[1]
    assert (
        error(update(coarse_fields, segments).changes(added)[1], changed(coarse_fields, permittivity=permittivity))
        < tolerance
    )


def test_derivatives_match_finite_differences(coarse_fields):
    model, random = coarse_fields.model, np.random.default_rng(0)
    move = 1e-3 * random.standard_normal(model.antennas_mm.shape)
    moved = channels(changed(coarse_fields, antennas_mm=model.antennas_mm + move))
    assert error(np.tensordot(move.ravel(), antenna_moves(coarse_fields), 1), moved) < 2e-3
    wetter = changed(coarse_fields, solver=model.solver.with_medium(model.solver.medium + 0.01j))
    assert error(0.01j * medium_change(coarse_fields), channels(wetter)) < 2e-3
    extra = 0.01 * complex_normal(random, model.shares.shape[1:])
    born = coarse_fields.sensitivity() @ extra / model.solver.medium[:, None]
    assert error(born, channels(changed(coarse_fields, extra=extra))) < 2e-3


def test_second_derivatives_match_finite_differences(coarse_fields):
    model = coarse_fields.model
    move, extra = 0.1 * rigid_motions(model.antennas_mm)[:1], 0.2j * model.shares[2]
    along, mixed, warming = curvatures(coarse_fields, move, (extra / model.solver.medium[:, None])[None])
    ends = [
        changed(coarse_fields, antennas_mm=model.antennas_mm + sign * move.reshape(-1, 2), extra=sign * extra)
        for sign in (1, -1)
    ]
    assert error(along + 2 * mixed + warming, channels(sum(ends))) < 0.02
