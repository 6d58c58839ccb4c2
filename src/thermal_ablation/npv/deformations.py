"""New deformations from the principal components of a cohort's own.

A field has shape (3, NODES, NODES, NODES): millimetres along a case's array axes, at nodes that span its grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from thermal_ablation.geometry import Grid, flip_ras_lps

NODES = 12
_RIGID_BELOW_MM = 0.01
_LEAST_JACOBIAN = 0.2


def nonrigid_field_mm(transform: sitk.Transform, grid: Grid) -> np.ndarray | None:
    """What `transform` does beyond its best rigid fit; None if that is nothing."""
    # Cell centres keep the nodes off the border, where a stored displacement field falls to zero.
    fractions = (np.indices((NODES,) * 3).reshape(3, -1).T + 0.5) / NODES
    points = grid.to_ras(fractions * grid.shape - 0.5)
    moved = flip_ras_lps([transform.TransformPoint(point) for point in flip_ras_lps(points).tolist()])
    points, moved = points - points.mean(axis=0), moved - moved.mean(axis=0)
    residual_mm = Rotation.align_vectors(points, moved)[0].apply(moved) - points
    if np.abs(residual_mm).max() < _RIGID_BELOW_MM:
        return None
    return np.linalg.solve(grid.affine[:3, :3] / grid.spacing_mm, residual_mm.T).reshape(3, *(NODES,) * 3)


def least_jacobian(field_mm: np.ndarray, extent_mm: np.ndarray) -> float:
    gradients = np.array([np.gradient(component, *(extent_mm / NODES)) for component in field_mm])
    return float(np.linalg.det(np.moveaxis(gradients, (0, 1), (-2, -1)) + np.eye(3)).min())


@dataclass(frozen=True, eq=False)
class DeformationModes:
    """`modes_mm` are scaled by their standard deviations. `explained` is every component's share of the variance."""

    mean_mm: np.ndarray
    modes_mm: np.ndarray
    explained: np.ndarray

    def sample(self, random: np.random.Generator, extent_mm: np.ndarray) -> np.ndarray:
        """A random field, weakened until it does not fold a block of this extent."""
        field_mm = self.mean_mm + np.tensordot(random.standard_normal(len(self.modes_mm)), self.modes_mm, 1)
        while least_jacobian(field_mm, extent_mm) < _LEAST_JACOBIAN:
            field_mm /= 2
        return field_mm


def fit_modes(fields_mm: Sequence[np.ndarray], components: int) -> DeformationModes | None:
    """None if the fields are too few, or all alike."""
    if len(fields_mm) < 2:
        return None
    rank = len(fields_mm) - 1
    mean_mm = np.mean(fields_mm, axis=0)
    _, singular, axes = np.linalg.svd((fields_mm - mean_mm).reshape(len(fields_mm), -1), full_matrices=False)
    variances = singular[:rank] ** 2 / rank
    if not variances.any():
        return None
    modes_mm = (np.sqrt(variances)[:, None] * axes[:rank])[:components]
    return DeformationModes(mean_mm, modes_mm.reshape(-1, *mean_mm.shape), variances / variances.sum())
