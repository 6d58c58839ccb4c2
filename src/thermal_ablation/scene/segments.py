"""Segments as masks, and back."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkImageData

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume, bounding_box
from thermal_ablation.scene.images import grid_of_extent, in_world, matrix_from, oriented_image, voxels_of, vtk_matrix

LABELMAP = "Binary labelmap"
_REFERENCE_GEOMETRY = "Reference image geometry"


@dataclass(frozen=True)
class Segment:
    """One segment of a segmentation node."""

    node: Any
    id: str

    @classmethod
    def named(cls, node: Any, name: str) -> "Segment":
        found = node.GetSegmentation().GetSegmentIdBySegmentName(name)
        if not found:
            raise InputError(f"{node.GetName()} has no segment named {name}.")
        return cls(node, found)

    @property
    def vtk(self) -> Any:
        """The vtkSegment, or None once it has been deleted."""
        return self.node.GetSegmentation().GetSegment(self.id)

    @property
    def name(self) -> str:
        return self.vtk.GetName()

    def tag(self, name: str) -> str | None:
        value: Any = reference("")
        return value.get() if self.vtk.GetTag(name, value) else None


def all_segments(scene: Any) -> list[Segment]:
    nodes = scene.GetNodesByClass("vtkMRMLSegmentationNode")
    nodes.UnRegister(None)
    return [Segment(node, id) for node in nodes for id in node.GetSegmentation().GetSegmentIDs()]


def mask_from_segment(segment: Segment) -> Volume:
    """The segment alone, where the views show it, on the whole grid that it was drawn on."""
    drawn = _drawn(segment)
    whole = _reference_grid(segment.node) or _grid_of_matching_volume(segment)
    if drawn is None:
        whole = whole or Grid.regular((1, 1, 1))
        return in_world(Volume(np.zeros(whole.shape, bool), whole, segment.name), segment.node)
    # Slicer crops segments. Only the whole grid shows whether one is really cut off by its image.
    low, high = np.full(3, -2), np.array(drawn.grid.shape) + 2
    if whole is not None:
        corners = drawn.grid.to_index(whole.corners_ras)
        first, last = np.rint(corners.min(axis=0) + 0.5).astype(int), np.rint(corners.max(axis=0) + 0.5).astype(int)
        # A segment that goes beyond the reference image was not cut by it.
        low, high = np.where(first > 0, low, first), np.where(last < drawn.grid.shape, high, last)
    grid = drawn.grid.crop(tuple(map(slice, low, high)))
    array = np.zeros(grid.shape, bool)
    array[tuple(map(slice, -low, drawn.grid.shape - low))] = drawn.array
    return in_world(Volume(array, grid, segment.name), segment.node)


def _drawn(segment: Segment) -> Volume | None:
    """The segment's own voxels, tightly cropped, before any transform."""
    if not segment.node.CreateBinaryLabelmapRepresentation():
        raise InputError(f"The segment {segment.name} cannot be converted to voxels.")
    layer = segment.vtk.GetRepresentation(LABELMAP)
    inside = voxels_of(layer) == segment.vtk.GetLabelValue()
    box = bounding_box(inside) if inside.size else None
    return (box and Volume(inside, grid_of_extent(layer, matrix_from(layer.GetImageToWorldMatrix))).crop(box)) or None


def _reference_grid(node: Any) -> Grid | None:
    image = slicer.vtkOrientedImageData()
    text = node.GetSegmentation().GetConversionParameter(_REFERENCE_GEOMETRY)
    if not text or not slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, image, False):
        return None
    return grid_of_extent(image, matrix_from(image.GetImageToWorldMatrix))


def _grid_of_matching_volume(segment: Segment) -> Grid | None:
    """An imported label map leaves no reference geometry, but its voxels keep the indices of the image they lay on."""
    ijk_to_ras = matrix_from(segment.vtk.GetRepresentation(LABELMAP).GetImageToWorldMatrix)
    for node in segment.node.GetScene().GetNodes():
        image = node.GetImageData() if node.IsA("vtkMRMLVolumeNode") else None
        if image and np.allclose(matrix_from(node.GetIJKToRASMatrix), ijk_to_ras, atol=1e-3):
            return grid_of_extent(image, ijk_to_ras)
    return None


def segment_checksum(segment: Segment) -> str:
    """Of the voxels alone. It survives saving, which may crop a segment or move it to another layer."""
    drawn = _drawn(segment)
    return "empty" if drawn is None else f"{drawn.grid.shape}{zlib.crc32(np.packbits(drawn.array).data)}"


def write_segment(node: Any, id: str, mask: Volume, color: str, *, whole: Grid | None = None) -> Segment:
    """Add or replace a segment, named as the mask is. If `mask` is a crop, `whole` is its image's grid."""
    segmentation = node.GetSegmentation()
    modifying = node.StartModify()
    whole = whole or mask.grid
    geometry = vtkImageData()
    geometry.SetDimensions(whole.shape[::-1])
    segmentation.SetConversionParameter(
        _REFERENCE_GEOMETRY,
        slicer.vtkSegmentationConverter.SerializeImageGeometry(vtk_matrix(whole.ijk_to_ras), geometry),
    )
    box = bounding_box(mask.array)
    # Slicer's filters log errors for a labelmap with no voxels, or only one.
    kept = mask.crop(box) if box else Volume(np.zeros((2, 2, 2), bool), whole.crop((slice(0, 2),) * 3))
    labelmap = oriented_image(kept)
    start = np.rint(whole.to_index(kept.grid.to_ras([0, 0, 0]))).astype(int)[::-1]
    labelmap.SetImageToWorldMatrix(vtk_matrix(whole.ijk_to_ras))
    labelmap.SetExtent(np.stack([start, start + labelmap.GetDimensions() - 1], axis=1).ravel().tolist())
    if segmentation.GetSegment(id) is None:
        added = slicer.vtkSegment()
        added.SetName(mask.name)
        added.SetColor(*rgb(color))
        added.AddRepresentation(LABELMAP, labelmap)
        is_written = segmentation.AddSegment(added, id)
    else:
        segmentation.GetSegment(id).SetName(mask.name)
        segmentation.SeparateSegmentLabelmap(id)
        is_written = slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, node, id)
    node.EndModify(modifying)
    if not is_written:
        raise InputError(f"The segment {mask.name} could not be written to {node.GetName()}.")
    return Segment(node, id)


def rgb(color: str) -> tuple[float, ...]:
    return tuple(part / 255 for part in bytes.fromhex(color.removeprefix("#")))
