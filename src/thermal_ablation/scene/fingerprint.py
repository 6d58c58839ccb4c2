"""Whether a result's inputs are still what they were, also after the scene has been saved and reopened."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from thermal_ablation.scene.images import matrix_from, voxels_of
from thermal_ablation.scene.segments import LABELMAP, Segment, segment_checksum
from thermal_ablation.scene.volumes import proxy_of
from thermal_ablation.settings import Settings

_PROBE_POINTS_RAS = np.random.default_rng(0).uniform(-150, 150, (64, 3)).tolist()
_MOST_REMEMBERED = 20_000
# By VTK's modification times, which no two changes share.
_checksums: dict[Any, Any] = {}


def fingerprint(*sources: Any) -> str:
    """Of nodes, segments, settings, plain values and lists of these. It is quick while nothing has changed."""
    return str(zlib.crc32(repr(_content(sources)).encode()))


def _content(source: Any) -> Any:
    if isinstance(source, list | tuple):
        return [_content(each) for each in source]
    if isinstance(source, Settings):
        return [float(value) if isinstance(value, int) else value for value in source.to_dict().values()]
    if isinstance(source, Segment):
        layer = source.vtk.GetRepresentation(LABELMAP) or source.vtk
        voxels = _remembered((layer.GetMTime(), source.id), lambda: segment_checksum(source))
        return voxels, _placement(source.node.GetParentTransformNode())
    if not hasattr(source, "IsA"):
        return source
    if source.IsA("vtkMRMLSequenceNode"):
        frames = [
            (source.GetNthIndexValue(at), source.GetNthDataNode(at)) for at in range(source.GetNumberOfDataNodes())
        ]
        proxy = proxy_of(source)
        changes = hash(tuple((value, node.GetMTime(), _image_time(node)) for value, node in frames))
        return _remembered(changes, lambda: fingerprint(frames)), _placement(
            proxy.GetParentTransformNode() if proxy else None
        )
    if source.IsA("vtkMRMLVolumeNode") and (image := source.GetImageData()):
        voxels = _remembered(image.GetMTime(), lambda: _voxel_checksum(image))
        return voxels, _rounded(matrix_from(source.GetIJKToRASMatrix)), _placement(source.GetParentTransformNode())
    if source.IsA("vtkMRMLMarkupsNode"):
        return _rounded(
            [tuple(source.GetNthControlPointPositionWorld(at)) for at in range(source.GetNumberOfControlPoints())]
        )
    return _placement(source) if source.IsA("vtkMRMLTransformNode") else source.GetName()


def _image_time(node: Any) -> int:
    image = node.GetImageData() if node.IsA("vtkMRMLVolumeNode") else None
    return image.GetMTime() if image else 0


def _voxel_checksum(image: Any) -> int:
    return zlib.crc32(voxels_of(image).data) if image.GetNumberOfScalarComponents() == 1 else image.GetMTime()


def _placement(transform_node: Any) -> Any:
    if transform_node is None:
        return None

    def moved_points() -> Any:
        to_world = vtkGeneralTransform()
        transform_node.GetTransformToWorld(to_world)
        return _rounded([to_world.TransformPoint(point) for point in _PROBE_POINTS_RAS])

    return _remembered((transform_node.GetMTime(), transform_node.GetTransformToWorldMTime()), moved_points)


def _rounded(values: Any) -> Any:
    """The offset keeps round numbers away from the points at which saving's last digit would tip them over."""
    return np.floor(np.asarray(values, float) * 100 + 0.3183).tolist()


def _remembered(key: Any, compute: Callable[[], Any]) -> Any:
    if key not in _checksums:
        if len(_checksums) > _MOST_REMEMBERED:
            _checksums.clear()
        _checksums[key] = compute()
    return _checksums[key]
