"""The paper's U-Net and attention U-Net. MONAI's differ in their blocks, and so in their parameter counts."""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

_FIRST_WIDTH = 8


class _Convolution(nn.Conv3d):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        # On a CPU, oneDNN's bf16 weight gradient is garbage for maps two voxels wide: the paper's bottleneck at 80³.
        if self.training and min(features.shape[2:]) <= 2:
            with torch.autocast(features.device.type, enabled=False):
                return super().forward(features.float()).to(features.dtype)
        return super().forward(features)


def _normalised(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    return [_Convolution(inputs, outputs, kernel, padding=kernel // 2), nn.BatchNorm3d(outputs)]


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        *_normalised(inputs, outputs, 3),
        nn.ReLU(inplace=True),
        *_normalised(outputs, outputs, 3),
        nn.ReLU(inplace=True),
    )


class _AttentionGate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_below = nn.Sequential(*_normalised(width, width // 2, 1))
        self.from_skip = nn.Sequential(*_normalised(width, width // 2, 1))
        self.weigh = nn.Sequential(nn.ReLU(), *_normalised(width // 2, 1, 1), nn.Sigmoid())

    def forward(self, below: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        return skip * self.weigh(self.from_below(below) + self.from_skip(skip))


class UNet(nn.Module):
    def __init__(self, channels: int, poolings: int, attention: bool) -> None:
        super().__init__()
        widths = [_FIRST_WIDTH << level for level in range(poolings)]
        self.encoder = nn.ModuleList(map(_block, [channels, *widths], widths))
        self.bottleneck = _block(widths[-1], widths[-1])
        self.gates = nn.ModuleDict(
            {str(level): _AttentionGate(width) for level, width in enumerate(widths) if attention and level}
        )
        self.decoder = nn.ModuleList(_block(2 * width, max(width // 2, _FIRST_WIDTH)) for width in widths)
        self.head = nn.Conv3d(_FIRST_WIDTH, 1, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        skips = []
        for block in self.encoder:
            skips.append(block(features))
            features = functional.max_pool3d(skips[-1], 2)
        features = self.bottleneck(features)
        for level in reversed(range(len(skips))):
            skip = skips.pop()
            # To the skip's size, since doubling fails on odd ones. Autocast would do this in float32.
            with torch.autocast(skip.device.type, enabled=False):
                features = functional.interpolate(features, skip.shape[2:], mode="trilinear")
            if str(level) in self.gates:
                skip = self.gates[str(level)](features, skip)
            features = self.decoder[level](torch.cat([features, skip], dim=1))
        return self.head(features)


def fold_batch_norm(network: nn.Module) -> None:
    """Merge each batch normalisation into the convolution before it. For inference only."""
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index in range(1, len(layers)):
            convolution, norm = layers[index - 1], layers[index]
            if isinstance(convolution, nn.Conv3d) and isinstance(norm, nn.BatchNorm3d):
                layers[index - 1], layers[index] = fuse_conv_bn_eval(convolution, norm), nn.Identity()
