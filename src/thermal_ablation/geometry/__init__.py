"""Voxels and where they are. Arrays are in (slice, row, column) order; points are RAS millimetres."""

from thermal_ablation.geometry.grid import Box, Grid, bounding_box, flip_ras_lps
from thermal_ablation.geometry.volume import Series, Volume

__all__ = ["Box", "Grid", "Series", "Volume", "bounding_box", "flip_ras_lps"]
