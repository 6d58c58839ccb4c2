"""Pictures of slices through a point, with overlays and outlines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.report.content import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TUMOR_COLOR = "#f2c200"
ZONE_COLOR = "#00c2e0"
UNCOVERED_COLOR = "#ff3b30"
STRUCTURE_COLOR = "#e06bff"
UNKNOWN_COLOR = "#b0b0b0"

_PIXELS = 240
# Screen right and screen up in RAS, as radiologists read them.
_VIEWS = {"Axial": ((-1, 0, 0), (0, 1, 0)), "Coronal": ((-1, 0, 0), (0, 0, 1)), "Sagittal": ((0, -1, 0), (0, 0, 1))}


@dataclass(frozen=True)
class Outline:
    """The edge of a mask, or an image's contour at `level`."""

    label: str
    volume: Volume
    color: str
    dashed: bool = False
    level: float = 0.5


@dataclass(frozen=True)
class Overlay:
    """Colour over the background, clear below `low`."""

    label: str
    volume: Volume
    low: float
    high: float
    colormap: str = "inferno"


def slice_picture(
    caption: str,
    background: Volume | None,
    outlines: Sequence[Outline] = (),
    *,
    overlay: Overlay | None = None,
    point_ras: ArrayLike | None = None,
) -> Picture:
    """Three views framed on the outlined masks; one view for a single slice. `point_ras` is marked and cut through."""
    return Picture(caption, lambda figure: _draw(figure, background, outlines, overlay, point_ras), (9.0, 3.7))


def _draw(
    figure: "Figure", background: Volume | None, outlines: Sequence[Outline], overlay: Overlay | None, point_ras: Any
) -> None:
    volumes = [background, overlay.volume if overlay else None, *(outline.volume for outline in outlines)]
    grid = next(volume.grid for volume in volumes if volume is not None)
    middle_ras, width_mm = _framing(grid, outlines)
    through_ras = middle_ras if point_ras is None else np.asarray(point_ras, float)
    views = _views(grid)
    steps_mm = np.linspace(-width_mm / 2, width_mm / 2, _PIXELS)
    shown = {"origin": "lower", "extent": (-width_mm / 2, width_mm / 2) * 2}
    all_axes: Any = figure.subplots(1, len(views), squeeze=False)[0]
    low, high = _window(background)
    high += (high - low) * bool(overlay)  # Colours read better on a dim image.
    for axes, (title, (right, up)) in zip(all_axes, views.items(), strict=True):
        normal = np.cross(right, up)
        center_ras = middle_ras + normal * ((through_ras - middle_ras) @ normal)
        points = center_ras + steps_mm[None, :, None] * right + steps_mm[:, None, None] * up
        grey = (
            np.zeros(points.shape[:2]) if background is None else np.nan_to_num(_sample(background, points), nan=-1e9)
        )
        axes.imshow(grey, cmap="gray", vmin=low, vmax=high, **shown)
        if overlay:
            values = _sample(overlay.volume, points)
            values[values < overlay.low] = np.nan
            colored = axes.imshow(
                values, cmap=overlay.colormap, vmin=overlay.low, vmax=overlay.high, alpha=0.7, **shown
            )
        for outline in outlines:
            values = np.nan_to_num(_sample(outline.volume, points))
            if values.min() < outline.level < values.max():
                style = {"colors": outline.color, "linestyles": "--" if outline.dashed else "-", "linewidths": 1.3}
                axes.contour(steps_mm, steps_mm, values, [outline.level], **style)
        if point_ras is not None:
            axes.plot((through_ras - center_ras) @ right, (through_ras - center_ras) @ up, "w+", markersize=12)
        axes.set_title(f"{title}, {width_mm:.0f} mm wide")
        axes.set_axis_off()
    if overlay:
        figure.colorbar(colored, ax=all_axes, label=overlay.label, shrink=0.8)
    if outlines:
        keys = [all_axes[0].plot([], [], "--" if line.dashed else "-", color=line.color)[0] for line in outlines]
        labels = [outline.label for outline in outlines]
        figure.legend(keys, labels, loc="outside lower center", ncols=min(len(keys), 5), frameon=False)


def _views(grid: Grid) -> dict[str, np.ndarray]:
    if 1 not in grid.shape:
        return {title: np.array(directions, float) for title, directions in _VIEWS.items()}
    directions = (grid.affine[:3, :3] / grid.spacing_mm).T
    down, right = np.delete(directions, grid.shape.index(1), axis=0)
    return {"Imaged plane": np.array([right, -down])}


def _framing(grid: Grid, outlines: Sequence[Outline]) -> tuple[np.ndarray, float]:
    corners = [
        outline.volume.grid.crop(box).corners_ras
        for outline in outlines
        if outline.color not in (STRUCTURE_COLOR, UNKNOWN_COLOR)
        and (box := bounding_box(outline.volume.array > outline.level))
    ]
    bounds = np.concatenate(corners) if corners else grid.corners_ras
    width_mm = float(np.ptp(bounds, axis=0).max())
    return (bounds.min(axis=0) + bounds.max(axis=0)) / 2, max(1.5 * width_mm, 40.0) if corners else width_mm


def _window(background: Volume | None) -> tuple[float, float]:
    if background is None:
        return 0.0, 1.0
    values = background.array.ravel()[:: max(background.array.size // 100_000, 1) | 1].astype(float)
    low, high = np.percentile(np.nan_to_num(values, posinf=0, neginf=0), [0.5, 99.5])
    return low, max(high, low + 1e-6)


def _sample(volume: Volume, points_ras: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    indices = np.moveaxis(volume.grid.to_index(points_ras), -1, 0)
    values = ndimage.map_coordinates(volume.array, indices, output=np.float32, order=1, mode="nearest")
    return np.where(volume.grid.contains(points_ras), values, np.nan)
