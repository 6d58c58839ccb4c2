"""A fold's training so far, so that a killed run can go on."""

from dataclasses import asdict
from pathlib import Path

from thermal_ablation.io.npv.tensor_file import read_tensors, write_tensors
from thermal_ablation.npv.state import Epoch, TrainingState

CHECKPOINTS = "checkpoints"
_KIND, _VERSION = "npv-checkpoint", 1
_GROUPS = ("weights", "best_weights", "optimizer")


def write_checkpoint(path: Path, state: TrainingState) -> None:
    record = {name: value for name, value in vars(state).items() if name not in _GROUPS}
    record["history"] = [asdict(epoch) for epoch in state.history]
    write_tensors(path, _KIND, _VERSION, record, {name: getattr(state, name) for name in _GROUPS})


def read_checkpoint(path: Path) -> TrainingState:
    with read_tensors(path, _KIND, _VERSION) as (record, groups):
        return TrainingState(
            groups["weights"],
            groups["best_weights"],
            groups["optimizer"],
            tuple(Epoch(**epoch) for epoch in record["history"]),
            record["stopped_after"],
            record["loss_scale"],
            record["threshold"],
            record["sharpness"],
            tuple(record["explained_variance"]),
        )
