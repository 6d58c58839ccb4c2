"""Running one network over a whole case."""

import math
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
        shared = _LARGEST_WINDOW_VOXELS // 5
        window = tuple(_even_window(size, shared, 2**settings.poolings) for size in batch.shape[2:])
    else:
        window, shared = (settings.window_voxels,) * 3, settings.window_voxels // 4

    def forward(part: torch.Tensor) -> torch.Tensor:
        with mixed_precision(batch.device):
            return network(part.contiguous(memory_format=torch.channels_last_3d)).float()

    if window == tuple(batch.shape[2:]):
        logits = forward(batch)
    else:
        from monai.inferers import sliding_window_inference

        # MONAI rounds its stride down, so half a voxel less keeps it whole.
        overlap = [(shared - 0.5) / max(size, shared) for size in window]
        logits = sliding_window_inference(batch, window, 1, forward, overlap, mode="gaussian", cval=fill)
    return logits[0, 0, : shape[0], : shape[1], : shape[2]]


def _even_window(size: int, shared: int, multiple: int) -> int:
    """The width of the fewest windows that cover `size`, with `shared` voxels in common and few to spare."""
    count = max(math.ceil((size - shared) / (_LARGEST_WINDOW_VOXELS - shared)), 1)
    return math.ceil((shared + (size - shared) / count) / multiple) * multiple
