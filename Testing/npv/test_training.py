from dataclasses import replace

import numpy as np
import pytest

from thermal_ablation.errors import Cancelled, InputError
from thermal_ablation.npv import training as engine
from thermal_ablation.npv.preparation import prepare_reference, prepare_subject
from thermal_ablation.npv.state import Epoch, TrainingState
from thermal_ablation.npv.stopping import should_stop
from thermal_ablation.workflows.npv.cluster import Workers
from thermal_ablation.workflows.npv.train import train


def same_weights(first, second):
    return first.weights.keys() == second.weights.keys() and all(
        np.array_equal(array, second.weights[name]) for name, array in first.weights.items()
    )


def test_a_network_learns_what_the_dose_threshold_misses(training):
    assert training.model.held_out_dice > training.model.dose_threshold_dice + 0.03


@pytest.mark.parametrize("scaling", ["physical", "min_max"])
def test_a_held_out_subject_reaches_neither_training_scaling_pca_nor_threshold(cases, tiny, here, scaling):
    """All of one subject is replaced: its fold must stay the same to the bit, and every other must change."""
    settings = replace(tiny, scaling=scaling)
    other = replace(cases[3], subject=cases[0].subject)
    before, after = (train([first, *cases[1:3]], settings, cluster=here).trial for first in (cases[0], other))
    for old, new in zip(before.folds, after.folds, strict=True):
        held_out = other.subject in old.split.test
        assert same_weights(old.state, new.state) == held_out
        assert old.state.explained_variance
        if held_out:
            assert (old.state.threshold, old.state.history) == (new.state.threshold, new.state.history)
            assert all(old.scores[name] == new.scores[name] for name in old.split.training)


def test_the_validation_subject_only_judges_until_the_final_epochs(cases, tiny):
    settings = replace(tiny, final_epochs=0, stopping="never")
    subjects = [prepare_subject(case, prepare_reference(case), settings) for case in cases]
    first, second = (engine.advance(TrainingState(), subjects[:2], [each], settings) for each in subjects[2:])
    assert same_weights(first, second)
    assert first.explained_variance == second.explained_variance
    assert first.history != second.history


def test_cancelled_training_goes_on_to_the_same_weights(cases, tiny, here, tmp_path, monkeypatch):
    whole = train(cases[:3], tiny, cluster=here).model
    monkeypatch.setattr(Workers, "turn_s", 0)

    def cancel_half_way(states):
        if sum(len(state.history) for state in states.values()) == 5:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(cases[:3], tiny, cluster=here, checkpoints=tmp_path, watcher=cancel_half_way)
    epochs, run_epoch = [], engine.Trainer.run_epoch
    monkeypatch.setattr(engine.Trainer, "run_epoch", lambda trainer: epochs.append(1) or run_epoch(trainer))
    resumed = train(cases[:3], tiny, cluster=here, checkpoints=tmp_path).model
    assert len(epochs) == 3 * 4 - 5
    assert all(map(same_weights, whole.members, resumed.members))

    epochs.clear()
    relabelled = [replace(case, npv=case.second_reader) for case in cases[:3]]
    train(relabelled, tiny, cluster=here, checkpoints=tmp_path)
    assert len(epochs) == 3 * 4


def test_stopping_rules(tiny):
    history = [Epoch(1, 0.995, 1, 0.99, dice) for dice in (0.1, 0.5, 0.4, 0.45)]
    settings = replace(tiny, epochs=100, patience=2)
    assert [should_stop(history[:count], settings) for count in (2, 3, 4)] == [False, False, True]
    assert should_stop(history[:2], replace(settings, stopping="accuracy_gap"))
    assert not should_stop(history, replace(settings, stopping="never"))


def test_a_subject_under_two_names_is_refused(cases, tiny, here):
    with pytest.raises(InputError, match=r"twin's t1w_pre is also an image of simulated_1"):
        train([*cases[:2], replace(cases[0], subject="twin")], tiny, cluster=here)
