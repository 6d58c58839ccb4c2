"""Which subjects each fold trains on, validates on and is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError

_SUBJECTS_PER_VALIDATION_SUBJECT = 10


@dataclass(frozen=True)
class Split:
    fold: int
    training: tuple[str, ...]
    validation: tuple[str, ...]
    test: tuple[str, ...]


def split_subjects(subjects: Sequence[str], folds: int, seed: int) -> list[Split]:
    """Each subject is tested once. With as many folds as subjects, this leaves one out.

    The splits depend only on the names and the seed, so models that are compared share them.
    """
    if len(subjects) < 3:
        raise InputError(
            f"The cohort has {len(subjects)} of the 3 subjects that are needed: one each to train, validate and test."
        )
    order = np.random.default_rng(seed).permutation(sorted(subjects)).tolist()
    splits = []
    for fold, test in enumerate(np.array_split(np.arange(len(order)), min(folds, len(order)))):
        others = order[test[-1] + 1 :] + order[: test[0]]
        if len(others) < 2:
            raise InputError(f"{folds} folds of {len(order)} subjects leave none to train on. Use more folds.")
        count = max(len(others) // _SUBJECTS_PER_VALIDATION_SUBJECT, 1)
        splits.append(Split(fold, tuple(others[count:]), tuple(others[:count]), tuple(order[index] for index in test)))
    return splits
