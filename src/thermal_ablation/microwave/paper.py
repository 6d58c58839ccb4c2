"""The paper's method, whole: an image of each region, and a network that classes it."""

from typing import TYPE_CHECKING

import numpy as np

from thermal_ablation.microwave.datasets import PlannedSampler
from thermal_ablation.microwave.model import Fields, channels
from thermal_ablation.microwave.patient import Conditions
from thermal_ablation.microwave.scores import Scores
from thermal_ablation.microwave.setup import Setup
from thermal_ablation.microwave.tsvd import TruncatedSvd
from thermal_ablation.progress import Progress, no_progress, part_of

if TYPE_CHECKING:
    from thermal_ablation.microwave.network import CrossValidation

_SAMPLES_PER_CLASS = 1000


class PaperMethod:
    """Trained on the planned anatomy, with the disturbances of `conditions` or else one of the paper's readings."""

    def __init__(
        self,
        setup: Setup,
        planned: Fields,
        sampler: PlannedSampler,
        *,
        literal: bool = False,
        conditions: Conditions | None = None,
        epochs: int = 300,
        seed: int = 0,
        progress: Progress = no_progress,
    ) -> None:
        from thermal_ablation.microwave.network import cross_validate

        self._images = TruncatedSvd(setup, planned)
        self.folds: list[CrossValidation] = []
        self.validation_scores: list[Scores] = []
        for index, region in enumerate(setup.regions):
            step = part_of(progress, index / len(setup.regions), (index + 1) / len(setup.regions))
            step(0, "Simulating training samples")
            count = _SAMPLES_PER_CLASS * len(region.classes)
            if conditions:
                rises_c, changes = sampler.disturbed(count, conditions)
            else:
                samples = (sampler.literal if literal else sampler.paper_like)(count, [index])
                rises_c, changes = samples.rises_c, channels(samples.changes)
            images, classes = self._images.images(changes)[index], region.class_numbers(rises_c[:, index])
            folds = cross_validate(images, classes, len(region.classes), epochs, seed, step)
            self.folds.append(folds)
            self.validation_scores.append(
                Scores(region, rises_c[folds.held_out.ravel(), index], folds.predicted.ravel())
            )

    def classify(self, changes: np.ndarray) -> np.ndarray:
        """(sample, region) class numbers, from (sample, frequency, channel) changes at ideal antennas."""
        pairs = zip(self.folds, self._images.images(changes), strict=True)
        return np.column_stack([folds.networks.classify(images) for folds, images in pairs])
