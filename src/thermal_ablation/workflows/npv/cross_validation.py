"""Training and scoring the folds of one model.

A fold trains in short turns. After each, its state comes back and is saved here, so workers need no shared disk,
and a lost worker or a killed run costs each fold one turn.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation import __version__
from thermal_ablation.errors import InputError
from thermal_ablation.io.npv.checkpoint import read_checkpoint, write_checkpoint
from thermal_ablation.npv import TrainingSettings
from thermal_ablation.npv.folds import Split
from thermal_ablation.npv.model import Member
from thermal_ablation.npv.preparation import Subject
from thermal_ablation.npv.state import TrainingState
from thermal_ablation.npv.trial import Fold
from thermal_ablation.progress import Progress
from thermal_ablation.workflows.npv.cluster import Task, Workers

Watcher = Callable[[dict[int, TrainingState]], None]
"""Called after each turn, with the state of every fold that has begun."""


def member_of(state: TrainingState) -> Member:
    assert state.threshold is not None
    return Member(state.weights, state.threshold, state.sharpness)


def cross_validate(
    subjects: Sequence[Subject],
    splits: Sequence[Split],
    settings: TrainingSettings,
    workers: Workers,
    checkpoints: Path | None,
    progress: Progress,
    *,
    watcher: Watcher | None = None,
    keep_weights: bool = True,
) -> list[Fold]:
    shared = {subject.name: workers.share(subject) for subject in subjects}
    digests = {subject.name: _digest(subject) for subject in subjects}
    paths = {split: checkpoints / _checkpoint_name(split, settings, digests) for split in splits if checkpoints}
    states: dict[int, TrainingState] = {}

    def submit(split: Split) -> Task:
        state = states[split.fold]
        if state.finished:
            return workers.submit(_score, member_of(state), list(shared.values()), split.test, settings)
        training, validation = ([shared[name] for name in names] for names in (split.training, split.validation))
        return workers.submit(_train, state, training, validation, settings, split.fold, workers.turn_s)

    waiting, finished = list(splits), list[Fold]()
    running: dict[Task, Split] = {}
    while waiting or running:
        progress(sum(_share_done(state, settings) for state in states.values()) / len(splits), _step(finished, splits))
        while waiting and len(running) < workers.slots:
            split = waiting.pop(0)
            states[split.fold] = _saved_state(paths.get(split))
            running[submit(split)] = split
        workers.wait(running)
        for task in [task for task in running if task.done()]:
            split, result = running.pop(task), task.result()
            if isinstance(result, TrainingState):
                states[split.fold] = result
                if split in paths:
                    write_checkpoint(paths[split], result)
                running[submit(split)] = split
            else:
                if not keep_weights:
                    states[split.fold] = replace(states[split.fold], weights={})
                finished.append(Fold(split, states[split.fold], *result))
            if watcher:
                watcher(states)
    return sorted(finished, key=lambda fold: fold.split.fold)


def _saved_state(path: Path | None) -> TrainingState:
    try:
        return read_checkpoint(path) if path else TrainingState()
    except InputError:  # Missing or damaged: the fold begins again.
        return TrainingState()


# These two import torch where they run, which spares a cluster's client from loading it.
def _train(*arguments: Any) -> TrainingState:
    from thermal_ablation.npv.training import advance

    return advance(*arguments)


def _score(*arguments: Any) -> tuple[Any, ...]:
    from thermal_ablation.npv.ensemble import score_member

    return score_member(*arguments)


def _share_done(state: TrainingState, settings: TrainingSettings) -> float:
    return len(state.history) / ((state.stopped_after or settings.epochs) + settings.final_epochs)


def _step(finished: Sequence[Fold], splits: Sequence[Split]) -> str:
    return f"Training: {len(finished)} of {len(splits)} folds done"


def _digest(subject: Subject) -> str:
    features, digest = subject.features, hashlib.sha256()
    for array in (features.channels, features.seen, features.grid.spacing_mm, subject.label, *subject.deformations_mm):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _checkpoint_name(split: Split, settings: TrainingSettings, digests: dict[str, str]) -> str:
    """It changes with anything that training depends on, so a stale fold is never taken up."""
    subjects = [[digests[name] for name in names] for names in (split.training, split.validation)]
    key = hashlib.sha256(json.dumps([__version__, settings.to_dict(), split.fold, subjects]).encode()).hexdigest()
    return f"{key[:24]}.checkpoint"
