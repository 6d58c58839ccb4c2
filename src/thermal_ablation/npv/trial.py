"""The outcome of cross-validating one model."""

from dataclasses import dataclass
from functools import cached_property

from thermal_ablation.npv.folds import Split
from thermal_ablation.npv.scores import BASELINES, Score, mean_score
from thermal_ablation.npv.settings import TrainingSettings
from thermal_ablation.npv.state import TrainingState


@dataclass(frozen=True, eq=False)
class Fold:
    """`scores` has every subject, whatever its role; `overstated_margins_mm` the test subjects."""

    split: Split
    state: TrainingState
    scores: dict[str, Score]
    overstated_margins_mm: dict[str, float | None]


@dataclass(frozen=True, eq=False)
class Trial:
    """`baselines` has the cohort's subjects, in its order."""

    settings: TrainingSettings
    folds: list[Fold]
    baselines: dict[str, dict[str, Score]]
    simulated: bool

    @cached_property
    def held_out(self) -> dict[str, Score]:
        scores = {name: fold.scores[name] for fold in self.folds for name in fold.split.test}
        return {name: scores[name] for name in self.baselines}

    @cached_property
    def overstated_margins_mm(self) -> dict[str, float | None]:
        return {name: mm for fold in self.folds for name, mm in fold.overstated_margins_mm.items()}

    @property
    def test(self) -> Score:
        return mean_score(self.held_out.values())

    @property
    def training(self) -> Score:
        return mean_score(fold.scores[name] for fold in self.folds for name in fold.split.training)

    @property
    def baseline_means(self) -> dict[str, Score]:
        """Each over the subjects that have it."""
        found = {name: [each[name] for each in self.baselines.values() if name in each] for name in BASELINES}
        return {name: mean_score(scores) for name, scores in found.items() if scores}
