import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from iceball.phantoms import GRID, PROBE, ball, dice, ice, monitor, scan

from thermal_ablation.iceball.graph_cut import FACE_STEPS, minimum_cut
from thermal_ablation.iceball.paper.fuzzy import fuzzy_centroids, histogram_centroids, ice_membership, normalize_slices
from thermal_ablation.iceball.paper.segment import cut_with_prior, segment_as_paper, susan
from thermal_ablation.iceball.paper.shape_prior import adapt_shape, shape_prior
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.probe_type import IceSize
from thermal_ablation.report import Status


@given(st.integers(0, 1000))
def test_the_cut_is_the_best_of_all_labellings(seed):
    rng = np.random.default_rng(seed)
    preference, costs = rng.normal(size=(2, 2, 3)), list(rng.uniform(0, 0.6, (3, 2, 2, 3)))
    every = np.array(list(itertools.product((False, True), repeat=12))).reshape(-1, 2, 2, 3)
    merit = (every * preference).sum(axis=(1, 2, 3))
    for axis in range(3):
        merit -= (np.diff(every, axis=axis + 1) * np.delete(costs[axis], -1, axis)).sum(axis=(1, 2, 3))
    assert (minimum_cut(preference, dict(zip(FACE_STEPS, costs, strict=True))) == every[merit.argmax()]).all()


def test_slices_are_stretched_one_by_one_and_a_flat_one_is_zero():
    assert normalize_slices(np.array([[[2, 4, 6]], [[5, 5, 5]]])).tolist() == [[[0, 0.5, 1]], [[0, 0, 0]]]


def test_membership_is_equation_2_and_is_defined_on_a_centroid():
    centroids = np.array([0.2, 0.7])
    assert ice_membership(np.array([0.2, 0.3, 0.7]), centroids) == pytest.approx([1, 0.1**-2 / (0.1**-2 + 0.4**-2), 0])


def test_fuzzy_c_means_finds_two_clusters_and_its_histogram_form_agrees():
    values = np.random.default_rng(0).normal(np.repeat([0.15, 0.8], [3000, 9000]), 0.02)
    assert fuzzy_centroids(values) == pytest.approx([0.15, 0.8], abs=0.003)
    assert histogram_centroids(values) == pytest.approx(fuzzy_centroids(values), abs=1e-4)


def test_adaptation_keeps_the_volume_and_moves_30_percent_of_it_onto_the_ice():
    model, true_ice = ball(14, (12, 0, 0)).array, ball(14).array
    adapted = adapt_shape(model, true_ice.astype(float), GRID.spacing_mm)
    assert adapted.sum() == model.sum()
    assert (adapted & true_ice).sum() - (model & true_ice).sum() == int(0.3 * model.sum())


def test_the_prior_is_equation_5():
    shape = np.zeros((1, 1, 60), bool)
    shape[..., 1:20] = True
    prior = shape_prior(shape, np.ones(3))[0, 0]
    assert prior[[10, 15, 29, 45]] == pytest.approx([0.999, 0.5 + 0.5 * 0.25, 0.5 - 0.5 * 0.25, 0.001])


def test_susan_fills_holes_and_drops_specks_but_keeps_a_flat_edge():
    clean = np.zeros((5, 20, 20), bool)
    clean[:, :10] = True
    noisy = clean.copy()
    noisy[2, 4, 4], noisy[2, 15, 15] = False, True
    assert (susan(noisy, GRID.spacing_mm) == clean).all()


def test_cropping_gives_the_whole_image_cut():
    image, size = scan(ice(13)), IceSize(26, 24, 5)
    normalized = image.with_array(normalize_slices(image.array))
    whole = image.with_array(cut_with_prior(normalized, fuzzy_centroids(normalized.array), [PROBE], size))
    assert dice(segment_as_paper(image, [PROBE], size), whole) > 0.998


def test_adaptation_helps_with_a_misplaced_probe():
    image, probes = scan(ice(15)), [Probe((-8, 19, 0), (50, 19, 0))]
    image = image.with_array(np.where(image.array > 30, 100, image.array))
    image.array[:, 0, :2] = 0, 160
    adapted, plain = (segment_as_paper(image, probes, IceSize(28, 28, 6), adapt=adapt) for adapt in (True, False))
    assert dice(adapted, ball(15)) > max(dice(plain, ball(15)), 0.9)


def test_the_published_method_never_says_yes():
    result = monitor(settings={"method": "paper"}, tumors=[ball(4)]).add_scan(scan(ice(15)), 15)
    assert result.coverages[0].margin.minimal_margin_mm > 8
    assert result.answer.status == Status.UNCERTAIN
