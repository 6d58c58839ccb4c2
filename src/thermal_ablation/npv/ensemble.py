"""The probability of non-perfusion, from one or several trained networks."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import logit

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.npv.device import best_device, is_out_of_gpu_memory
from thermal_ablation.npv.inference import as_batch, frozen_network, predict_logits
from thermal_ablation.npv.model import Member
from thermal_ablation.npv.preparation import Features, Subject
from thermal_ablation.npv.scores import Score, score
from thermal_ablation.npv.settings import TrainingSettings
from thermal_ablation.progress import Progress, no_progress


def member_probabilities(
    members: Sequence[Member], features: Features, settings: TrainingSettings, progress: Progress = no_progress
) -> tuple[np.ndarray, str]:
    """A map for each member, and the kind of device that made them."""

    def run_on(device: torch.device) -> tuple[np.ndarray, str]:
        batch, maps = as_batch(features.channels, device), []
        for index, member in enumerate(members):
            progress(index / len(members), "Predicting")
            network = frozen_network(member.weights, settings, device)
            maps.append(_probability(predict_logits(network, batch, settings), member, features))
        return np.stack(maps), device.type

    try:
        return run_on(best_device())
    except RuntimeError as error:
        if not is_out_of_gpu_memory(error):
            raise
    return run_on(torch.device("cpu"))


def on_grid(values: np.ndarray, features: Features, grid: Grid) -> Volume:
    """Zero beyond the features' grid."""
    array, box = np.zeros(grid.shape, values.dtype), grid.box_around(features.grid.corners_ras)
    if array[box].size:
        array[box] = resample(Volume(values, features.grid), grid.crop(box)).array
    return Volume(array, grid)


def score_member(member: Member, subjects: Sequence[Subject], settings: TrainingSettings) -> dict[str, Score]:
    device = best_device()
    network, scores = frozen_network(member.weights, settings, device), {}
    for subject in subjects:
        features, reference = subject.features, subject.reference
        probability = _probability(
            predict_logits(network, as_batch(features.channels, device), settings), member, features
        )
        scores[subject.name] = score(on_grid(probability, features, reference.npv.grid).array >= 0.5, reference)
    return scores


def _probability(logits: torch.Tensor, member: Member, features: Features) -> np.ndarray:
    return (member.sharpness * (logits - float(logit(member.threshold)))).sigmoid().numpy(force=True) * features.seen
