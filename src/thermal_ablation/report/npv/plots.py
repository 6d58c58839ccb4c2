"""Learning curves, explained variance, and scores by subject."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from thermal_ablation.npv.trial import Trial
from thermal_ablation.report.content import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CURVES = {"loss": "Training loss", "validation_loss": "Validation loss", "validation_dice": "Validation soft Dice"}


def learning_curves(trial: Trial) -> Picture:
    def draw(figure: "Figure") -> None:
        all_axes: Any = figure.subplots(1, len(_CURVES))
        for axes, (name, label) in zip(all_axes, _CURVES.items(), strict=True):
            for fold in trial.folds:
                values = np.array([getattr(epoch, name) for epoch in fold.state.history], float)
                axes.plot(np.arange(len(values)) + 1, values, ".-" if len(values) < 30 else "-", linewidth=1)
            axes.locator_params(axis="x", integer=True)
            axes.set(xlabel="Epoch", title=label, ylim=(0, 1 if name == "validation_dice" else None))

    return Picture("Learning curves, one line for each fold.", draw, (9.0, 2.6))


def explained_variance(trial: Trial) -> list[Picture]:
    """Empty if no fold had deformations."""
    curves = [100 * np.cumsum(fold.state.explained_variance) for fold in trial.folds if fold.state.explained_variance]

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for curve in curves:
            axes.plot(np.arange(len(curve)) + 1, curve, ".-", linewidth=1)
        axes.locator_params(axis="x", integer=True)
        axes.axvline(min(trial.settings.pca_components, max(map(len, curves))), color="grey", linestyle="--")
        axes.set(xlabel="Components (dashed: those used)", ylabel="Variance explained (%)", ylim=(0, 102))

    return [Picture("PCA of the deformations of each fold's training subjects.", draw, (5.0, 2.6))] if curves else []


def paired_dice(caption: str, dice: Mapping[str, Sequence[float | None]]) -> Picture:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        table = np.ma.masked_invalid(np.array(list(dice.values()), float))
        axes.plot(table, ".-", color="grey", linewidth=0.6, alpha=0.6)
        axes.plot(table.mean(axis=1), "D", color="black")
        axes.set_xticks(range(len(dice)), list(dice))
        axes.set(ylabel="Held-out Dice", ylim=(-0.02, 1), xlim=(-0.5, len(dice) - 0.5))

    return Picture(f"{caption} Each line is a subject; diamonds are means.", draw, (7.0, 2.8))
