"""The paper's images: the distorted Born operator of a square around each region, inverted by truncated SVD."""

import numpy as np

from thermal_ablation.geometry import Volume
from thermal_ablation.microwave.model import Fields
from thermal_ablation.microwave.setup import Setup


class TruncatedSvd:
    """All frequencies are stacked, for one change of contrast. `gains` is (frequency, channel).

    Each frequency's equation is divided by the k² before its integral, which favours low ones, where heat shows most.
    """

    def __init__(self, setup: Setup, fields: Fields, gains: np.ndarray | float = 1.0, rank: int = 1) -> None:
        self._grid = setup.cell_grid
        cell_numbers = np.cumsum(setup.body).reshape(setup.body.shape) - 1
        self._squares, self._factors = [], []
        self._weights = setup.settings.frequencies_hz[:, None] ** -2.0
        gains = gains * self._weights
        for segment in setup.region_segments:
            square = _square_around(setup.share_maps[segment] >= 0.5)
            inside = setup.body[square]
            operator = fields.sensitivity(cell_numbers[square].ravel()) * inside.ravel() * gains[..., None]
            left, sizes, right = np.linalg.svd(operator.reshape(-1, inside.size), full_matrices=False)
            self._squares.append((square, setup.share_maps[segment][square] > 0))
            self._factors.append((left[:, :rank].conj() / sizes[:rank], right[:rank].conj(), inside.shape))

    def images(self, changes: np.ndarray) -> list[np.ndarray]:
        """For each region, complex (..., row, column) images from (..., frequency, channel) changes."""
        stacked = (changes * self._weights).reshape(*changes.shape[:-2], -1)
        return [(stacked @ left @ right).reshape(*stacked.shape[:-1], *shape) for left, right, shape in self._factors]

    def volume(self, images: list[np.ndarray]) -> Volume:
        """The images' sizes within their regions. Outside, they show only where the field is strong."""
        sizes = np.zeros(self._grid.shape, np.float32)
        for (square, in_region), image in zip(self._squares, images, strict=False):
            sizes[0][square] = np.maximum(sizes[0][square], np.abs(image) * in_region)
        return Volume(sizes, self._grid, "Change of contrast")


def _square_around(mask: np.ndarray) -> tuple[slice, ...]:
    cells = np.argwhere(mask)
    sides = np.ptp(cells, axis=0) + 1
    side = max(int(sides.max()), 3)
    starts = (cells.min(axis=0) - (side - sides) // 2).clip(0, np.maximum(np.array(mask.shape) - side, 0))
    return tuple(slice(start, start + side) for start in starts)
