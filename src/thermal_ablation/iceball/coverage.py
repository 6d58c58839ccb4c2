"""What lies deep enough inside the ice to be killed."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Volume
from thermal_ablation.measure.agreement import volume_ml
from thermal_ablation.measure.margin import Margin, measure_margin
from thermal_ablation.measure.shape import Shape


@dataclass(frozen=True)
class Coverage:
    """`margin` is to the visible edge. `uncovered` is the tumour less than the lethal depth inside it."""

    tumor: Volume
    margin: Margin
    uncovered: Volume

    @property
    def uncovered_ml(self) -> float | None:
        return None if self.margin.coverage is None else volume_ml(self.uncovered)

    @property
    def share(self) -> float | None:
        return None if self.uncovered_ml is None else max(1 - self.uncovered_ml / self.margin.tumor_ml, 0.0)


def depth_in(ice: Volume) -> Volume:
    """Millimetres inside the smooth edge of the ice, on a fine grid around it. The ice ends where its image does."""
    if not ice.array.any():
        return Volume(np.full((1, 1, 1), -1.0), ice.grid.crop((slice(1),) * 3))
    field = Shape(ice, in_plane=True).field
    # The nearest sample outside lies, on average, a third of a sample beyond the edge.
    beyond_mm = field.grid.spacing_mm.min() / 3
    return field.with_array(ndimage.distance_transform_edt(field.array > 0, field.grid.spacing_mm) - beyond_mm)


def measure_coverage(tumor: Volume, ice: Volume, depth: Volume, lethal_depth_mm: float) -> Coverage:
    margin = measure_margin(tumor, ice)
    mask = margin.tumor.mask
    uncovered = np.zeros_like(mask.array)
    if margin.minimal_margin_mm is None or margin.minimal_margin_mm < lethal_depth_mm:
        points_ras = mask.grid.to_ras(np.argwhere(mask.array))
        depths_mm = ndimage.map_coordinates(depth.array, depth.grid.to_index(points_ras).T, order=1, mode="nearest")
        uncovered[mask.array] = (depths_mm < lethal_depth_mm) | ~depth.grid.contains(points_ras)
    return Coverage(tumor, margin, mask.with_array(uncovered, f"{tumor.name}, not covered"))
