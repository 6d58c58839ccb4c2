"""Transform nodes as ITK transforms, and back.

ITK's direction, from fixed points to moving points, is Slicer's "from parent". A node that observes the transform
node is the moving one, and is shown on the fixed scan.
"""

from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
from vtkmodules.util import numpy_support
from vtkmodules.vtkCommonCore import vtkCollection
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform, vtkTransform

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, flip_ras_lps
from thermal_ablation.geometry.itk import grid_of, image_on
from thermal_ablation.registration.lattice import frame_to_ras
from thermal_ablation.registration.warp import Warp
from thermal_ablation.scene.images import matrix_from, vtk_matrix


def write_transform_node(node: Any, transform: sitk.Transform) -> None:
    """Takes linear transforms, displacement fields, and composites of them."""
    parts = _vtk_parts(transform)
    whole = vtkGeneralTransform()
    for part in parts:
        whole.Concatenate(part)
    node.SetAndObserveTransformFromParent(parts[0] if len(parts) == 1 else whole)


def transform_from_node(node: Any) -> sitk.Transform:
    """The node's own transform, without its parents'."""
    parts: Any = vtkCollection()
    slicer.vtkMRMLTransformNode.FlattenGeneralTransform(parts, node.GetTransformFromParent())
    whole = sitk.CompositeTransform(3)
    for part in reversed(list(parts)):  # ITK applies the last one first.
        part.Update()
        if part.IsA("vtkLinearTransform"):
            whole.AddTransform(Warp(matrix_from(part.GetMatrix)).to_itk())
        elif part.IsA("vtkOrientedGridTransform") and not part.GetInverseFlag():
            whole.AddTransform(_itk_field(part))
        else:
            raise InputError(f"{node.GetName()} is inverted, or is a spline. Convert it to a displacement field.")
    return whole


def _vtk_parts(transform: sitk.Transform) -> list[Any]:
    transform = transform.Downcast()
    if isinstance(transform, sitk.CompositeTransform):
        count = transform.GetNumberOfTransforms()
        return [part for index in range(count) for part in _vtk_parts(transform.GetNthTransform(index))]
    if isinstance(transform, sitk.DisplacementFieldTransform):
        return [_vtk_field(transform.GetDisplacementField())]
    if not transform.IsLinear():
        raise InputError(f"A {transform.GetName()} cannot be shown. Save it to a file, and load that in Slicer.")
    origin, *tips = flip_ras_lps([transform.TransformPoint(point) for point in flip_ras_lps(np.eye(4, 3, -1)).tolist()])
    linear = vtkTransform()
    linear.SetMatrix(vtk_matrix(np.vstack([np.column_stack([*(tips - origin), origin]), [0, 0, 0, 1]])))
    return [linear]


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
