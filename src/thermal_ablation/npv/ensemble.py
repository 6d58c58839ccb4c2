"""The probability of non-perfusion, from one or several trained networks."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from scipy.special import logit

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.npv.device import best_device, is_out_of_gpu_memory
from thermal_ablation.npv.inference import as_batch, frozen_network, predict_logits
from thermal_ablation.npv.model import Member
from thermal_ablation.npv.preparation import Features, Subject
from thermal_ablation.npv.scores import Score, overstated_margin_mm, score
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


def score_member(
    member: Member, subjects: Sequence[Subject], held_out: Collection[str], settings: TrainingSettings
) -> tuple[dict[str, Score], dict[str, float | None]]:
    """Every subject's score, and by how much the margins of those held out are overstated."""
    device = best_device()
    network, scores, overstated_mm = frozen_network(member.weights, settings, device), {}, {}
    for subject in subjects:
        features, reference = subject.features, subject.reference
        logits = predict_logits(network, as_batch(features.channels, device), settings)
        predicted = on_grid(_probability(logits, member, features), features, reference.npv.grid).array >= 0.5
        scores[subject.name] = score(predicted, reference)
        if subject.name in held_out:
            overstated_mm[subject.name] = overstated_margin_mm(predicted, reference)
    return scores, overstated_mm


def _probability(logits: torch.Tensor, member: Member, features: Features) -> np.ndarray:
    return (member.sharpness * (logits - float(logit(member.threshold)))).sigmoid().numpy(force=True) * features.seen
