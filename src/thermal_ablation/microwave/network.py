"""The paper's classifier: a small CNN on a region's image, with ten-fold cross-validation."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from thermal_ablation.progress import Progress, no_progress

FOLDS, _BATCH, _LEARNING_RATE, _PATIENCE = 10, 16, 1e-4, 10
_FILTERS, _HIDDEN = 8, 16


@dataclass(frozen=True, eq=False)
class Networks:
    """One network for each fold: a 3 × 3 convolution, a dense layer and the classes' scores, with ReLU between."""

    weights: list[torch.Tensor]
    scale: float

    def scores(self, patches: torch.Tensor) -> torch.Tensor:
        """(fold, sample, class) from (fold, sample, place, 18). As matrix products, the folds run in one pass."""
        values, rows = patches.flatten(1, 2), patches.shape[:2]
        for layer, (weight, bias) in enumerate(zip(self.weights[::2], self.weights[1::2], strict=True)):
            values = torch.baddbmm(bias, values.relu().view(*rows, -1) if layer else values, weight)
        return values

    def patches(self, images: np.ndarray) -> torch.Tensor:
        parts = torch.from_numpy(np.stack([images.real, images.imag], axis=1) / self.scale).float()
        return functional.unfold(parts, 3).mT.contiguous()

    def classify(self, images: np.ndarray) -> np.ndarray:
        """By the mean probability over the folds."""
        with torch.no_grad():
            return self.scores(self.patches(images).expand(FOLDS, -1, -1, -1)).softmax(-1).mean(0).argmax(-1).numpy()


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """`held_out` and `predicted` are (fold, sample). Losses are (epoch, fold), and NaN once a fold has stopped."""

    networks: Networks
    held_out: np.ndarray
    predicted: np.ndarray
    training_loss: np.ndarray
    validation_loss: np.ndarray


def cross_validate(
    images: np.ndarray, classes: np.ndarray, class_count: int, epochs: int, seed: int, progress: Progress = no_progress
) -> CrossValidation:
    """Adam on the cross-entropy. Each fold keeps its best epoch, and stops after ten without a better one."""
    random = np.random.default_rng(seed)
    held_out = random.permutation(len(images))[: len(images) // FOLDS * FOLDS].reshape(FOLDS, -1)
    training = np.array([np.delete(held_out, fold, axis=0).ravel() for fold in range(FOLDS)])
    places = (images.shape[1] - 2) * (images.shape[2] - 2)
    weights = []
    for inputs, outputs in (18, _FILTERS), (places * _FILTERS, _HIDDEN), (_HIDDEN, class_count):
        for values in random.normal(0, np.sqrt(2 / inputs), (FOLDS, inputs, outputs)), np.zeros((FOLDS, 1, outputs)):
            weights.append(torch.tensor(values, dtype=torch.float32, requires_grad=True))
    latest = Networks(weights, float(np.abs(images).std()))
    best = Networks([weight.detach().clone() for weight in weights], latest.scale)
    patches, labels = latest.patches(images), torch.from_numpy(classes).long()

    def losses(samples: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(latest.scores(patches[samples]).mT, labels[samples], reduction="none").mean(1)

    optimizer = torch.optim.Adam(weights, _LEARNING_RATE, fused=True)
    curves, lowest, waited = [], np.full(FOLDS, np.inf), np.zeros(FOLDS)
    for epoch in range(epochs):
        progress(epoch / epochs, "Training the paper's networks")
        for batch in torch.from_numpy(random.permuted(training, axis=1)).split(_BATCH, dim=1):
            for weight, gradient in zip(weights, torch.autograd.grad(losses(batch).sum(), weights), strict=True):
                weight.grad = gradient
            optimizer.step()
        with torch.no_grad():
            now = np.array([losses(torch.from_numpy(samples)).numpy() for samples in (training, held_out)])
            curves.append(np.where(waited < _PATIENCE, now, np.nan))
            improved = curves[-1][1] < lowest
            for kept, weight in zip(best.weights, weights, strict=True):
                kept[improved] = weight[improved]
        lowest, waited = np.fmin(lowest, curves[-1][1]), np.where(improved, 0, waited + 1)
        if (waited >= _PATIENCE).all():
            break
    predicted = best.scores(patches[torch.from_numpy(held_out)]).argmax(-1).numpy()
    return CrossValidation(best, held_out, predicted, *np.swapaxes(curves, 0, 1))
