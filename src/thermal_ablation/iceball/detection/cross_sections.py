"""Sampling the image across lines, in a slab that may end just beside them."""

import numpy as np

from thermal_ablation.iceball.detection.image import NeedleImage

_CLEAR_MM = 1.1
_LEAST_BESIDE_MM = 2.6


class CrossSections:
    """The signal around lines. A step of one column, within the slices, or of one row leads just clear of the void."""

    def __init__(
        self, image: NeedleImage, centers: np.ndarray, directions: np.ndarray, along_mm: np.ndarray, radius_mm: float
    ) -> None:
        grid, self._image, self._radius_mm = image.grid, image, radius_mm
        self.on_line = image.indices_along(centers, directions, along_mm).astype(np.float32)
        self.steepness = np.abs(directions @ image.normal)[:, None]
        sideways = np.cross(directions, image.normal) + 1e-6 * grid.affine[:3, 1]
        sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
        upwards = np.cross(directions, sideways)
        beside_mm = max(1.2 * radius_mm + _CLEAR_MM, _LEAST_BESIDE_MM)
        above_mm = beside_mm + 0.6 * grid.spacing_mm[0] * np.abs(upwards @ image.normal)
        self.columns_per_row = above_mm[:, None] / beside_mm
        self._column, self._row = (
            (grid.inverse[:3, :3] @ step.T)[..., None] for step in (beside_mm * sideways, above_mm[:, None] * upwards)
        )
        self._clear_below, self._clear_above = (self._leads_clear(row * self._row[0]) for row in (-1, 1))
        self.is_one_sided = ~(self._clear_below & self._clear_above) & (grid.shape[0] > 2)

    def at(self, row: float, column: float | np.ndarray) -> np.ndarray:
        indices = self.on_line + (row * self._row + column * self._column)
        return np.maximum(self._image.sample(self._image.signal, indices, mode="nearest"), 0.55 * self._image.noise)

    def is_seen(self) -> np.ndarray:
        """In the body, and not along the image's side, which many scanners leave dark."""
        last = np.array(self._image.grid.shape[1:])[:, None, None] - 1
        has_room = np.minimum(self.on_line[1:], last - self.on_line[1:]) > np.abs(self._column[1:]) - 0.5
        return has_room.all(axis=0) & (self._image.sample(self._image.body, self.on_line, order=0) > 0)

    def where_clear(
        self, below: np.ndarray, above: np.ndarray, neither: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where the slab ends on one side, the other side stands for both."""
        below = np.where(self._clear_below, below, np.where(self._clear_above, above, neither))
        return below, np.where(self._clear_above, above, below)

    def filled_share(self) -> np.ndarray:
        """How much of the sampled slices' thickness the void fills: half as much where it lies between two."""
        reach = self._radius_mm / self._image.grid.spacing_mm[0] / np.sqrt(np.maximum(1 - self.steepness**2, 0.01))
        offset = self.on_line[0] % 1

        def filled(distance: np.ndarray) -> np.ndarray:
            return np.maximum(np.minimum(distance + reach, 0.5) - np.maximum(distance - reach, -0.5), 0)

        return (1 - offset) * filled(offset) + offset * filled(1 - offset)

    def _leads_clear(self, step_slices: np.ndarray) -> np.ndarray:
        wanted = self.on_line[0] + step_slices
        short = np.abs(np.clip(wanted, 0, self._image.grid.shape[0] - 1) - wanted)
        return short < np.maximum(np.abs(step_slices) - 0.8, 0.5)
