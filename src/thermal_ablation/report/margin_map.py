"""The tumour's surface, coloured by margin."""

from typing import TYPE_CHECKING, Any

import numpy as np

from thermal_ablation.measure.margin import Margin
from thermal_ablation.report.content import Picture
from thermal_ablation.report.slices import UNKNOWN_COLOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Vermilion, yellow and blue stay apart for colour-blind readers.
MARGIN_COLORS = ("#d55e00", "#f0e442", "#0072b2", UNKNOWN_COLOR)
_MOST_POINTS = 6000
# Screen right and screen up in RAS.
_VIEWS = {
    "From the front": ((-1, 0, 0), (0, 0, 1)),
    "From behind": ((1, 0, 0), (0, 0, 1)),
    "From the feet": ((-1, 0, 0), (0, 1, 0)),
    "From the head": ((1, 0, 0), (0, 1, 0)),
}


def margin_labels(required_mm: float) -> tuple[str, ...]:
    return "Uncovered", f"Under {required_mm:g} mm", f"{required_mm:g} mm or more", "Not seen"


def margin_classes(margins_mm: np.ndarray, required_mm: float) -> np.ndarray:
    """Indices into `MARGIN_COLORS` and `margin_labels`."""
    return np.where(np.isnan(margins_mm), 3, np.digitize(margins_mm, [0, required_mm]))


def margin_map(margin: Margin, required_mm: float) -> Picture:
    def draw(figure: "Figure") -> None:
        classes = margin_classes(margin.surface_margins_mm, required_mm)
        # Thinning never drops an uncovered point.
        shown = (np.arange(len(classes)) % (len(classes) // _MOST_POINTS + 1) == 0) | (classes == 0)
        points_ras, classes = margin.surface.points_ras[shown], classes[shown]
        # Each dot covers three times its share of the surface, in a picture that is about 120 points wide.
        dot_area = 3 * margin.surface.areas_mm2.sum() / len(points_ras) * (120 / np.ptp(points_ras, axis=0).max()) ** 2
        all_axes: Any = figure.subplots(1, len(_VIEWS))
        for axes, (title, (right, up)) in zip(all_axes, _VIEWS.items(), strict=True):
            order = np.argsort(points_ras @ np.cross(right, up))
            points, colors = points_ras[order], np.array(MARGIN_COLORS)[classes[order]]
            axes.scatter(points @ right, points @ up, c=colors, s=dot_area, linewidths=0)
            axes.set(title=title, aspect="equal")
            axes.margins(0.12)
            axes.set_axis_off()
        keys = [all_axes[0].plot([], [], "o", color=color)[0] for color in MARGIN_COLORS]
        figure.legend(keys, margin_labels(required_mm), loc="outside lower center", ncols=4, frameon=False)

    return Picture("The tumour's surface, coloured by margin.", draw, (9.0, 2.7))
