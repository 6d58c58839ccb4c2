"""Predicting the final non-perfused volume (NPV) from images of the day of treatment.

After "Deep Learning Driven Evaluation of MR-guided Focused Ultrasound Ablation". The names here need no torch.
"""

from thermal_ablation.npv.case import Case
from thermal_ablation.npv.inputs import INPUTS
from thermal_ablation.npv.model import Model
from thermal_ablation.npv.settings import PRESETS, TrainingSettings

__all__ = ["INPUTS", "PRESETS", "Case", "Model", "TrainingSettings"]
