"""Values against time."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from thermal_ablation.report.content import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINE_STYLES = ("-", "--", "-.", ":")


def curve_picture(caption: str, times_s: Any, curves: Mapping[str, np.ndarray], unit: str) -> Picture:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        lines = [axes.plot(times_s, values, _LINE_STYLES[at % 4])[0] for at, values in enumerate(curves.values())]
        axes.set(xlabel="Time (s)", ylabel=unit)
        axes.legend(lines, list(curves), frameon=False)

    return Picture(caption, draw, (9.0, 2.4))
