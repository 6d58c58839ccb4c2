"""The choices that a user has in registration."""

from dataclasses import dataclass

from thermal_ablation.settings import Settings, setting


@dataclass(frozen=True)
class RegistrationSettings(Settings):
    method: str = setting(
        "deformable",
        "Method",
        "deformable: follows soft tissue and keeps lesions' volumes. rigid: turn and shift only, as for the brain. "
        "paper: the published three steps, for scans of one contrast.",
        choices=("deformable", "rigid", "paper"),
    )
    landmark_use: str = setting(
        "guide",
        "Landmarks",
        "guide: they steer the fit, which is repeated without each of them to measure its error. "
        "check: they only measure the error.",
        choices=("guide", "check"),
        advanced=True,
    )
    largest_error_mm: float = setting(
        5.0,
        "Largest error (mm)",
        "A registration with a larger mean error has failed.",
        minimum=0.1,
        maximum=50,
        advanced=True,
    )
