"""The paper's vision transformer. MONAI's has no decoder, and no class token unless it classifies."""

import math

import torch
from torch import nn
from torch.nn import functional

_TOKEN_VOXELS = 3
_WIDTH = 128
_DROPOUT = 0.1


def _layer() -> nn.Module:
    layer = nn.TransformerEncoderLayer(_WIDTH, 2, 1024, _DROPOUT, batch_first=True, norm_first=True)
    layer.self_attn.dropout = 0.0  # Dropping attention weights needs the whole matrix: 5 GB a layer at 80³.
    return layer


class VisionTransformer(nn.Module):
    def __init__(self, channels: int, window_voxels: int) -> None:
        super().__init__()
        tokens = math.ceil(window_voxels / _TOKEN_VOXELS) ** 3
        self.embed = nn.Conv3d(channels, _WIDTH, _TOKEN_VOXELS, stride=_TOKEN_VOXELS)
        self.class_token = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(1, tokens + 1, _WIDTH))
        self.encoder = nn.Sequential(nn.Dropout(_DROPOUT), *(_layer() for _ in range(12)))
        self.head = nn.ConvTranspose3d(_WIDTH, 1, _TOKEN_VOXELS, stride=_TOKEN_VOXELS)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        size = features.shape[-1]
        embedded = self.embed(functional.pad(features, (0, -size % _TOKEN_VOXELS) * 3))
        tokens = torch.cat([self.class_token.expand(len(features), 1, -1), embedded.flatten(2).mT], dim=1)
        encoded = self.encoder(tokens + self.positions)[:, 1:]
        return self.head(encoded.mT.reshape(embedded.shape))[..., :size, :size, :size]
