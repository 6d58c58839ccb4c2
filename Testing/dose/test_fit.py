from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import optimize, special, stats
from shapes import ball, centered_grid

from thermal_ablation.dose.fit import contrast
from thermal_ablation.dose.fit.analysis import Identifiability
from thermal_ablation.dose.fit.cases import label_case
from thermal_ablation.dose.fit.histories import Histories
from thermal_ablation.dose.fit.likelihood import Ellipse, Likelihood
from thermal_ablation.dose.fit.profile import BoundaryProfile
from thermal_ablation.dose.fit.simulate import SIMILAR_BURNS_S, simulate_cohort
from thermal_ablation.dose.fit.thresholds import separate
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.dose_model import find_model
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.json_file import plain
from thermal_ablation.io.series import write_series
from thermal_ablation.measure.agreement import compare
from thermal_ablation.workflows.dose_fit import FitSettings, fit_dose_models

QUICK = FitSettings(resamples=0)
TRUE_KJ_MOL = {"inner": 162, "outer": 445}


@pytest.fixture(scope="module")
def case():
    return next(simulate_cohort(3))


@pytest.mark.parametrize("energy_kj_mol", [30, 162, 445, 1200])
def test_reduced_histories_give_the_true_dose(energy_kj_mol, case):
    temperatures_c = case.planes[0].frames.reshape(len(case.planes[0]), -1).astype(float)
    exact = special.logsumexp(1000 * energy_kj_mol / 8.314 * (1 / 316.5 - 1 / (temperatures_c + 273.15)), axis=0, b=6)
    assert Histories.of(temperatures_c, case.planes[0].times_s).log_dose(energy_kj_mol) == pytest.approx(
        exact, abs=1e-3
    )


def test_analytic_gradient(case):
    patch = label_case(case)[0]
    likelihood, search = Likelihood(patch.histories, patch.labels["outer"].inside), np.array([0.2, 5.5, 2, 0.4])
    numeric = optimize.approx_fprime(search, lambda point: likelihood.cost(point)[0])
    assert likelihood.cost(search)[1] == pytest.approx(numeric, rel=1e-4)


def test_ellipse_of_a_known_covariance():
    along = np.array([1, 0.366]) / np.hypot(1, 0.366)
    across = along[::-1] * (-1, 1)
    ellipse = Ellipse.of(
        162, 53.04, (20.78**2 * np.outer(along, along) + 0.187**2 * np.outer(across, across)) / stats.chi2.ppf(0.95, 2)
    )
    assert list(vars(ellipse).values()) == pytest.approx([20.78, 0.187, 0.366, -6.25], abs=0.005)


def test_threshold_and_area_against_brute_force():
    rng = np.random.default_rng(0)
    inside = rng.random(300) < 0.4
    scores = (inside + rng.normal(0, 0.7, 300)).round(1)
    found = separate(scores, inside)
    assert found.accuracy == pytest.approx(max(np.mean((scores >= level) == inside) for level in scores))
    assert np.mean((scores >= found.threshold) == inside) == pytest.approx(found.accuracy)
    assert found.area_under_curve == pytest.approx(
        stats.mannwhitneyu(scores[inside], scores[~inside])[0] / inside.sum() / (~inside).sum()
    )


def test_labels_follow_the_paper(case):
    everywhere = case.core.with_array(np.ones_like(case.core.array))
    inner, outer = label_case(replace(case, tumor=everywhere))[0].labels.values()
    lesion, shape = outer.inside, label_case(case)[0].grid.shape
    assert not (outer.fitted & lesion & ~inner.inside).any()
    assert inner.fitted[lesion].all()
    rows = np.flatnonzero(lesion.reshape(shape).any(axis=(1, 2)))
    assert np.flatnonzero(inner.fitted.reshape(shape).any(axis=(1, 2))).tolist() == list(
        range(rows[0] - 2, rows[-1] + 3)
    )


def test_a_transform_brings_the_segments_back(case):
    shift = np.eye(4)
    shift[:3, 3] = 30, 0, 8
    moved = {
        name: Volume(mask.array, mask.grid.moved(shift)) for name, mask in (("core", case.core), ("ring", case.ring))
    }
    back = replace(case, **moved, transform=sitk.TranslationTransform(3, (-30, 0, 8)))
    assert np.array_equal(label_case(back)[1].labels["inner"].inside, label_case(case)[1].labels["inner"].inside)


