"""The tumour's surface, coloured by margin."""

from typing import TYPE_CHECKING, Any

import numpy as np

from thermal_ablation.measure.margin import Margin
from thermal_ablation.measure.shape import Shape
from thermal_ablation.report.content import Picture
from thermal_ablation.report.slices import UNKNOWN_COLOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Vermilion, yellow and blue stay apart for colour-blind readers.
MARGIN_COLORS = ("#d55e00", "#f0e442", "#0072b2", UNKNOWN_COLOR)
_PIXELS = 100
_FEWEST_DEPTHS = 40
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
        from matplotlib.colors import to_rgba_array

        colors = to_rgba_array(MARGIN_COLORS)[margin_classes(margin.surface_margins_mm, required_mm)]
        all_axes: Any = figure.subplots(1, len(_VIEWS))
        for axes, (title, (right, up)) in zip(all_axes, _VIEWS.items(), strict=True):
            is_hit, seen = _seen_points(margin.tumor, np.array(right), np.array(up))
            image = np.ones((*is_hit.shape, 4))
            image[is_hit] = colors[seen]
            image[is_hit, :3] *= 0.65 + 0.35 * np.abs(margin.surface.normals_ras[seen] @ np.cross(right, up))[:, None]
            axes.imshow(image, origin="lower", interpolation="bilinear")
            axes.set_title(title)
            axes.set_axis_off()
        keys = [all_axes[0].plot([], [], "o", color=color)[0] for color in MARGIN_COLORS]
        figure.legend(keys, margin_labels(required_mm), loc="outside lower center", ncols=4, frameon=False)

    return Picture("The tumour's surface, coloured by margin.", draw, (9.0, 2.9))


def _seen_points(tumor: Shape, right: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels' rays meet the tumour, and the index of the surface point that each meets first."""
    surface_ras, towards = tumor.surface.points_ras, np.cross(right, up)
    middle_ras = (surface_ras.min(axis=0) + surface_ras.max(axis=0)) / 2
    half_mm = 0.53 * np.ptp(surface_ras, axis=0).max()
    across_mm = np.linspace(-half_mm, half_mm, _PIXELS)
    screen_ras = middle_ras + across_mm[:, None] * right + across_mm[:, None, None] * up
    hit_mm = np.full((_PIXELS, _PIXELS), np.nan)
    # At least a step in every 2 mm, so that no ray passes through a small satellite.
    for depth_mm in np.linspace(half_mm, -half_mm, max(_FEWEST_DEPTHS, int(half_mm))):
        is_open = np.isnan(hit_mm)
        hit_mm[is_open] = np.where(tumor.contains(screen_ras[is_open] + depth_mm * towards), depth_mm, np.nan)
    is_hit = ~np.isnan(hit_mm)
    return is_hit, tumor.nearest(screen_ras[is_hit] + hit_mm[is_hit, None] * towards)[1]
