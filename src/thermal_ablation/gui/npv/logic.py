"""NPV prediction and training from Slicer's console."""

from pathlib import Path
from typing import Any

import slicer

from thermal_ablation.gui.module import ModuleLogic
from thermal_ablation.gui.npv.controls import ensure_networks
from thermal_ablation.gui.npv.prediction import demo_job
from thermal_ablation.gui.npv.training import training_job
from thermal_ablation.npv import Model, TrainingSettings
from thermal_ablation.report import Report
from thermal_ablation.scene.npv import inputs, predict
from thermal_ablation.scene.npv.training import TRAINING_STORE
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.assessment import Assessment
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.train import EnsembleSettings


class NpvLogic(ModuleLogic):
    """Each method does what the panel does, and waits for it."""

    @property
    def store(self) -> Store:
        return Store(slicer.mrmlScene, inputs.PREDICTION_STORE)

    def loadDemo(self) -> None:
        demo_job(self.store).run()

    def predict(self, model: str | None = None, **choices: Any) -> Assessment:
        """`choices` are volumes, named as a cohort's columns, segments (region, tumor, structures) or settings."""
        ensure_networks()
        if model:
            inputs.choose_model(self.store, Path(model))
        inputs.choose(self.store, choices)
        return predict.prediction_job(self.store).run()

    def train(self, table: str, folder: str | None = None, **settings: Any) -> Model:
        store = Store(slicer.mrmlScene, TRAINING_STORE)
        store.set_value("table", str(table))
        store.set_value("folder", folder and str(folder))
        store.change_settings(settings, TrainingSettings, EnsembleSettings, ClusterSettings)
        return training_job(store).run()

    def report(self) -> Report:
        return predict.report_of(self.store)
