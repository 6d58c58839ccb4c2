"""A fold's training so far, as plain values that can be stored or sent to a worker."""

from dataclasses import dataclass, field

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Epoch:
    """Validation figures are None in the final epochs, in which those subjects are trained on."""

    loss: float
    accuracy: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    validation_dice: float | None = None


@dataclass(frozen=True, eq=False)
class TrainingState:
    """`stopped_after` counts the epochs before the final ones. `threshold` is set last, and marks the end."""

    weights: Arrays = field(default_factory=dict)
    best_weights: Arrays = field(default_factory=dict)
    optimizer: Arrays = field(default_factory=dict)
    history: tuple[Epoch, ...] = ()
    stopped_after: int | None = None
    loss_scale: float = 2.0**16
    threshold: float | None = None
    sharpness: float = 1.0
    explained_variance: tuple[float, ...] = ()

    @property
    def finished(self) -> bool:
        return self.threshold is not None
