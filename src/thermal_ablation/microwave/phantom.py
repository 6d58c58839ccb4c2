"""A neck of our own, made of ellipses, with the paper's tumour, cord and antennas."""

import numpy as np

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.setup import PIXELS_PER_CELL, Region, Setup
from thermal_ablation.microwave.tissues import match_tissue

# Painted in this order. Each is a centre (right, anterior) and two half-axes, in mm.
_ELLIPSES: dict[str, list[tuple[float, float, float, float]]] = {
    "Skin": [(0, 0, 54, 52)],
    "Fat": [(0, 0, 52.2, 50.2)],
    "Muscle": [(0, 0.5, 48.5, 46)],
    "Cortical bone": [(0, 3, 14, 9.5), (0, -12, 15, 11), (0, -26, 4, 9), (17, -2, 7, 4), (-17, -2, 7, 4)],
    "Cancellous bone": [(0, 4, 11.5, 6.5)],
    "CSF": [(0.9, -11.7, 9, 7)],
    "Cord": [(0.9, -11.7, 5.4, 4.2)],
    "Blood": [(28, 18, 3.6, 3.6), (-28, 18, 3.6, 3.6), (36, 11, 5, 4), (-36, 11, 5, 4)],
    "Thyroid": [(14.5, 31, 8, 10), (-14.5, 31, 8, 10), (0, 41, 12, 3.5)],
    "Oesophagus": [(-2, 17.5, 7, 3.5)],
    "Trachea": [(0, 30.5, 9.5, 9)],
    "Airway": [(0, 30.5, 7, 6.5)],
    "Tumor": [(14.4, 34.2, 4.5, 4.5)],
}
# From the front. The gaps leave room for applicators at the front and at each side.
_ANTENNA_DEGREES = (22, 44, 66, 115, 141, 167, 193, 219, 245, 294, 316, 338)
_ANTENNA_HALF_AXES_MM = (64, 62)


def neck_phantom(settings: SetupSettings | None = None) -> Setup:
    """108 × 104 mm, with a tumour of radius 4.5 mm in the thyroid and 12 antennas 10 mm from the skin."""
    settings = settings or SetupSettings()
    pixels = (2 * round(54 / settings.cell_mm) + 1) * PIXELS_PER_CELL
    grid = Grid.regular((1, pixels, pixels), settings.cell_mm / PIXELS_PER_CELL, center_ras=(0, 0, 0))
    right, anterior, _ = np.moveaxis(grid.points_ras(), -1, 0)
    labels = np.zeros(grid.shape, np.uint8)
    for label, ellipses in enumerate(_ELLIPSES.values(), 1):
        for x, y, half_x, half_y in ellipses:
            labels[np.hypot((right - x) / half_x, (anterior - y) / half_y) <= 1] = label
    angles = np.radians(_ANTENNA_DEGREES)
    antennas = np.column_stack([np.sin(angles), np.cos(angles), 0 * angles]) * [*_ANTENNA_HALF_AXES_MM, 0]
    tissues = {name: str(match_tissue(name)) for name in _ELLIPSES}
    regions = Region.target("Tumor"), Region.protected("Cord")
    return Setup(Volume(labels, grid, "Neck phantom"), tissues, antennas, regions, settings)
