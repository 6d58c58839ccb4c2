"""Temperature against time, and the curves of an evaluation."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from thermal_ablation.microwave.setup import Heat
from thermal_ablation.microwave.status import RegionStatus
from thermal_ablation.report.content import Picture, Status

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def temperature_picture(times_s: Sequence[float], course: Sequence[RegionStatus], baseline_c: float) -> Picture:
    region = course[0].region

    def draw(figure: "Figure") -> None:
        axes: Any = figure.subplots()
        minutes = np.array(times_s) / 60
        rise, low, high = np.array([(step.rise_c, *(step.interval_c or (None, None))) for step in course], float).T
        axes.fill_between(minutes, baseline_c + low, baseline_c + high, alpha=0.25, linewidth=0, label="95% interval")
        axes.plot(minutes, baseline_c + rise, ".-", label="Estimate")
        for limit_c, above in zip(region.limits_c, region.classes[1:], strict=True):
            color = (Status.BAD if above is Heat.HOT else Status.GOOD).color
            style = "--" if above is Heat.HOT else ":"
            axes.axhline(baseline_c + limit_c, color=color, linestyle=style, label=f"{above.title()} from here")
        doubtful = minutes[[step.status is Heat.UNRELIABLE for step in course]]
        if doubtful.size:
            along_foot = {"transform": axes.get_xaxis_transform(), "color": Status.UNCERTAIN.color}
            axes.plot(doubtful, 0 * doubtful + 0.04, "x", label="Unreliable", **along_foot)
        axes.set(title=region.name, xlabel="Time since the baseline (min)", ylabel="°C")
        figure.legend(loc="outside right upper", frameon=False)

    return Picture(f"{region.name}: mean temperature.", draw, (9.0, 2.4))


def errors_picture(errors: Mapping[str, Mapping[str, Mapping[float, float]]]) -> Picture:
    """`errors` is by region, then method, then true rise."""

    def draw(figure: "Figure") -> None:
        all_axes: Any = figure.subplots(1, len(errors), squeeze=False, sharey=True)[0]
        for axes, (name, methods) in zip(all_axes, errors.items(), strict=True):
            for style, (method, shares) in zip(("o-", "s--"), methods.items(), strict=False):
                axes.plot(list(shares), list(shares.values()), style, label=method)
            axes.set(title=name, xlabel="True rise (°C)", ylabel="Share wrong or unreliable")
            axes.legend(frameon=False)

    return Picture("Errors by true temperature.", draw)


def loss_picture(losses: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Picture:
    """`losses` holds each region's training and validation loss, as (epoch, fold)."""

    def draw(figure: "Figure") -> None:
        all_axes: Any = figure.subplots(1, len(losses), squeeze=False)[0]
        for axes, (name, (training, validation)) in zip(all_axes, losses.items(), strict=True):
            lines = axes.plot(training, "C0-", linewidth=0.7)[0], axes.plot(validation, "C1--", linewidth=0.7)[0]
            axes.set(title=name, xlabel="Epoch", ylabel="Cross-entropy")
            axes.legend(lines, ["Training", "Validation"], frameon=False)

    return Picture("The paper's networks: loss in each of the ten folds.", draw)
