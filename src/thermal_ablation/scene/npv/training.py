"""Building a cohort from scenes, and training on it through the command line."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.io.json_file import read_json, write_json
from thermal_ablation.io.npv.checkpoint import CHECKPOINTS
from thermal_ablation.io.npv.cohort import MASKS, add_to_cohort
from thermal_ablation.io.npv.curves import CURVES_FILE, read_curves
from thermal_ablation.io.npv.model_file import MODEL_FILE, read_model
from thermal_ablation.io.staging import RESULT_FILE, staged_file
from thermal_ablation.npv import INPUTS, Model, TrainingSettings
from thermal_ablation.npv.preparation import prepare_features, prepare_reference
from thermal_ablation.progress import Progress
from thermal_ablation.report import Answer, Number, Status, Table
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.npv import inputs
from thermal_ablation.scene.npv.case import case_reader
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.tables import publish_plot
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.train import EnsembleSettings

TRAINING_STORE = "ThermalAblationAssessment.NpvTraining"
CURVES = {"loss": "Training loss", "validation_dice": "Validation soft Dice"}

RunCommand = Callable[[Sequence[object], Progress], None]


def results_folder(store: Store) -> Path:
    table = Path(store.value("table"))
    return Path(store.value("folder") or table.with_name(f"{table.stem}_model"))


def training_fingerprint(store: Store) -> str:
    table = Path(store.value("table", ""))
    changed = table.stat().st_mtime_ns if table.is_file() else None
    return fingerprint(str(table), changed, store.settings(TrainingSettings), store.settings(EnsembleSettings))


def add_case_job(store: Store, subject: str) -> Job:
    """Its result is the size of the cohort."""
    if not store.value("table"):
        raise InputError("Choose a cohort table first, or type the path of a new one.")
    if not subject.strip():
        raise InputError("Give the subject a code. Do not use a patient's name or ID.")
    table, read_case = Path(store.value("table")), case_reader(store, subject.strip(), INPUTS, MASKS)

    def compute(progress: Progress) -> int:
        progress(0, "Checking the case")
        case = read_case()
        prepare_reference(case)
        prepare_features(case, TrainingSettings(inputs=",".join(case.images), matrix_voxels=64))
        progress(0.5, "Saving the case")
        return add_to_cohort(table, case)

    return Job(compute, lambda count: None)


def training_job(store: Store, run_command: RunCommand) -> Job:
    """Its result is the model, which the prediction tab then has chosen."""
    table, folder, read_as = store.value("table"), results_folder(store), training_fingerprint(store)
    settings, cluster = store.settings(TrainingSettings), store.settings(ClusterSettings)
    settings_file = folder / CHECKPOINTS / "settings.json"
    words = ["npv", "train", table, "--out", folder, "--settings", settings_file, "--scheduler", cluster.scheduler]
    words += ["--folds", store.settings(EnsembleSettings).folds]
    words += [] if cluster.workers is None else ["--workers", cluster.workers]

    with suppress(OSError):  # Training says what is wrong with the folder.
        (folder / CHECKPOINTS / CURVES_FILE).unlink()

    def compute(progress: Progress) -> Model:
        with staged_file(settings_file) as scratch:
            write_json(scratch, {"settings": settings.to_dict()})
        run_command(words, progress)
        return read_model(folder)

    def publish(model: Model) -> None:
        result = read_json(folder / RESULT_FILE)
        numbers = [
            Number("Held-out Dice", model.held_out_dice, decimals=2),
            Number("CEM43 ≥ 240, Dice", model.dose_threshold_dice, decimals=2),
            Number("Boundary error", model.boundary_error_mm, "mm"),
        ]
        publish_curves(training_outputs(store), folder / CURVES_FILE)
        store.set_answer(Answer(result["answer"], Status(result["status"]), numbers, result["warnings"]), read_as)
        store.set_value("report", str(folder / "report.html"))
        inputs.choose_model(Store(store.scene, inputs.PREDICTION_STORE), folder / MODEL_FILE, model)

    return Job(compute, publish)


def training_outputs(store: Store) -> Outputs:
    return Outputs(store.scene, TRAINING_STORE, store.parameter_node)


class LiveCurves:
    """The curves of a run in progress, in nodes of their own: after `remove`, the scene is as it was."""

    def __init__(self, store: Store) -> None:
        self.outputs, self._changed_ns = Outputs(store.scene, TRAINING_STORE), 0
        self._path, self._nodes = results_folder(store) / CHECKPOINTS / CURVES_FILE, list[Any]()

    def update(self) -> bool:
        """Whether there was anything new."""
        try:
            changed_ns = self._path.stat().st_mtime_ns
        except FileNotFoundError:
            return False
        if changed_ns == self._changed_ns:
            return False
        self._changed_ns, earlier = changed_ns, set(self.outputs.scene.GetNodes())
        publish_curves(self.outputs, self._path)
        for node in set(self.outputs.scene.GetNodes()) - earlier:
            node.SetSaveWithScene(False)
            self._nodes.append(node)
        return True

    def remove(self) -> None:
        for node in self._nodes:
            if node.GetScene():
                self.outputs.scene.RemoveNode(node)


def publish_curves(outputs: Outputs, path: Path) -> None:
    folds = read_curves(path)
    for figure, title in CURVES.items():
        columns = [[getattr(epoch, figure) for epoch in history] for history in folds.values()]
        rows = [
            [epoch + 1, *(column[epoch] if epoch < len(column) else None for column in columns)]
            for epoch in range(max(map(len, columns)))
        ]
        table = Table(title, ["Epoch", *(f"Fold {fold + 1}" for fold in folds)], rows)
        publish_plot(outputs, figure, table, title)
