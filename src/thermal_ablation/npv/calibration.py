"""Turning a trained network's logits into probabilities. Weight decay and strong augmentation leave them timid."""

from collections.abc import Sequence

import torch
from scipy.special import logit
from torch.nn import functional

_THRESHOLDS = [step / 20 for step in range(2, 19)]
_SHARPNESSES = (1.0, 1.5, 2.0, 3.0, 4.0, 6.0)


def calibrate(subjects: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> tuple[float, float]:
    """From each subject's logits and labels: the threshold with the best mean Dice, and the likeliest slope there."""

    def dice(threshold: float) -> float:
        masks = ((logits >= float(logit(threshold)), labels) for logits, labels in subjects)
        return sum(float((2 * (mask * labels).sum() + 1) / (mask.sum() + labels.sum() + 1)) for mask, labels in masks)

    threshold = max(_THRESHOLDS, key=dice)

    def cross_entropy(sharpness: float) -> float:
        shifted = ((sharpness * (logits - float(logit(threshold))), labels) for logits, labels in subjects)
        return sum(float(functional.binary_cross_entropy_with_logits(*pair)) for pair in shifted)

    return threshold, min(_SHARPNESSES, key=cross_entropy)
