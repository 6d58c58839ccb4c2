"""The slice, with its antennas and regions."""

from typing import TYPE_CHECKING, Any

import numpy as np

from thermal_ablation.geometry import Volume
from thermal_ablation.microwave.setup import Setup
from thermal_ablation.report.content import Picture
from thermal_ablation.report.slices import STRUCTURE_COLOR, TUMOR_COLOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def anatomy_picture(caption: str, setup: Setup, contrast: Volume | None = None) -> Picture:
    def draw(figure: "Figure") -> None:
        axes: Any = figure.subplots()
        labels, cell_mm = setup.anatomy.array[0], setup.settings.cell_mm
        rows, columns = np.array(setup.body.shape) * cell_mm
        shown = {"origin": "lower", "extent": np.array([0, columns, 0, rows]) - cell_mm / 2}
        permittivity = np.r_[np.nan, setup.permittivity[0].real][labels]
        grey = axes.imshow(permittivity, cmap="gray", vmin=0, vmax=80, **shown)
        figure.colorbar(grey, label=f"Permittivity at {setup.settings.frequencies_ghz[0]:g} GHz", shrink=0.7)
        if contrast is not None and contrast.array.any():
            colored = axes.imshow(np.ma.masked_equal(contrast.array[0], 0), cmap="inferno", vmin=0, **shown)
            figure.colorbar(colored, label="Size of the change of contrast", shrink=0.7)
        for region, segment in zip(setup.regions, setup.region_segments, strict=True):
            color = TUMOR_COLOR if region.is_target else STRUCTURE_COLOR
            axes.contour(labels == segment + 1, [0.5], colors=color, linewidths=1, **shown)
            row, column = np.argwhere(setup.share_maps[segment])[-1] * cell_mm
            box = {"facecolor": "black", "alpha": 0.6, "pad": 1, "linewidth": 0}
            axes.text(column, row + 3, region.name, color=color, ha="center", bbox=box)
        axes.plot(*setup.antennas_mm.T[::-1], "o", color="#2a5d8f", markersize=13)
        for port, (row, column) in enumerate(setup.antennas_mm, 1):
            axes.text(column, row, str(port), color="white", ha="center", va="center", fontsize=8)
        axes.use_sticky_edges = False
        axes.autoscale()
        # An axial slice then reads as in Slicer, with the patient's right on the left.
        axes.invert_xaxis()
        axes.set(xlabel="mm", ylabel="mm")

    return Picture(caption, draw, (7.5, 4.6))
