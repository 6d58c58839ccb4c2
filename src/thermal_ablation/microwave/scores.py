"""How well statuses agree with the truth."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.microwave.setup import Heat, Region


@dataclass(frozen=True, eq=False)
class Scores:
    """`predicted` numbers the region's classes, with one more for "unreliable", which always counts as wrong."""

    region: Region
    rises_c: np.ndarray
    predicted: np.ndarray

    @property
    def columns(self) -> tuple[Heat, ...]:
        return (*self.region.classes, Heat.UNRELIABLE)

    @property
    def confusion(self) -> np.ndarray:
        """(true class, given status)"""
        counts = np.zeros((len(self.region.classes), len(self.columns)), int)
        np.add.at(counts, (self.region.class_numbers(self.rises_c), self.predicted), 1)
        return counts

    @property
    def is_right(self) -> np.ndarray:
        return np.asarray(self.predicted == self.region.class_numbers(self.rises_c))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / len(self.predicted))

    @property
    def unreliable(self) -> float:
        return float(self.confusion[:, -1].sum() / len(self.predicted))

    @property
    def dice(self) -> np.ndarray:
        hits, actual, called = self._counts()
        with np.errstate(invalid="ignore"):
            return np.asarray(2 * hits / (actual + called))

    @property
    def matthews(self) -> np.ndarray:
        """Of each class against the rest."""
        (hits, actual, called), total = self._counts(), len(self.predicted)
        with np.errstate(invalid="ignore"):
            spread = np.sqrt(actual * called * (total - actual) * (total - called))
            return np.asarray((hits * total - actual * called) / spread)

    @property
    def errors_by_rise(self) -> dict[float, float]:
        wrong = ~self.is_right
        return {float(rise): float(wrong[self.rises_c == rise].mean()) for rise in np.unique(self.rises_c)}

    def _counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        counts = self.confusion.astype(float)
        return counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)[:-1]
