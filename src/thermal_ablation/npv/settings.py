"""How a network is built, fed and trained."""

import math
from dataclasses import dataclass

from thermal_ablation.errors import InputError
from thermal_ablation.npv.inputs import parse_inputs
from thermal_ablation.settings import Settings, setting

NETWORKS = ("unet", "attention_unet", "vit", "unetr")
AUGMENTATIONS = ("none", "traditional", "all")
UNETR_TOKEN_VOXELS = 16
UNETR_HEADS = 12


@dataclass(frozen=True)
class TrainingSettings(Settings):
    network: str = setting("unet", "Network", "The architecture.", choices=NETWORKS)
    inputs: str = setting(
        "",
        "Inputs",
        "One of the paper's combinations, 0 to 5, or column names with commas. Empty: all that every subject has.",
    )
    voxel_mm: float = setting(
        1.0, "Working voxel (mm)", "About a twentieth of a typical lesion's width.", minimum=0.1, maximum=20
    )
    epochs: int = setting(12, "Epochs", "The most that run before the final ones.", minimum=1, maximum=100_000)
    seed: int = setting(0, "Seed", "Sets the split, first weights and augmentation.", minimum=0, maximum=2**31 - 1)
    final_epochs: int = setting(
        8,
        "Final epochs",
        "After stopping, the validation subjects join in, and the learning rate falls to zero over these.",
        minimum=0,
        maximum=100_000,
        advanced=True,
    )
    steps_per_epoch: int | None = setting(
        20, "Steps per epoch", "Automatic: one patch of each subject.", minimum=1, maximum=10_000, advanced=True
    )
    batch_size: int = setting(4, "Batch size", "Patches in each step.", minimum=1, maximum=64, advanced=True)
    patch_voxels: int = setting(24, "Patch (voxels)", "Edge of a training crop.", minimum=8, maximum=160, advanced=True)
    learning_rate: float | None = setting(
        None,
        "Learning rate",
        "Adam's. Automatic: 0.01 for a U-Net, 0.001 for a transformer.",
        minimum=1e-6,
        maximum=0.1,
        advanced=True,
    )
    weight_decay: float = setting(1.0, "Weight decay", "As in AdamW.", minimum=0, maximum=10, advanced=True)
    loss: str = setting(
        "dice_bce", "Loss", "Cross-entropy, with or without Dice.", choices=("dice_bce", "bce"), advanced=True
    )
    stopping: str = setting(
        "dice",
        "Early stopping",
        "On validation Dice; when training and validation accuracy agree to 1%; or never.",
        choices=("dice", "accuracy_gap", "never"),
        advanced=True,
    )
    patience: int = setting(
        6, "Patience (epochs)", "How long the stopping rule must hold.", minimum=1, maximum=100_000, advanced=True
    )
    threshold: float | None = setting(
        None,
        "Probability threshold",
        "Automatic: the best on the training and validation subjects.",
        minimum=0.01,
        maximum=0.99,
        advanced=True,
    )
    scaling: str = setting(
        "physical",
        "Scaling",
        "Fixed scales for temperature and log dose; or each image clipped by 1% and stretched from -1 to 1.",
        choices=("physical", "min_max"),
        advanced=True,
    )
    matrix_voxels: int | None = setting(
        None,
        "Fixed matrix (voxels)",
        "Resample each case to a cube of this edge, in place of a fixed voxel size.",
        minimum=8,
        maximum=256,
        advanced=True,
    )
    sampling: str = setting(
        "lesion",
        "Patch sampling",
        "Mostly around the lesion and its look-alikes, or anywhere.",
        choices=("lesion", "uniform"),
        advanced=True,
    )
    augmentation: str = setting(
        "all",
        "Augmentation",
        "Traditional is cropping, rotation, noise and label shift. All adds deformations from the cohort's PCA.",
        choices=AUGMENTATIONS,
        advanced=True,
    )
    rotation_deg: float = setting(180.0, "Rotation (°)", "About each axis.", minimum=0, maximum=180, advanced=True)
    noise: float = setting(0.3, "Noise", "Added to scaled MR images.", minimum=0, maximum=1, advanced=True)
    label_shift_mm: float = setting(1.0, "Label shift (mm)", "Along each axis.", minimum=0, maximum=10, advanced=True)
    contrast_jitter: float = setting(
        0.4, "Contrast jitter", "Spread of a random gain on each input.", minimum=0, maximum=1, advanced=True
    )
    input_dropout: float = setting(
        0.2, "Input dropout", "Chance that a patch lacks each kind of scan.", minimum=0, maximum=0.5, advanced=True
    )
    pca_components: int = setting(8, "PCA components", "Modes of deformation.", minimum=1, maximum=100, advanced=True)
    poolings: int = setting(2, "U-Net poolings", "The depth of both U-Nets.", minimum=1, maximum=5, advanced=True)
    unetr_width: int = setting(
        168, "UNETR width", "Embedding size, a multiple of 12.", minimum=12, maximum=768, advanced=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_inputs(self.inputs)
        if self.unetr_width % UNETR_HEADS:
            raise InputError(f"UNETR width (--unetr-width) must be a multiple of 12, not {self.unetr_width}.")
        # Batch normalisation needs at least two values at the coarsest level.
        if self.is_convolutional and self.batch_size * (self.patch_voxels >> self.poolings) ** 3 < 2:
            raise InputError(
                f"A patch of {self.patch_voxels} voxels is too small for {self.poolings} poolings. "
                f"Set --patch-voxels to {2 << self.poolings} or more."
            )

    @property
    def input_names(self) -> tuple[str, ...]:
        return parse_inputs(self.inputs)

    @property
    def is_convolutional(self) -> bool:
        """Such a network takes a volume of any size; a transformer takes only its window."""
        return self.network in ("unet", "attention_unet")

    @property
    def peak_learning_rate(self) -> float:
        return self.learning_rate or (0.01 if self.is_convolutional else 0.001)

    @property
    def window_voxels(self) -> int:
        """The patch, rounded up to what the network can take."""
        if self.network != "unetr":
            return self.patch_voxels
        return max(math.ceil(self.patch_voxels / UNETR_TOKEN_VOXELS), 2) * UNETR_TOKEN_VOXELS


PRESETS = {
    "default": TrainingSettings(),
    "paper": TrainingSettings(
        network="attention_unet",
        poolings=5,
        scaling="min_max",
        matrix_voxels=100,
        patch_voxels=80,
        sampling="uniform",
        batch_size=2,
        steps_per_epoch=None,
        epochs=3000,
        final_epochs=0,
        learning_rate=0.001,
        weight_decay=0.0,
        loss="bce",
        stopping="never",
        threshold=0.5,
        rotation_deg=180.0,
        noise=0.1,
        label_shift_mm=1.5,
        contrast_jitter=0.0,
        input_dropout=0.0,
    ),
}
