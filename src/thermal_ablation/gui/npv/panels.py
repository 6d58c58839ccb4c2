"""The tabs, for the module's widget."""

import slicer

from thermal_ablation.gui.npv.prediction import PredictionPanel
from thermal_ablation.gui.npv.training import TrainingPanel
from thermal_ablation.gui.panel import Panel
from thermal_ablation.scene.npv.inputs import PREDICTION_STORE
from thermal_ablation.scene.npv.training import TRAINING_STORE
from thermal_ablation.scene.store import Store


def npv_panels() -> dict[str, Panel]:
    return {
        "Predict NPV": PredictionPanel(Store(slicer.mrmlScene, PREDICTION_STORE)),
        "Train": TrainingPanel(Store(slicer.mrmlScene, TRAINING_STORE)),
    }
