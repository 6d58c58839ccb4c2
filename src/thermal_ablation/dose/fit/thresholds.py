"""The threshold that separates labels best."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Separation:
    """`threshold` gives the fewest false positives plus false negatives. The rates belong to `scores`, which fall."""

    threshold: float
    accuracy: float
    area_under_curve: float
    scores: np.ndarray
    true_positive_rates: np.ndarray
    false_positive_rates: np.ndarray


def separate(scores: np.ndarray, inside: np.ndarray) -> Separation:
    order = np.argsort(-scores)
    scores, inside = scores[order].astype(float), inside[order]
    last_of_value = np.append(np.flatnonzero(np.diff(scores)), len(scores) - 1)
    hits, alarms, levels = np.cumsum(inside)[last_of_value], np.cumsum(~inside)[last_of_value], scores[last_of_value]
    errors = alarms + hits[-1] - hits
    best = int(np.argmin(errors))
    sensitivity, fallout = hits / hits[-1], alarms / alarms[-1]
    area = np.trapezoid(np.append(0, sensitivity), np.append(0, fallout))
    return Separation(
        float(levels[best : best + 2].mean()), 1 - errors[best] / len(scores), float(area), levels, sensitivity, fallout
    )
