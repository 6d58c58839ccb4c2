"""Surface distances against MONAI, and margins against exact geometry."""

import sys
from pathlib import Path

import numpy as np
import torch
from monai.metrics import compute_average_surface_distance, compute_hausdorff_distance
from monai.metrics.utils import get_edge_surface_distance
from timing import best_cpu_s

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.measure.agreement import compare
from thermal_ablation.measure.margin import measure_margin

sys.path.insert(0, str(Path(__file__).parents[1] / "Testing"))
from shapes import sphere_margin_errors_mm


def lumpy_ball(grid: Grid, radius_mm: float, shift_mm: float) -> Volume:
    z, y, x = (
        step * (np.arange(size, dtype=np.float32) - size / 2)
        for step, size in zip(grid.spacing_mm.tolist(), grid.shape, strict=True)
    )
    z, y, x = np.ix_(z, y, x - shift_mm)
    limit_mm = radius_mm * (1 + 0.08 * np.sin(4 * x / radius_mm + shift_mm) * np.cos(3 * y / radius_mm))
    return Volume(x**2 + y**2 + z**2 < limit_mm**2, grid)


def monai_distances(a: Volume, b: Volume) -> list[float]:
    """One pass for all three figures: MONAI's own metric functions would each repeat it."""
    masks = torch.from_numpy(a.array), torch.from_numpy(b.array)
    ways = get_edge_surface_distance(*masks, spacing=a.grid.spacing_mm.tolist(), symmetric=True)[1]
    return [
        float(torch.cat(ways).mean()),
        max(float(way.max()) for way in ways),
        max(float(way.quantile(0.95)) for way in ways),
    ]


def monai_metrics(a: Volume, b: Volume) -> None:
    """The same three figures, as MONAI's users get them."""
    pair = [torch.from_numpy(mask.array)[None, None] for mask in (a, b)]
    options = {"include_background": True, "spacing": a.grid.spacing_mm.tolist()}
    compute_average_surface_distance(*pair, symmetric=True, **options)
    for percentile in (None, 95):
        compute_hausdorff_distance(*pair, percentile=percentile, **options)


def race(spacing_mm: tuple[float, ...], radius_mm: float) -> None:
    grid = Grid.regular((200, 512, 512), spacing_mm)
    a, b = lumpy_ball(grid, radius_mm, 0), lumpy_ball(grid, radius_mm + 3, 2)
    monai_s, expected = best_cpu_s(lambda: monai_distances(a, b), 2)
    usual_s = best_cpu_s(lambda: monai_metrics(a, b), 1)[0]
    voxel_s, found = best_cpu_s(lambda: compare(a, b, voxel_centers=True), 2)
    smooth_s, margin_s = best_cpu_s(lambda: compare(a, b), 2)[0], best_cpu_s(lambda: measure_margin(a, b), 2)[0]
    apart_mm = np.abs(
        np.subtract([found.mda_mm or 0, found.hausdorff_mm or 0, found.hausdorff95_mm or 0], expected)
    ).max()
    print(f"{spacing_mm} mm, radius {radius_mm} mm: margin {margin_s:.2f} s; differs from MONAI by {apart_mm:.0e} mm")
    for name, peer_s in (("three calls", usual_s), ("one pass", monai_s)):
        print(
            f"  MONAI's {name}, {peer_s:.2f} s: voxel centres {peer_s / voxel_s:.1f}x, smooth {peer_s / smooth_s:.1f}x"
        )


if __name__ == "__main__":
    errors_mm = sphere_margin_errors_mm(500, seed=2027)
    print(
        f"Tilted 1 x 1 x 4 mm spheres: mean error {np.abs(errors_mm).mean():.2f} mm, from "
        f"{errors_mm.min():.2f} to {errors_mm.max():+.2f}"
    )
    for spacing in ((1.0, 0.8, 0.8), (2.5, 0.8, 0.8)):
        for radius in (20, 70):
            race(spacing, radius)
