"""Transform nodes as ITK transforms, and back.

ITK's direction, from fixed points to moving points, is Slicer's "from parent". A node that observes the transform
node is the moving one, and is shown on the fixed scan.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
from vtkmodules.util import numpy_support
from vtkmodules.vtkCommonCore import vtkCollection, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform, vtkTransform

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume, flip_ras_lps
from thermal_ablation.geometry.itk import grid_of, image_on
from thermal_ablation.io.transform import parts_of, ras_matrix
from thermal_ablation.registration.lattice import frame_to_ras
from thermal_ablation.registration.warp import Warp
from thermal_ablation.scene.images import matrix_from, vtk_matrix

_MOST_SAMPLES_PER_AXIS = 48
_FINEST_SAMPLE_MM = 2.0


def write_transform_node(node: Any, transform: sitk.Transform) -> None:
    """Takes linear transforms, displacement fields, and composites of them."""
    parts = [_vtk_part(part) for part in parts_of(transform)]
    whole = vtkGeneralTransform()
    for part in parts:
        whole.Concatenate(part)
    node.SetAndObserveTransformFromParent(parts[0] if len(parts) == 1 else whole)


def transform_from_node(node: Any) -> sitk.Transform:
    """The node's own transform, without its parents'."""
    if (transform := _exact(node.GetTransformFromParent())) is None:
        raise InputError(f"{node.GetName()} is inverted, or is a spline. Convert it to a displacement field.")
    return transform


def read_below_warp(node: Any, read: Callable[[], Volume]) -> tuple[Volume, Any]:
    """What `read` gives of `node`, moved up to its first non-linear parent but not resampled; and that parent."""
    parent = warp = node.GetParentTransformNode()
    if parent is None or parent.IsTransformToWorldLinear():
        return read(), None
    to_warp = np.eye(4)
    while warp.IsLinear():
        to_warp, warp = matrix_from(warp.GetMatrixTransformToParent) @ to_warp, warp.GetParentTransformNode()
    node.SetAndObserveTransformNodeID(None)
    try:
        volume = read()
    finally:
        node.SetAndObserveTransformNodeID(parent.GetID())
    return replace(volume, grid=volume.grid.moved(to_warp)), warp


def transform_from_world(warp: Any, grids: Iterable[Grid]) -> sitk.Transform:
    """From the world to what lies under `warp`. A spline or an inverted field is sampled, around `grids`."""
    from_world = vtkGeneralTransform()
    warp.GetTransformFromWorld(from_world)
    if (exact := _exact(from_world)) is not None:
        return exact
    corners_ras = np.concatenate([grid_in_world(warp, grid).corners_ras for grid in grids])
    low_ras, high_ras = corners_ras.min(axis=0), corners_ras.max(axis=0)
    extent_mm = (high_ras - low_ras)[::-1]
    spacing_mm = np.maximum(extent_mm / _MOST_SAMPLES_PER_AXIS, _FINEST_SAMPLE_MM)
    samples = Grid.regular(np.ceil(extent_mm / spacing_mm) + 9, spacing_mm, center_ras=(low_ras + high_ras) / 2)
    points_ras = samples.points_ras()
    return sitk.DisplacementFieldTransform(image_on(flip_ras_lps(_moved(from_world, points_ras) - points_ras), samples))


def grid_in_world(warp: Any, grid: Grid) -> Grid:
    """`grid`'s own voxels, continued to where `warp` shows it."""
    to_world = vtkGeneralTransform()
    warp.GetTransformToWorld(to_world)
    probes_ras = grid.to_ras(np.indices((9, 9, 9)).reshape(3, -1).T / 8 * np.subtract(grid.shape, 1))
    indices = grid.to_index(_moved(to_world, probes_ras)).round()
    return grid.crop(tuple(map(slice, indices.min(axis=0).astype(int), indices.max(axis=0).astype(int) + 1)))


def _moved(transform: Any, points_ras: np.ndarray) -> np.ndarray:
    given, moved = vtkPoints(), vtkPoints()
    given.SetData(numpy_support.numpy_to_vtk(points_ras.reshape(-1, 3), deep=True))
    transform.TransformPoints(given, moved)
    return numpy_support.vtk_to_numpy(moved.GetData()).reshape(points_ras.shape).astype(float)


def _exact(transform: Any) -> sitk.Transform | None:
    """None unless every part is linear, or a displacement field that is not inverted."""
    parts: Any = vtkCollection()
    slicer.vtkMRMLTransformNode.FlattenGeneralTransform(parts, transform)
    whole = sitk.CompositeTransform(3)
    for part in reversed(list(parts)):  # ITK applies the last one first.
        part.Update()
        if part.IsA("vtkLinearTransform"):
            whole.AddTransform(Warp(matrix_from(part.GetMatrix)).to_itk())
        elif part.IsA("vtkOrientedGridTransform") and not part.GetInverseFlag():
            whole.AddTransform(_itk_field(part))
        else:
            return None
    return whole


def _vtk_part(part: sitk.Transform) -> Any:
    if isinstance(part, sitk.DisplacementFieldTransform):
        return _vtk_field(part.GetDisplacementField())
    if not part.IsLinear():
        raise InputError(f"A {part.GetName()} cannot be shown. Save it to a file, and load that in Slicer.")
    linear = vtkTransform()
    linear.SetMatrix(vtk_matrix(ras_matrix(part)))
    return linear


def _vtk_field(field: sitk.Image) -> Any:
    grid, image = grid_of(field), vtkImageData()
    image.SetDimensions(grid.shape[::-1])
    image.SetSpacing(grid.spacing_mm[::-1].tolist())
    image.SetOrigin(grid.affine[:3, 3].tolist())
    vectors_ras = flip_ras_lps(sitk.GetArrayViewFromImage(field)).reshape(-1, 3)
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(vectors_ras, deep=True))
    directions = np.eye(4)
    directions[:3, :3] = frame_to_ras(grid)[:3, 2::-1]
    part = slicer.vtkOrientedGridTransform()
    part.SetGridDirectionMatrix(vtk_matrix(directions))
    part.SetDisplacementGridData(image)
    part.SetInterpolationModeToCubic()  # As Slicer does with a file, so that a reopened scene shows the same.
    return part


def _itk_field(part: Any) -> sitk.Transform:
    image = part.GetDisplacementGrid()
    ijk_to_ras = matrix_from(lambda matrix: matrix.DeepCopy(part.GetGridDirectionMatrix())) * [*image.GetSpacing(), 1]
    ijk_to_ras[:3, 3] = image.GetOrigin()
    grid = Grid.from_ijk_to_ras(image.GetDimensions()[::-1], ijk_to_ras)
    stored = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(*grid.shape, 3)
    vectors_ras = stored * part.GetDisplacementScale() + part.GetDisplacementShift()
    return sitk.DisplacementFieldTransform(image_on(flip_ras_lps(vectors_ras), grid))
