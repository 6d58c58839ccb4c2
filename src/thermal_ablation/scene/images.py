"""VTK images as volumes in the world's coordinates, and back."""

from typing import Any

import numpy as np
import slicer
from vtkmodules.util import numpy_support
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from thermal_ablation.geometry import Grid, Volume, bounding_box


def matrix_from(fill: Any) -> np.ndarray:
    """The array that a VTK getter, such as `node.GetIJKToRASMatrix`, fills in."""
    matrix = vtkMatrix4x4()
    fill(matrix)
    return np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])


def vtk_matrix(array: np.ndarray) -> Any:
    matrix = vtkMatrix4x4()
    matrix.DeepCopy(array.ravel().tolist())
    return matrix


def voxels_of(image: Any) -> np.ndarray:
    """A view of a VTK image's voxels, valid only while the image is unchanged."""
    shape = tuple(max(size, 0) for size in image.GetDimensions()[::-1])
    scalars = image.GetPointData().GetScalars()
    return numpy_support.vtk_to_numpy(scalars).reshape(shape) if scalars and all(shape) else np.zeros(shape, np.uint8)


def fill_image(image: Any, array: np.ndarray) -> Any:
    array = np.ascontiguousarray(array)
    image.SetDimensions(array.shape[::-1])
    flat = (array.view(np.uint8) if array.dtype == bool else array).ravel()
    # A copy: VTK would keep a shared array, and so a patient's images, after the scene has closed.
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(flat, deep=True))
    return image


def oriented_image(volume: Volume) -> Any:
    image = fill_image(slicer.vtkOrientedImageData(), volume.array)
    image.SetImageToWorldMatrix(vtk_matrix(volume.grid.ijk_to_ras))
    return image


def grid_of_extent(image: Any, ijk_to_ras: np.ndarray) -> Grid:
    """A VTK image's indices need not start at 0."""
    extent = np.reshape(image.GetExtent(), (3, 2))[::-1]
    return Grid.from_ijk_to_ras((1, 1, 1), ijk_to_ras).crop(tuple(slice(first, last + 1) for first, last in extent))


def in_world(volume: Volume, node: Any, *, is_map: bool = False) -> Volume:
    """`volume` after `node`'s parent transforms. Only a non-linear one resamples it.

    A map keeps its exact values, since wrapped phase and dose must not be averaged, and is NaN where it does not reach.
    """
    parent = node.GetParentTransformNode()
    if parent is None:
        return volume
    if parent.IsTransformToWorldLinear():
        return Volume(volume.array, volume.grid.moved(matrix_from(parent.GetMatrixTransformToWorld)), volume.name)
    is_mask = volume.array.dtype == bool
    box = bounding_box(volume.array, 4) if is_mask else None
    local = volume.crop(box) if box else volume
    local = local.with_array(local.array.astype(np.float32)) if is_map else local
    image, to_world = oriented_image(local), vtkGeneralTransform()
    parent.GetTransformToWorld(to_world)
    is_linear, outside = not (is_mask or is_map), [np.nan if is_map else 0.0] * 4
    slicer.vtkOrientedImageDataResample.TransformOrientedImage(image, to_world, False, False, is_linear, outside)
    grid = grid_of_extent(image, matrix_from(image.GetImageToWorldMatrix))
    warped = Volume(voxels_of(image).astype(local.array.dtype), grid, volume.name)
    # The warp leaves a blank border, which would hide that the mask was cut off by its image.
    was_cut = is_mask and any(local.array.take([0, -1], axis).any() for axis in range(3))
    return warped.crop(tight) if was_cut and (tight := bounding_box(warped.array)) else warped


def name_of(node: Any) -> str:
    """What outputs may call a node. Slicer names volumes from DICOM after their header, so those go unnamed."""
    return "DICOM image" if node.GetAttribute("DICOM.instanceUIDs") else node.GetName()
