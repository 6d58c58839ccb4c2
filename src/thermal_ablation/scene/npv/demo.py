"""Simulated cases and a model for them, for the two tabs' demo buttons."""

from dataclasses import replace
from pathlib import Path

from thermal_ablation.errors import InputError
from thermal_ablation.io.npv.cohort import write_cohort
from thermal_ablation.io.npv.model_file import MODEL_FILE, read_model
from thermal_ablation.npv import INPUTS, Case, Model
from thermal_ablation.npv.simulate import simulate_cohort
from thermal_ablation.progress import Progress
from thermal_ablation.report.slices import TUMOR_COLOR
from thermal_ablation.scene.display import dim_background, style_segment
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.npv import inputs
from thermal_ablation.scene.npv.case import SIMULATED_ATTRIBUTE
from thermal_ablation.scene.npv.training import RunCommand
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.transform import write_transform_node
from thermal_ablation.workflows.npv import demo


def case_job(store: Store, folder: Path, run_command: RunCommand) -> Job:
    """Trains a small model in `folder`, unless it is already there, and loads a case that is new to it."""

    def compute(progress: Progress) -> tuple[Case, Model]:
        try:
            model = read_model(folder)
        except InputError:  # Not there yet, or damaged.
            run_command(["demo", "npv", "--out", folder], progress)
            model = read_model(folder)
        return demo.new_case(), model

    def publish(result: tuple[Case, Model]) -> None:
        load_case(store, result[0])
        inputs.choose_model(store, folder / MODEL_FILE, result[1])
        store.set_settings(demo.MARGINS)
        store.set_answer(None)

    return Job(compute, publish)


def load_case(store: Store, case: Case) -> None:
    """A simulated case's images and tumour. Those from before lie under their transform."""
    outputs, chosen = Outputs(store.scene, inputs.PREDICTION_STORE), {}
    if case.pre_transform:
        transform = outputs.node("transform", "vtkMRMLTransformNode", "Simulated: before to after")
        write_transform_node(transform, case.pre_transform)
    for name, image in case.images.items():
        node = chosen[name] = outputs.volume(name, replace(image, name=f"Simulated: {INPUTS[name]}"))
        node.SetAttribute(SIMULATED_ATTRIBUTE, "1")
        dim_background(node, image)
        if case.transform_of(name):
            node.SetAndObserveTransformNodeID(transform.GetID())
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
