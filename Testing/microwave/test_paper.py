import numpy as np
import pytest

from thermal_ablation.microwave.datasets import PlannedSampler, whole_degree_rises
from thermal_ablation.microwave.model import channels, rms
from thermal_ablation.microwave.scores import Scores
from thermal_ablation.microwave.setup import Region
from thermal_ablation.microwave.tsvd import TruncatedSvd


def test_the_phantom_has_the_papers_squares_and_temperatures(neck, thermometer):
    images = TruncatedSvd(neck, thermometer.calibration.fields).images(np.zeros((10, 78)))
    assert [image.shape for image in images] == [(5, 5), (6, 6)]
    rises_c = whole_degree_rises(neck.regions, 20, np.random.default_rng(0))
    assert [np.bincount(column.astype(int)).tolist() for column in rises_c.T] == [[2] * 10, [5] * 4]


def test_without_truncation_the_image_is_the_contrast(coarse_neck, coarse_fields):
    contrast = (0.01 - 0.02j) * (coarse_fields.model.shares[12] >= 0.5)
    inverse = TruncatedSvd(coarse_neck, coarse_fields, rank=9)
    image = inverse.volume(inverse.images(coarse_fields.sensitivity() @ contrast)[:1])
    np.testing.assert_allclose(image.array[0][coarse_neck.body], np.abs(contrast), atol=1e-6)


def test_the_two_readings_have_the_noise_that_they_state(coarse_neck, coarse_fields):
    sampler = PlannedSampler(coarse_neck, coarse_fields, np.random.default_rng(0))
    kind, literal = sampler.paper_like(50, [0]), sampler.literal(50, [0])
    assert not kind.rises_c[:, 1].any()
    assert rms(kind.changes - kind.changes.mT) / rms(kind.changes) == pytest.approx(
        np.sqrt(11 / 6) * 10**-1.5, rel=0.05
    )
    assert rms(channels(literal.changes)) / rms(coarse_fields.scattered) == pytest.approx(2**0.5 * 10**-1.5, rel=0.05)


def test_scores_of_a_known_confusion():
    rises_c, predicted = np.repeat([0, 1, 2, 3, 3], [40, 10, 5, 40, 5]), np.repeat([0, 1, 0, 1, 2], [40, 10, 5, 40, 5])
    scores = Scores(Region.protected("Cord"), rises_c, predicted)
    assert scores.confusion.tolist() == [[40, 10, 0], [5, 40, 5]]
    assert (scores.accuracy, scores.unreliable) == (0.8, 0.05)
    assert scores.dice == pytest.approx([80 / 95, 80 / 100])
    assert scores.matthews[0] == pytest.approx(np.corrcoef(rises_c < 2, predicted == 0)[0, 1])
    assert scores.errors_by_rise == pytest.approx({0: 0, 1: 1, 2: 1, 3: 1 / 9})


def test_each_fold_learns_without_its_own_samples():
    from thermal_ablation.microwave.network import cross_validate

    random = np.random.default_rng(0)
    classes = random.integers(0, 2, 400)
    images = 1j * classes[:, None, None] + 0.1 * random.standard_normal((400, 5, 5))
    learned = cross_validate(images, classes, 2, epochs=25, seed=0)
    assert sorted(learned.held_out.ravel()) == list(range(400))
    assert (learned.predicted == classes[learned.held_out]).mean() > 0.95
    assert (learned.networks.classify(images) == classes).all()
    guessed = cross_validate(random.standard_normal(images.shape) + 0j, classes, 2, epochs=25, seed=0)
    assert (guessed.predicted == classes[guessed.held_out]).mean() < 0.6
