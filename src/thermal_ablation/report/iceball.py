"""Pictures of probes and ice."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.coverage import Coverage
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.voxels import slices_first
from thermal_ablation.report import Picture, Table, slices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LETHAL_COLOR = "#4d79ff"
_PROBES_IN_A_ROW = 3


def ice_outlines(
    ice: Volume, lethal: Volume, coverages: Sequence[Coverage], structures: Sequence[Volume]
) -> list[slices.Outline]:
    return [
        slices.Outline("Visible ice", ice, slices.ZONE_COLOR),
        slices.Outline(lethal.name, lethal, LETHAL_COLOR, dashed=True),
        *(slices.Outline(each.tumor.name, each.tumor, slices.TUMOR_COLOR) for each in coverages),
        *(slices.Outline("Not covered", each.uncovered, slices.UNCOVERED_COLOR) for each in coverages),
        *(slices.Outline(each.name, each, slices.STRUCTURE_COLOR) for each in structures),
    ]


def ice_picture(
    title: str, scan: Volume, ice: Volume, lethal: Volume, coverage: Coverage | None, structures: Sequence[Volume]
) -> Picture:
    outlines = ice_outlines(ice, lethal, [coverage] if coverage else [], structures)
    worst_ras = coverage.margin.worst_point_ras if coverage else None
    caption = f"{title}." if worst_ras is None else f"{title}, through the smallest margin (+)."
    return slices.slice_picture(caption, scan, outlines, point_ras=worst_ras)


def plotted_columns(table: Table, unit: str) -> list[int]:
    """The columns of the table of scans that are worth plotting in this unit."""
    return [
        index
        for index, name in enumerate(table.columns)
        if name == f"Ice ({unit})" or (unit != "mL" and ": " in name and name.endswith(f"({unit})"))
    ]


def course_picture(table: Table, lethal_depth_mm: float) -> Picture:
    def draw(figure: "Figure") -> None:
        values = np.array(table.rows, float)
        # A second freeze may count its minutes from 0 again.
        across = 1 if (np.diff(values[:, 1]) > 0).all() else 0
        units = [unit for unit in ("mL", "%", "mm") if plotted_columns(table, unit)]
        all_axes: Any = figure.subplots(1, len(units), squeeze=False)[0]
        for axes, unit in zip(all_axes, units, strict=True):
            columns = plotted_columns(table, unit)
            lines = [
                axes.plot(values[:, across], values[:, column], marker="os^vD"[number % 5])[0]
                for number, column in enumerate(columns)
            ]
            labels = [table.columns[column] for column in columns]
            if unit == "mm":
                lines.append(axes.axhline(lethal_depth_mm, color="grey", linestyle=":"))
                labels.append("Lethal depth")
            axes.legend(lines, labels, fontsize="small", frameon=False)
            axes.set(xlabel=table.columns[across], ylabel=unit)

    return Picture("The course of the freeze. Coverage is an estimate, at the lethal depth.", draw, (9.0, 2.8))


def probe_picture(baseline: Volume, probes: Sequence[Probe]) -> Picture:
    rows = -(-len(probes) // _PROBES_IN_A_ROW)

    def draw(figure: "Figure") -> None:
        along_mm, across_mm = np.arange(-25, 75, 0.5), np.arange(-25, 25, 0.5)
        slice_axis, row_axis, _ = slices_first(baseline).grid.affine[:3, :3].T
        for number, probe in enumerate(probes, 1):
            sideways = np.cross(probe.direction, slice_axis + 1e-3 * row_axis)
            sideways /= np.linalg.norm(sideways)
            points = probe.tip_ras + along_mm[:, None] * probe.direction + across_mm[:, None, None] * sideways
            indices = np.moveaxis(baseline.grid.to_index(points), -1, 0)
            grey = ndimage.map_coordinates(baseline.array, indices, float, order=1, mode="grid-constant")
            axes = figure.add_subplot(rows, min(len(probes), _PROBES_IN_A_ROW), number)
            axes.imshow(grey, cmap="gray", vmin=0, extent=(-25, 75, -25, 25))
            axes.plot([0, 0], [-6, -3], [0, 0], [3, 6], color=slices.TUMOR_COLOR)
            axes.set_title(probe.name)
            axes.set_axis_off()

    return Picture(
        "The baseline along each probe, 100 mm long. The tip lies between the marks.", draw, (9.0, 2.0 * rows)
    )
