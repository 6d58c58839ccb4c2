"""A map from fixed points to moving points: a displacement field, then a rigid motion."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import SimpleITK as sitk

from thermal_ablation.geometry import Grid, Volume, flip_ras_lps
from thermal_ablation.geometry.grid import RAS_TO_LPS
from thermal_ablation.geometry.itk import image_on
from thermal_ablation.registration.calculus import IDENTITY, determinant, inverse_transposed, slopes
from thermal_ablation.registration.lattice import Lattice, apply_affine, frame_to_ras
from thermal_ablation.registration.sampling import Sampler

_RIM = 2  # Points of the field that continue its slope, so that it covers the scan's outermost voxels.
_FADE_SLOPE = 0.5
_INVERSE_TOLERANCE_MM = 0.005


@dataclass(frozen=True, eq=False)
class Field:
    """Displacements along the axes of `grid`, in millimetres, with shape (3, *grid.shape). Zero at its faces.

    Beyond a field ITK moves nothing, while Slicer repeats the field's faces. Zero faces make the two agree.
    """

    grid: Grid
    displacements_mm: np.ndarray

    @classmethod
    def fading(cls, grid: Grid, displacements_mm: np.ndarray) -> Self:
        """The field continued beyond `grid`, where it fades slowly enough not to fold."""
        values = np.pad(displacements_mm, [(0, 0), *[(_RIM, _RIM)] * 3], "reflect", reflect_type="odd")
        widths = np.zeros(3, int)
        for axis in range(3):
            outward_mm = np.abs(values[axis].take([0, -1], axis=axis)).max()
            widths[axis] = np.ceil(outward_mm / _FADE_SLOPE / grid.spacing_mm[axis]) + 2
        values = np.pad(values, [(0, 0), *zip(widths, widths, strict=True)], "edge")
        for axis, width in enumerate(widths):
            inward = np.arange(values.shape[axis + 1])
            fade = np.clip((np.minimum(inward, inward[::-1]) - 1) / (width - 1), 0, 1)
            np.moveaxis(values, axis + 1, -1)[...] *= fade.astype(np.float32)
        return cls(Lattice.of(grid).padded(widths + _RIM).grid(grid), values)

    @cached_property
    def _samplers(self) -> list[Sampler]:
        return [Sampler(component, extend=True) for component in self.displacements_mm]

    def _at(self, indices: np.ndarray) -> np.ndarray:
        return np.array([sample(indices) for sample in self._samplers])

    def move(self, points_ras: np.ndarray) -> np.ndarray:
        moved_mm = self._at(np.moveaxis(self.grid.to_index(points_ras), -1, 0))
        return points_ras + np.moveaxis(moved_mm, 0, -1) @ frame_to_ras(self.grid)[:3, :3].T

    def jacobian(self) -> np.ndarray:
        return slopes(self.displacements_mm, self.grid.spacing_mm) + IDENTITY

    def inverse(self) -> "Field":
        """By damped Newton steps at each point. The field maps its own box onto itself."""
        spacing_mm = self.grid.spacing_mm.astype(np.float32)[:, None]
        targets = np.indices(self.grid.shape, np.float32).reshape(3, -1)
        jacobian = self.jacobian().reshape(3, 3, -1)
        jacobian[:, :, determinant(jacobian) < 0.05] = IDENTITY[:, :, 0, 0]
        undo = inverse_transposed(jacobian)
        found_mm = -self.displacements_mm.reshape(3, -1)
        unsettled = np.flatnonzero(found_mm.any(axis=0))
        for attempt in range(60):
            indices = targets[:, unsettled] + found_mm[:, unsettled] / spacing_mm
            miss_mm = found_mm[:, unsettled] + self._at(indices)
            far = np.abs(miss_mm).max(axis=0) > _INVERSE_TOLERANCE_MM
            unsettled, miss_mm = unsettled[far], miss_mm[:, far]
            if not unsettled.size:
                break
            nearest = np.ravel_multi_index(tuple(np.rint(indices[:, far]).astype(int)), self.grid.shape, mode="clip")
            step_mm = np.einsum("ijn,jn->in", undo[:, :, nearest], miss_mm) * (1.0 if attempt < 5 else 0.5)
            found_mm[:, unsettled] -= step_mm / np.maximum(np.abs(step_mm / spacing_mm).max(axis=0) / 2, 1)
        return Field(self.grid, found_mm.reshape(self.displacements_mm.shape))

    def to_itk(self) -> sitk.Transform:
        vectors_ras = np.moveaxis(self.displacements_mm, 0, -1) @ frame_to_ras(self.grid)[:3, :3].T
        return sitk.DisplacementFieldTransform(image_on(flip_ras_lps(vectors_ras), self.grid))


@dataclass(frozen=True, eq=False)
class Warp:
    """`rigid` is a RAS matrix. Without `field`, the map is rigid."""

    rigid: np.ndarray
    field: Field | None = None

    @classmethod
    def of(cls, rigid: np.ndarray, grid: Grid, displacements_mm: np.ndarray) -> Self:
        return cls(rigid, Field.fading(grid, displacements_mm))

    def move(self, points_ras: np.ndarray) -> np.ndarray:
        return apply_affine(self.rigid, self.field.move(points_ras) if self.field else points_ras)

    def inverse(self) -> "Warp":
        """Of the same form: the inverse field, carried along by the rigid motion, comes first."""
        rigid = np.linalg.inv(self.rigid)
        if self.field is None:
            return Warp(rigid)
        return Warp(rigid, Field(self.field.grid.moved(self.rigid), self.field.inverse().displacements_mm))

    def volume_ratios(self) -> Volume | None:
        """The Jacobian determinant: moving volume over fixed volume. None for a rigid map."""
        return Volume(determinant(self.field.jacobian()), self.field.grid, "Jacobian") if self.field else None

    def to_itk(self) -> sitk.Transform:
        lps = RAS_TO_LPS @ self.rigid @ RAS_TO_LPS
        rigid = sitk.AffineTransform(lps[:3, :3].ravel().tolist(), lps[:3, 3].tolist())
        return sitk.CompositeTransform([rigid, self.field.to_itk()]) if self.field else rigid
