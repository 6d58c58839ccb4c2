"""What the prediction tab's store holds, as engine values."""

from pathlib import Path
from typing import Any

from thermal_ablation.io.npv.model_file import model_from, read_model, record_of
from thermal_ablation.npv import INPUTS, Model
from thermal_ablation.npv.alignment import REFERENCE_ORDER
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import Segment
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.npv.predict import PredictionSettings

PREDICTION_STORE = "ThermalAblationAssessment.Npv"
SEGMENT_ROLES = ("region", "tumor", "structures")


def choose_model(store: Store, path: Path, model: Model | None = None) -> None:
    """The scene keeps the file's path and the model's record, but not its weights."""
    model = model or read_model(path)
    store.set_value("model", {"path": str(path.resolve()), "record": record_of(model)})


def chosen_model(store: Store) -> Model | None:
    """Without its weights."""
    stored = store.value("model")
    return stored and model_from(stored["record"], {}, Path(stored["path"]).name)


def needed_inputs(store: Store) -> list[str]:
    stored = store.value("model")
    return stored["record"]["settings"]["inputs"].split(",") if stored else list(INPUTS)


def reference_node(store: Store) -> Any:
    """It stands for the case, and results lie on its grid."""
    needed = needed_inputs(store)
    return next((store.node(name) for name in REFERENCE_ORDER if name in needed), None)


def outputs_of(store: Store) -> Outputs:
    return Outputs(store.scene, PREDICTION_STORE, reference_node(store))


def missing(store: Store) -> str:
    if not store.value("model"):
        return "Choose a model, train one on the Train tab, or load the simulated case."
    lacking = [INPUTS[name] for name in needed_inputs(store) if store.node(name) is None]
    return f"The model also needs: {'; '.join(lacking)}." if lacking else ""


def choose(store: Store, choices: dict[str, Any]) -> None:
    """Set inputs and settings by name, as the panel would. Any images given replace all of the earlier case."""
    settings = dict(choices)
    is_new_case = bool(choices.keys() & INPUTS)
    for name in INPUTS if is_new_case else ():
        store.set_node(name, settings.pop(name, None))
    for role in SEGMENT_ROLES:
        if is_new_case or role in settings:
            chosen = settings.pop(role, None) or []
            store.set_segments(role, [chosen] if isinstance(chosen, Segment) else chosen)
    store.change_settings(settings, PredictionSettings, MarginSettings)


def prediction_fingerprint(store: Store) -> str:
    images = [store.node(name) for name in [*needed_inputs(store), "dose"]]
    return fingerprint(images, store.segment("region"), repr(store.value("model")), store.settings(PredictionSettings))


def answer_fingerprint(store: Store) -> str:
    return fingerprint(
        prediction_fingerprint(store),
        outputs_of(store).find_segment("npv", "npv"),
        store.segment("tumor"),
        [(segment, segment.name) for segment in store.segments("structures")],
        store.settings(MarginSettings),
    )
