"""Running one network over a whole case."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from thermal_ablation.npv.device import mixed_precision
from thermal_ablation.npv.networks import build_network, load_weights
from thermal_ablation.npv.networks.unet import fold_batch_norm
from thermal_ablation.npv.scaling import missing_value
from thermal_ablation.npv.settings import TrainingSettings

_LARGEST_WINDOW_VOXELS = 160


def frozen_network(weights: Mapping[str, np.ndarray], settings: TrainingSettings, device: torch.device) -> nn.Module:
    network = build_network(settings)
    load_weights(network, weights)
    fold_batch_norm(network.eval())
    return network.to(device)


def as_batch(channels: np.ndarray, device: torch.device) -> torch.Tensor:
    return torch.tensor(channels[None], device=device).contiguous(memory_format=torch.channels_last_3d)


@torch.no_grad()
def predict_logits(network: nn.Module, batch: torch.Tensor, settings: TrainingSettings) -> torch.Tensor:
    """Logits of one case (see `as_batch`), in one pass where that fits and in overlapping windows otherwise."""
    shape = batch.shape[2:]
    fill = missing_value(settings)
    if settings.is_convolutional:
        padding = [side for size in reversed(shape) for side in (0, -size % 2**settings.poolings)]
        batch = functional.pad(batch, padding, value=fill) if any(padding) else batch
        window = tuple(min(size, _LARGEST_WINDOW_VOXELS) for size in batch.shape[2:])
    else:
        window = (settings.window_voxels,) * 3

    def forward(part: torch.Tensor) -> torch.Tensor:
        with mixed_precision(batch.device):
            return network(part.contiguous(memory_format=torch.channels_last_3d)).float()

    if window == tuple(batch.shape[2:]):
        logits = forward(batch)
    else:
        from monai.inferers import sliding_window_inference

        logits = sliding_window_inference(batch, window, 1, forward, overlap=0.25, mode="gaussian", cval=fill)
    return logits[0, 0, : shape[0], : shape[1], : shape[2]]
