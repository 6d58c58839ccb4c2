"""The paper's tests of whether models differ. Subjects are the paired observations."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Anova:
    f: float | None
    degrees_of_freedom: tuple[int, int]
    p: float | None


@dataclass(frozen=True)
class Pair:
    """Differences are first minus second. `wilcoxon_holm_p` allows for all the pairs of a comparison."""

    first: str
    second: str
    mean_difference: float
    median_difference: float
    wilcoxon_p: float
    wilcoxon_holm_p: float
    t_test_p: float | None


@dataclass(frozen=True)
class Comparison:
    subjects: int
    anova: Anova
    pairs: list[Pair]


def compare_models(scores: Mapping[str, Sequence[float | None]]) -> Comparison | None:
    """Tests on the subjects that every model has a score for; None with fewer than two subjects or models."""
    table = np.array(list(scores.values()), float)
    table = table[:, ~np.isnan(table).any(axis=0)]
    if min(table.shape) < 2:
        return None
    differences = {
        (first, second): a - b for (first, a), (second, b) in itertools.combinations(zip(scores, table, strict=True), 2)
    }
    wilcoxon = [float(stats.wilcoxon(each).pvalue) if each.any() else 1.0 for each in differences.values()]
    pairs = [
        Pair(*names, float(each.mean()), float(np.median(each)), p, holm_p, _t_test_p(each))
        for (names, each), p, holm_p in zip(differences.items(), wilcoxon, holm(wilcoxon), strict=True)
    ]
    return Comparison(table.shape[1], repeated_measures_anova(table), pairs)


def repeated_measures_anova(table: np.ndarray) -> Anova:
    """One factor, with a row for each level and a column for each subject."""
    levels, subjects = table.shape
    freedom = (levels - 1, (levels - 1) * (subjects - 1))
    effects = table.mean(axis=1) - table.mean()
    error = float(((table - table.mean(axis=0) - effects[:, None]) ** 2).sum())
    if error < 1e-20:
        return Anova(None, freedom, None)
    f = float(subjects * (effects**2).sum() / freedom[0] / (error / freedom[1]))
    return Anova(f, freedom, float(stats.f.sf(f, *freedom)))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)].tolist()


def _t_test_p(differences: np.ndarray) -> float | None:
    return float(stats.ttest_1samp(differences, 0).pvalue) if differences.std() > 1e-10 else None
