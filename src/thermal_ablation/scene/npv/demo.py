"""Simulated cases and a model for them, for the two tabs' demo buttons."""

from dataclasses import replace
from pathlib import Path

from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.npv.cohort import write_cohort
from thermal_ablation.io.npv.model_file import MODEL_FILE, read_model
from thermal_ablation.npv import INPUTS, Case, Model
from thermal_ablation.npv.simulate import simulate_cohort
from thermal_ablation.progress import Progress
from thermal_ablation.report.slices import TUMOR_COLOR
from thermal_ablation.scene.display import style_segment
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.npv import inputs
from thermal_ablation.scene.npv.training import RunCommand
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.npv import demo


def case_job(store: Store, folder: Path, run_command: RunCommand) -> Job:
    """Trains a small model in `folder`, unless it is already there, and loads a case that is new to it."""

    def compute(progress: Progress) -> tuple[Case, Model]:
        if not (folder / MODEL_FILE).exists():
            run_command(["demo", "npv", "--out", folder], progress)
        return demo.new_case(), read_model(folder)

    def publish(result: tuple[Case, Model]) -> None:
        load_case(store, result[0])
        inputs.choose_model(store, folder / MODEL_FILE, result[1])
        store.set_settings(demo.MARGINS)
        store.set_answer(None)

    return Job(compute, publish)


def load_case(store: Store, case: Case) -> None:
    """A simulated case's images, already registered, and its tumour."""
    outputs, chosen = Outputs(store.scene, inputs.PREDICTION_STORE), {}
    for name, image in case.images.items():
        transform = case.transform_of(name)
        aligned = resample(image, image.grid, transform=transform, nearest=True) if transform else image
        chosen[name] = outputs.volume(name, replace(aligned, name=f"Simulated: {INPUTS[name]}"))
        chosen[name].SetAttribute(inputs.SIMULATED_ATTRIBUTE, "1")
    if case.tumor:
        chosen["tumor"] = outputs.segment(
            "tumor", "Simulated", "tumor", replace(case.tumor, name="Tumour"), TUMOR_COLOR
        )
        style_segment(chosen["tumor"], opacity_3d=0)
    inputs.choose(store, chosen)


def cohort_job(store: Store, folder: Path) -> Job:
    def publish(_: None) -> None:
        store.set_value("table", str(folder / "training.csv"))
        store.set_value("folder", None)
        store.set_settings(demo.TRAINING, demo.ENSEMBLE)

    return Job(lambda progress: write_cohort(folder / "training.csv", simulate_cohort(demo.SUBJECTS)), publish)
