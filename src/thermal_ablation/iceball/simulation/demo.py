"""A drawn abdomen with a kidney tumour beside the colon, and its cryoablation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.iceball.simulation.case import Case, Conditions, freeze_at, scan_freeze

TUMOR_RAS = np.array([-72.0, -38.0, 0.0])
TOWARDS_SKIN = np.array([-0.8, -0.6, 0.1])
_TUMOR = (TUMOR_RAS, (10, 10, 9))
_COLON = ((-98, -5, 0), (11, 11, 70))
# Centre and semi-axes in RAS mm, and brightness. Later ones are drawn over earlier ones.
_ORGANS = (
    ((0, 0, 0), (138, 100, 400), 70),  # fat under the skin
    ((0, 0, 0), (130, 92, 400), 28),  # muscle
    ((0, 6, 0), (121, 81, 300), 52),  # fat
    ((58, 22, 30), (48, 42, 70), 40),  # liver
    ((0, -42, 0), (18, 17, 400), 34),  # spine
    ((-10, -12, 0), (9, 9, 400), 10),  # aorta
    ((-35, 36, 12), (24, 15, 24), 125),  # small bowel
    ((56, -32, -12), (24, 22, 48), 110),  # kidneys
    ((46, -25, -12), (10, 8, 18), 150),
    ((-56, -30, 4), (25, 23, 46), 110),
    ((-44, -21, 4), (10, 8, 18), 150),
    (*_TUMOR, 82),
    (*_COLON, 45),
    ((-98, -3, 0), (7, 6, 16), 2),  # gas in the colon
)
_DEMO_CONDITIONS = Conditions(marking_error_mm=1.0, shift_mm=3.0)


@dataclass(frozen=True)
class Demo:
    case: Case
    tumor: Volume
    colon: Volume


def drawn_abdomen(rng: np.random.Generator) -> Volume:
    grid = Grid.regular((40, 144, 192), (2.5, 1.5, 1.5), center_ras=(0, 0, 0))
    image = np.zeros(grid.shape, np.float32)
    for center_ras, semi_axes_mm, brightness in _ORGANS:
        image[_ellipsoid(grid, center_ras, semi_axes_mm)] = brightness
    texture = ndimage.gaussian_filter(rng.standard_normal(grid.shape, np.float32), 4 / grid.spacing_mm)
    return Volume(ndimage.gaussian_filter(image, 0.6) * (1 + 0.07 * texture / texture.std()), grid, "Abdomen")


def simulate_demo(seed: int = 0) -> Demo:
    """Three IceRod probes and five scans. The patient lies 3 mm from the baseline in each."""
    rng = np.random.default_rng(seed)
    grid = Grid.regular((18, 200, 272), (4, 1.0625, 1.0625), center_ras=(0, 0, 0))
    freeze = freeze_at(TUMOR_RAS, TOWARDS_SKIN, 3, "IceRod", rng)
    case = scan_freeze(freeze, drawn_abdomen(rng), grid, _DEMO_CONDITIONS, rng)
    return Demo(
        case, Volume(_ellipsoid(grid, *_TUMOR), grid, "Tumour"), Volume(_ellipsoid(grid, *_COLON), grid, "Colon")
    )


def _ellipsoid(grid: Grid, center_ras: ArrayLike, semi_axes_mm: ArrayLike) -> np.ndarray:
    """On an axial grid."""
    center, semi_axes = grid.to_index(center_ras), np.asarray(semi_axes_mm)[::-1] / grid.spacing_mm
    indices = np.indices(grid.shape, sparse=True)
    return np.less_equal(sum(((indices[axis] - center[axis]) / semi_axes[axis]) ** 2 for axis in range(3)), 1)
