"""The two scans at one resolution."""

import numpy as np

from thermal_ablation.registration.lattice import Lattice, frame_to_ras
from thermal_ablation.registration.sampling import Sampler
from thermal_ablation.registration.scan import Scan
from thermal_ablation.registration.separable import along_axes

_OWN_BLUR = 0.35  # What a scan already has, in its own voxels.
_INTERPOLATION_BLUR = 0.47  # A sampled Gaussian this wide blurs as much as linear interpolation does on average.
_COARSEST_POINTS = 13
_MOST_SOURCE_VOXELS = 2_000_000
_CELLS = 28_000


def level_steps_mm(lattice: Lattice) -> list[float]:
    """Coarse to fine. Large scans stop short of their own resolution: averaging voxels loses little."""
    steps_mm = [lattice.at_most(int(np.clip(lattice.size / 4, 1_200_000, 4_000_000)))]
    while lattice.size_mm / (2 * steps_mm[0]) >= _COARSEST_POINTS:
        steps_mm.insert(0, 2 * steps_mm[0])
    return steps_mm


def blur_mm(scan: Scan, step_mm: float) -> np.ndarray:
    """The Gaussian that brings a scan to the sharpness of a level."""
    return np.sqrt(np.maximum((step_mm / 2) ** 2 - (_OWN_BLUR * scan.grid.spacing_mm) ** 2, 0))


class Level:
    """`fixed` lies on `lattice`. Sums over neighbourhoods are kept on the coarser `cells`."""

    def __init__(self, fixed: Scan, moving: Scan, step_mm: float) -> None:
        self.lattice = fixed.lattice.coarser(step_mm)
        cell_voxels = 3.0 if fixed.is_flat else np.clip((self.lattice.size / _CELLS) ** (1 / 3), 2.2, 3.6)
        self.cells = self.lattice.coarser(cell_voxels * self.lattice.mean_step_mm)
        self._from_cells = self.cells.interpolating_to(self.lattice)
        self._to_cells = [(matrix / matrix.sum(axis=0)).T.copy() for matrix in self._from_cells]
        self.points_mm = self.lattice.points_mm()
        self.frame_to_ras = frame_to_ras(fixed.grid)

        # The scan that is interpolated keeps a finer lattice, where that costs little.
        source = moving.lattice.coarser(np.clip(moving.lattice.at_most(_MOST_SOURCE_VOXELS), step_mm / 1.5, step_mm))
        self._sampler = Sampler(moving.reduced(source, blur_mm(moving, step_mm)))
        self._ras_to_source = source.grid(moving.grid).inverse
        # Unequal sharpness pulls the fit towards whole voxels, so the fixed scan gets the other's blur too.
        source_step_mm = 1 / np.linalg.norm((self._ras_to_source @ self.frame_to_ras)[:3, :3], axis=0)
        sigma_mm = np.hypot(blur_mm(fixed, step_mm), source_step_mm * (source.size < moving.lattice.size) / 3)
        self.fixed = fixed.reduced(self.lattice, np.maximum(sigma_mm, _INTERPOLATION_BLUR * source_step_mm))

    def moving_at(self, rigid: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
        """The moving scan at (3, ...) points of the fixed frame, after a RAS matrix from fixed to moving."""
        matrix = (self._ras_to_source @ rigid @ self.frame_to_ras).astype(np.float32)
        indices = matrix[:3, :3] @ points_mm.reshape(3, -1)
        indices += matrix[:3, 3:]
        return self._sampler(indices).reshape(points_mm.shape[1:])

    def cell_means(self, values: np.ndarray) -> np.ndarray:
        return along_axes(values, self._to_cells)

    def spread(self, cell_values: np.ndarray) -> np.ndarray:
        return along_axes(cell_values.astype(np.float32, copy=False), self._from_cells)

    def blurred(self, cell_values: np.ndarray, sigma_cells: float) -> np.ndarray:
        return along_axes(cell_values, self.cells.blurring_to(self.cells, sigma_cells * self.cells.mean_step_mm))
