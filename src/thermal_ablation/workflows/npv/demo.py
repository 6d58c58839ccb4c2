"""A small model trained on a simulated cohort, and a new simulated case to try it on."""

from thermal_ablation.npv import Case, TrainingSettings
from thermal_ablation.npv.simulate import simulate_case
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.npv.train import EnsembleSettings

SUBJECTS = 6
TRAINING = TrainingSettings(
    voxel_mm=2.0, patch_voxels=12, batch_size=4, epochs=3, final_epochs=3, steps_per_epoch=20, learning_rate=0.01
)
ENSEMBLE = EnsembleSettings(folds=3)
MARGINS = MarginSettings(required_margin_mm=2.0)


def new_case() -> Case:
    return simulate_case(100, "simulated_new")
