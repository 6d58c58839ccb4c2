"""The paper's four networks. Each maps (batch, channel, slice, row, column) to one channel of logits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from thermal_ablation.errors import InputError
from thermal_ablation.npv.networks.unet import UNet
from thermal_ablation.npv.networks.vit import VisionTransformer
from thermal_ablation.npv.scaling import channel_acquisitions
from thermal_ablation.npv.settings import UNETR_HEADS, TrainingSettings


def build_network(settings: TrainingSettings) -> nn.Module:
    channels = len(channel_acquisitions(settings))
    network: Any
    if settings.is_convolutional:
        network = UNet(channels, settings.poolings, attention=settings.network == "attention_unet")
    elif settings.network == "vit":
        network = VisionTransformer(channels, settings.window_voxels)
    else:
        from monai.networks.nets import UNETR

        width = settings.unetr_width
        network = UNETR(
            channels, 1, settings.window_voxels, hidden_size=width, mlp_dim=4 * width, num_heads=UNETR_HEADS
        )
    return network.to(memory_format=torch.channels_last_3d)


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: np.array(tensor.numpy(force=True), order="C") for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    expected = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    if expected != {name: array.shape for name, array in weights.items()}:
        raise InputError("The model's weights do not fit the network that it describes. Train it again.")
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
