"""Augmented training patches.

Cropping, rotation and deformation are composed into one set of sample points, so a patch costs one interpolation of
its own voxels, on the training device. Chained transforms would interpolate the whole volume once for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from thermal_ablation.npv.deformations import DeformationModes
from thermal_ablation.npv.inference import as_batch
from thermal_ablation.npv.inputs import THERMAL
from thermal_ablation.npv.preparation import Subject
from thermal_ablation.npv.scaling import ACQUISITIONS, channel_acquisitions, missing_value
from thermal_ablation.npv.settings import TrainingSettings

# Patch centres: in the lesion, in hot tissue that survived, and anywhere.
_CENTER_SHARES = np.array([0.5, 0.2, 0.3])
_HOT_UNITS = 0.75


@dataclass(frozen=True)
class Batch:
    """`weights` is 1 in the voxels that count in the loss."""

    channels: torch.Tensor
    labels: torch.Tensor
    weights: torch.Tensor


class PatchSource:
    """One subject, kept on the device."""

    def __init__(self, subject: Subject, settings: TrainingSettings, device: torch.device) -> None:
        features = subject.features
        self.channels = as_batch(features.channels, device)
        self.targets = as_batch(np.stack([subject.label, features.seen], dtype=np.float32), device)
        self._settings, self._device = settings, device
        self._shape, self._spacing_mm = np.array(features.grid.shape), features.grid.spacing_mm
        thermal = [index for index, name in enumerate(settings.input_names) if name in THERMAL]
        lesion = subject.label >= 0.5
        hot = (features.channels[thermal] > _HOT_UNITS).any(axis=0) & features.seen & ~lesion
        self._centers = [np.flatnonzero(mask) for mask in (lesion, hot, features.seen)]

    def draw(self, random: np.random.Generator, modes: DeformationModes | None) -> tuple[torch.Tensor, torch.Tensor]:
        """A patch's channels, and its label and weight."""
        settings = self._settings
        augment = settings.augmentation != "none"
        extent_mm = self._shape * self._spacing_mm
        angles_deg = random.uniform(-1, 1, 3) * settings.rotation_deg * augment
        # Points are in grid_sample's terms: -1 to 1 across the volume, last array axis first.
        axes = Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix() * self._spacing_mm
        steps = self._tensor((2 * axes / extent_mm[:, None])[::-1].T)
        along = torch.arange(settings.window_voxels, device=self._device)[:, None] - (settings.window_voxels - 1) / 2
        center = self._tensor((2 * (self._center(random, augment) + 0.5) / self._shape - 1)[::-1])
        points = ((center + along * steps[0])[:, None, None] + (along * steps[1])[:, None] + along * steps[2])[None]
        if modes is not None:
            field = self._tensor((2 * modes.sample(random, extent_mm) / extent_mm[:, None, None, None])[None, ::-1])
            points += _smooth_field_at(field, points)
        shift = self._tensor((2 * random.uniform(-1, 1, 3) * settings.label_shift_mm * augment / extent_mm)[::-1])
        channels = _sample(self.channels, points)
        label_points = points + shift
        label = _sample(self.targets[:, :1], label_points)
        weight = functional.grid_sample(self.targets[:, 1:], points, mode="nearest", align_corners=False)
        if fill := missing_value(settings):
            inside = ((self._tensor(self._shape[::-1]) * (1 - points.abs()) + 1) / 2).clamp(0, 1).prod(dim=-1)
            channels += fill * (1 - inside)
        return channels, torch.cat([label, weight], dim=1)

    def _center(self, random: np.random.Generator, augment: bool) -> np.ndarray:
        window = self._settings.window_voxels
        if self._settings.sampling == "uniform":
            slack = self._shape - window
            start = random.integers(np.minimum(slack, 0), np.maximum(slack, 0) + 1) if augment else slack // 2
        else:
            shares = _CENTER_SHARES * [len(voxels) > 0 for voxels in self._centers]
            voxel = random.choice(self._centers[random.choice(len(shares), p=shares / shares.sum())])
            start = np.unravel_index(voxel, tuple(self._shape)) - random.integers(window // 4, window - window // 4, 3)
        return start + (window - 1) / 2

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array.astype(np.float32), device=self._device)


def _sample(volume: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    return functional.grid_sample(volume, points, align_corners=False)


def _smooth_field_at(field: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """The field is smooth, so it is read at a quarter of the patch's resolution."""
    size = points.shape[1]
    coarse = _resized(points.movedim(-1, 1), size // 4 + 1).movedim(1, -1)
    sampled = functional.grid_sample(field, coarse, padding_mode="border", align_corners=False)
    return _resized(sampled, size).movedim(1, -1)


def _resized(volume: torch.Tensor, size: int) -> torch.Tensor:
    return functional.interpolate(volume, (size,) * 3, mode="trilinear", align_corners=True)


def draw_batch(
    sources: Sequence[PatchSource],
    settings: TrainingSettings,
    random: np.random.Generator,
    modes: DeformationModes | None,
) -> Batch:
    """One patch of each source. Noise and gains come from torch's generator."""
    patches, targets = zip(*(source.draw(random, modes) for source in sources), strict=True)
    channels, (labels, weights) = torch.cat(patches), torch.cat(targets).split(1, dim=1)
    if settings.augmentation != "none":
        names = settings.input_names
        if settings.contrast_jitter:
            gains = torch.randn(len(channels), len(names), 1, 1, 1, device=channels.device) * settings.contrast_jitter
            channels[:, : len(names)] *= gains.exp()
        if settings.input_dropout:
            # Thermometry misses lesions and maps have gaps, so the network must not lean on any one acquisition.
            kept = random.random((len(channels), len(ACQUISITIONS))) >= settings.input_dropout
            acquisitions = channel_acquisitions(settings)
            kept[~kept[:, acquisitions].any(axis=1)] = True
            lost = torch.tensor(~kept[:, acquisitions, None, None, None], device=channels.device)
            channels.masked_fill_(lost, missing_value(settings))
        mr_images = channels[:, : sum(name not in THERMAL for name in names)]
        mr_images.add_(torch.randn(mr_images.shape, device=channels.device), alpha=settings.noise)
    return Batch(channels.contiguous(memory_format=torch.channels_last_3d), labels, weights)
