"""Aligning scans of different visits without changing the volume of the tumour or the lesion."""

from thermal_ablation.registration.landmarks import Landmarks
from thermal_ablation.registration.pipeline import Registration, register
from thermal_ablation.registration.quality import Quality, error_around
from thermal_ablation.registration.settings import RegistrationSettings

__all__ = ["Landmarks", "Quality", "Registration", "RegistrationSettings", "error_around", "register"]
