"""Volume and sequence nodes."""

from typing import Any

import numpy as np
import slicer
from vtkmodules.vtkCommonDataModel import vtkImageData

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series, Volume
from thermal_ablation.io.limits import check_image_size
from thermal_ablation.io.series import SECONDS_PER_UNIT
from thermal_ablation.scene.images import (
    fill_image,
    grid_of_extent,
    in_world,
    matrix_from,
    name_of,
    voxels_of,
    vtk_matrix,
)

_DOUBT_ATTRIBUTE = "ThermalAblation.Doubt"


def volume_from_node(node: Any, *, is_map: bool = False) -> Volume:
    """A copy of a scalar volume node, where the views show it."""
    local = _local_volume(node)
    return in_world(local.with_array(local.array.copy()), node, is_map=is_map)


def _local_volume(node: Any) -> Volume:
    image = node.GetImageData() if node.IsA("vtkMRMLVolumeNode") else None
    if image is None or not image.GetNumberOfPoints() or image.GetNumberOfScalarComponents() != 1:
        raise InputError(f"{node.GetName()} is not an image with one value for each voxel.")
    grid = grid_of_extent(image, matrix_from(node.GetIJKToRASMatrix))
    check_image_size(node.GetName(), grid.shape)
    return Volume(voxels_of(image), grid, name_of(node))


def write_volume_node(node: Any, volume: Volume) -> None:
    """The volume is in the world's coordinates, so the node leaves any transform."""
    modifying = node.StartModify()
    node.SetAndObserveTransformNodeID(None)
    node.SetIJKToRASMatrix(vtk_matrix(volume.grid.ijk_to_ras))
    node.SetAndObserveImageData(fill_image(vtkImageData(), volume.array))
    node.EndModify(modifying)


def browser_of(sequence: Any) -> Any:
    """The sequence browser that plays a sequence, or None."""
    browsers = sequence.GetScene().GetNodesByClass("vtkMRMLSequenceBrowserNode")
    browsers.UnRegister(None)
    return next((browser for browser in browsers if browser.IsSynchronizedSequenceNode(sequence, True)), None)


def proxy_of(node: Any) -> Any:
    """The volume node through which a sequence is shown, or None. Any other node is its own."""
    if not node.IsA("vtkMRMLSequenceNode"):
        return node
    browser = browser_of(node)
    return browser.GetProxyNode(node) if browser else None


def series_from_node(node: Any) -> Series:
    """A copy of a sequence of volumes, where its proxy is shown. A plain volume gives one frame."""
    if not node.IsA("vtkMRMLSequenceNode"):
        volume = volume_from_node(node)
        return Series(volume.array[None], volume.grid, None, volume.name)
    count, proxy = node.GetNumberOfDataNodes(), proxy_of(node)
    if not count:
        raise InputError(f"The sequence {node.GetName()} is empty.")
    frames = [_local_volume(node.GetNthDataNode(index)) for index in range(count)]
    check_image_size(node.GetName(), frames[0].grid.shape, count)
    if not all(frame.grid.same_as(frames[0].grid) for frame in frames):
        raise InputError(f"The frames of {node.GetName()} lie on different grids. Give each plane its own sequence.")
    if proxy is not None:
        frames = [in_world(frame, proxy, is_map=True) for frame in frames]
    doubt = node.GetAttribute(_DOUBT_ATTRIBUTE) or ""
    return Series(np.stack([frame.array for frame in frames]), frames[0].grid, _times_s(node), node.GetName(), doubt)


def histories_at(sequence: Any, points_ras: np.ndarray) -> tuple[Any, np.ndarray]:
    """The frame times, and for each frame the voxels at the points: NaN outside the image."""
    proxy, rows = proxy_of(sequence), []
    for index in range(sequence.GetNumberOfDataNodes()):
        frame = _local_volume(sequence.GetNthDataNode(index))
        frame = frame if proxy is None else in_world(frame, proxy, is_map=True)
        nearest = np.clip(np.rint(frame.grid.to_index(points_ras)).astype(int), 0, np.array(frame.grid.shape) - 1)
        rows.append(np.where(frame.grid.contains(points_ras), frame.array[tuple(nearest.T)], np.nan))
    return _times_s(sequence), np.array(rows)


def _times_s(sequence: Any) -> np.ndarray | None:
    scale = SECONDS_PER_UNIT.get(sequence.GetIndexUnit())
    if scale is None or sequence.GetIndexType() != sequence.NumericIndex:
        return None
    return scale * np.array(
        [float(sequence.GetNthIndexValue(index)) for index in range(sequence.GetNumberOfDataNodes())]
    )


def write_sequence_node(sequence: Any, series: Series) -> None:
    modifying = sequence.StartModify()
    sequence.RemoveAllDataNodes()
    sequence.SetAttribute(_DOUBT_ATTRIBUTE, series.doubt or None)
    sequence.SetIndexName("frame" if series.times_s is None else "time")
    sequence.SetIndexUnit("" if series.times_s is None else "s")
    for index, time_s in enumerate(range(len(series)) if series.times_s is None else series.times_s):
        # The sequence copies what it is given, so it gets an empty node, which is filled afterwards.
        stored = sequence.SetDataNodeAtValue(slicer.vtkMRMLScalarVolumeNode(), f"{time_s:.10g}")
        write_volume_node(stored, series.frame(index))
    sequence.EndModify(modifying)
