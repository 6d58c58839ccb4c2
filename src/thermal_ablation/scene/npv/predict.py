"""From the chosen images and model to a probability map, segments and margins."""

import math
from pathlib import Path

from thermal_ablation.errors import InputError
from thermal_ablation.io.npv.model_file import read_model
from thermal_ablation.progress import Progress, no_progress
from thermal_ablation.report import Report
from thermal_ablation.report.slices import UNKNOWN_COLOR, ZONE_COLOR
from thermal_ablation.scene import display
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.margin_display import publish_margin
from thermal_ablation.scene.npv import inputs
from thermal_ablation.scene.npv.case import case_reader, outline_reader
from thermal_ablation.scene.outputs import Outputs, is_edited
from thermal_ablation.scene.registration.inherited_error import margin_settings
from thermal_ablation.scene.registration.measure import ZONE_ERROR_TAG
from thermal_ablation.scene.segments import mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import volume_from_node
from thermal_ablation.workflows.assessment import Assessment
from thermal_ablation.workflows.npv.predict import (
    DISAGREEMENT_COLOR,
    DOSE_COLOR,
    Prediction,
    PredictionSettings,
    predict,
)

_PROBABILITY_COLORS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")


def prediction_job(store: Store) -> Job:
    """It ends by measuring, so its result is the `Assessment`."""
    if problem := inputs.missing(store):
        raise InputError(problem)
    read_case = case_reader(store, "This case", {*inputs.needed_inputs(store), "dose"}, ["region"])
    path, settings = Path(store.value("model")["path"]), store.settings(PredictionSettings)
    outputs, read_as = inputs.outputs_of(store), inputs.prediction_fingerprint(store)

    def publish(prediction: Prediction) -> Job:
        if inputs.prediction_fingerprint(store) != read_as:
            raise InputError("An input changed while the prediction ran. Predict again.")
        inputs.choose_model(store, path, prediction.model)  # The file may have been trained again since it was chosen.
        _publish(outputs, prediction)
        run = {"inputs": inputs.prediction_fingerprint(store), "doubts": prediction.doubts, "device": prediction.device}
        store.set_value("run", run)
        return measure_job(store)

    return Job(lambda progress: predict(read_case(), read_model(path), settings, progress), publish)


def _publish(outputs: Outputs, prediction: Prediction) -> None:
    probability = outputs.volume("probability", prediction.probability)
    probability.SetName(prediction.probability.name)
    display.show_as_overlay(outputs, probability, "Probability", 0.2, 1.0, _PROBABILITY_COLORS)
    display.add_legend(probability, "Probability").SetSize(0.055, 0.3)  # Its text is fitted to this.
    # Each has a node of its own, so that the prediction is never covered by what it is compared with.
    for role, color in (("unseen", UNKNOWN_COLOR), ("disagreement", DISAGREEMENT_COLOR), ("dose_lesion", DOSE_COLOR)):
        if mask := getattr(prediction, role):
            segment = outputs.segment(role, mask.name, role, mask, color)
            display.style_segment(segment, fill=0.35 * (role == "disagreement"), opacity_3d=0)
            segment.node.GetDisplayNode().SetSegmentOpacity2DOutline(role, float(role != "disagreement"))
        else:
            outputs.remove(role)
    npv = outputs.segment("npv", "Predicted NPV", "npv", prediction.npv, ZONE_COLOR)
    # Other tabs read this. The held-out error does not hold for a case that gives cause for doubt.
    npv.vtk.SetTag(ZONE_ERROR_TAG, str(math.inf if prediction.doubts else prediction.model.boundary_error_mm))
    display.style_segment(npv, opacity_3d=0.2)


def is_prediction_current(store: Store) -> bool:
    return store.value("run", {}).get("inputs") == inputs.prediction_fingerprint(store)


def prediction_in_scene(store: Store) -> Prediction:
    """With the segment as it now is."""
    outputs, model = inputs.outputs_of(store), inputs.chosen_model(store)
    npv, disagreement, unseen, dose = (
        outputs.find_segment(role, role) for role in ("npv", "disagreement", "unseen", "dose_lesion")
    )
    probability = outputs.find("probability")
    if not (model and npv and disagreement and unseen and probability and is_prediction_current(store)):
        raise InputError("The prediction is out of date, or no longer whole in the scene. Predict again.")
    run = store.value("run")
    return Prediction(
        model,
        volume_from_node(outputs.case),
        volume_from_node(probability),
        mask_from_segment(npv),
        mask_from_segment(disagreement),
        mask_from_segment(unseen),
        mask_from_segment(dose) if dose else None,
        run["doubts"] + (["The segment was edited after it was predicted."] if is_edited(npv) else []),
        run["device"],
    )


def _measurement(store: Store) -> tuple[Prediction, Job]:
    prediction, outputs, read_as = (
        prediction_in_scene(store),
        inputs.outputs_of(store),
        inputs.answer_fingerprint(store),
    )
    tumors, structures = (
        [outline_reader(segment, prediction.npv.grid) for segment in store.segments(role)]
        for role in ("tumor", "structures")
    )
    settings = margin_settings(store, outputs.case)

    def compute(progress: Progress) -> Assessment:
        progress(0, "Measuring")
        return prediction.assess(tumors[0]() if tumors else None, [read() for read in structures], settings)

    def publish(assessment: Assessment) -> None:
        if inputs.reference_node(store) == outputs.case:
            publish_margin(outputs, assessment)
            store.set_answer(assessment.answer, read_as)

    return prediction, Job(compute, publish)


def measure_job(store: Store) -> Job:
    return _measurement(store)[1]


def report_of(store: Store) -> Report:
    prediction, job = _measurement(store)
    return prediction.report(job.compute(no_progress))
