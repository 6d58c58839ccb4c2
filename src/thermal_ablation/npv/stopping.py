"""When the epochs before the final ones end."""

from collections.abc import Sequence

import numpy as np

from thermal_ablation.npv.settings import TrainingSettings
from thermal_ablation.npv.state import Epoch

_ACCURACY_GAP = 0.01


def epochs_since_best(history: Sequence[Epoch]) -> int:
    """Of equal scores the latest is best, so a validation subject that says nothing stops nothing."""
    return int(np.argmax([epoch.validation_dice or 0.0 for epoch in reversed(history)]))


def should_stop(history: Sequence[Epoch], settings: TrainingSettings) -> bool:
    if len(history) >= settings.epochs:
        return True
    if settings.stopping == "dice":
        return epochs_since_best(history) >= settings.patience
    if settings.stopping == "accuracy_gap" and len(history) >= settings.patience:
        recent = history[-settings.patience :]
        return all(abs(epoch.accuracy - (epoch.validation_accuracy or 0.0)) < _ACCURACY_GAP for epoch in recent)
    return False
