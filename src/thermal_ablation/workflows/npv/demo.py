"""A small model trained on a simulated cohort, and a new simulated case to try it on."""

from collections.abc import Sequence

from thermal_ablation.npv import Case, TrainingSettings
from thermal_ablation.npv.simulate import simulate_case
from thermal_ablation.progress import Progress
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.train import EnsembleSettings, Training, train

SUBJECTS = 6
TRAINING = TrainingSettings(voxel_mm=2.0, patch_voxels=12, epochs=3, final_epochs=3, steps_per_epoch=20)
ENSEMBLE = EnsembleSettings(folds=3)
MARGINS = MarginSettings(required_margin_mm=2.0)


def train_on(cases: Sequence[Case], progress: Progress) -> Training:
    here = ClusterSettings(workers=0)  # Starting workers would take as long as the training.
    return train(cases, TRAINING, ENSEMBLE, cluster=here, progress=progress)


def new_case() -> Case:
    return simulate_case(101, "simulated_new")