def test_drawn_labels_give_back_their_model():
    values = fit_dose_models(simulate_cohort(4, labels="drawn"), QUICK).values
    for boundary, energy_kj_mol in TRUE_KJ_MOL.items():
        assert values[boundary]["activation_energy_kj_mol"] == pytest.approx(energy_kj_mol, rel=0.15)


def test_intervals_hold_the_truth_in_spite_of_boundary_error():
    cohorts = [list(map(label_case, simulate_cohort(seed))) for seed in range(100, 108)]
    intervals = [
        (BoundaryProfile(each, name).interval_kj_mol(), truth)
        for each in cohorts
        for name, truth in TRUE_KJ_MOL.items()
    ]
    assert np.mean([low <= truth <= high for (low, high), truth in intervals]) >= 0.85


def test_similar_burns_and_single_subjects_are_not_identifiable(case):
    cohort = list(map(label_case, simulate_cohort(0, burns_s=SIMILAR_BURNS_S)))
    assert all(Identifiability.of(BoundaryProfile(cohort, name)).doubt for name in TRUE_KJ_MOL)
    assert "not identifiable" in fit_dose_models([case], QUICK).answer.headline


def test_separable_labels_give_a_finite_result_that_says_so():
    result = fit_dose_models(simulate_cohort(0, 3, boundary_error_mm=0, noise_c=0), QUICK)
    assert plain(result.values)["inner"]["activation_energy_kj_mol"] == pytest.approx(162, rel=0.1)
    assert any("separable" in warning for warning in result.answer.warnings)


def test_bad_cases_are_named(case):
    nothing, cold = (
        case.core.with_array(np.zeros_like(case.core.array)),
        replace(case.planes[0], frames=0 * case.planes[0].frames + 37),
    )
    for cause, changes in {
        "one class": {"core": nothing},
        "no heating": {"planes": [cold]},
        "miss": {"core": nothing, "ring": nothing},
    }.items():
        with pytest.raises(InputError, match=f"Case Simulated 1.*{cause}"):
            fit_dose_models([replace(case, **changes)], QUICK)


def test_the_command_gives_models_that_dose_can_use(tmp_path, command):
    lines = ["subject,temperature,core,ring"]
    for index, each in enumerate(simulate_cohort(1, 3)):
        write_volume(tmp_path / f"core{index}.nrrd", each.core)
        write_volume(tmp_path / f"ring{index}.nrrd", each.ring)
        for number, plane in enumerate(each.planes):
            write_series(tmp_path / f"t{index}{number}.nii", plane)
            lines.append(f"<b>{index},t{index}{number}.nii,core{index}.nrrd,ring{index}.nrrd")
    (tmp_path / "cohort.csv").write_text("\n".join(lines))
    result = command("dose-fit", tmp_path / "cohort.csv", "--resamples", 10)
    assert "<b>0" not in (tmp_path / "out/report.html").read_text("utf-8")
    assert result["subjects"] == 3
    model = find_model(str(tmp_path / "out/outer_paper_model.json"))
    assert model.activation_energy_kj_mol == result["outer"]["activation_energy_kj_mol"]
    assert (
        command("dose", tmp_path / "t00.nii", "--model", tmp_path / "out/outer_model.json", out="dose")["zone_ml"] > 0.1
    )


def test_core_and_ring_from_a_subtraction():
    grid = centered_grid(width_mm=61)
    core, lesion = ball(grid, 7), ball(grid, 10)
    plain_scan = Volume(np.random.default_rng(0).normal(100, 3, grid.shape), grid)
    enhanced = plain_scan.with_array(
        np.random.default_rng(1).normal(100, 3, grid.shape) + 60 * (lesion.array & ~core.array)
    )
    found = contrast.core_and_ring(contrast.subtraction(enhanced, plain_scan), np.array([1.0, 2, 0]))
    assert compare(found[0], core).dice > 0.95
    assert compare(found[1], lesion.with_array(lesion.array & ~core.array)).dice > 0.95
