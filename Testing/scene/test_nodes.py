import numpy as np
import pytest
import slicer
from shapes import ball, centered_grid
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonTransforms import vtkThinPlateSplineTransform

from thermal_ablation.geometry import Series
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.series import read_series, write_sequence
from thermal_ablation.measure.agreement import compare
from thermal_ablation.measure.shape import Shape
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.images import vtk_matrix
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import Segment, all_segments, mask_from_segment, write_segment
from thermal_ablation.scene.spotlight import show_only_this_panel
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import series_from_node, volume_from_node, write_volume_node

GRID = centered_grid((3, 1, 1), 40, np.random.default_rng(0))
SHIFT_RAS = (5, -3, 2)


def shifting_transform(scene, is_linear):
    node = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    if is_linear:
        matrix = np.eye(4)
        matrix[:3, 3] = SHIFT_RAS
        node.SetMatrixTransformToParent(vtk_matrix(matrix))
        return node
    spline, ends = vtkThinPlateSplineTransform(), (vtkPoints(), vtkPoints())
    for corner in GRID.corners_ras:
        ends[0].InsertNextPoint(corner)
        ends[1].InsertNextPoint(corner + SHIFT_RAS)
    spline.SetBasisToR()
    spline.SetSourceLandmarks(ends[0])
    spline.SetTargetLandmarks(ends[1])
    node.SetAndObserveTransformToParent(spline)
    return node


def test_segments_in_a_shared_layer_come_back_alone(scene, tmp_path):
    outputs, masks = Outputs(scene, "test"), [ball(GRID, 5, (x, 0, 0), f"at {x}") for x in (-8, 8)]
    segments = [outputs.segment("both", "both", mask.name, mask, "#ff0000") for mask in masks]
    segments[0].node.GetSegmentation().CollapseBinaryLabelmaps()
    storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(tmp_path / "both.seg.nrrd"))
    assert storage.WriteData(segments[0].node)
    for segment, mask in zip(segments, masks, strict=True):
        for read in (mask_from_segment(segment), read_mask(tmp_path / f"both.seg.nrrd#{mask.name}")):
            assert read.grid.same_as(GRID)
            assert np.array_equal(read.array, mask.array)


def test_a_segment_cut_by_its_image_is_still_known_to_be(scene):
    cut = Outputs(scene, "test").segment("a", "a", "a", ball(GRID, 8, GRID.to_ras([0, 20, 20])), "#ff0000")
    assert Shape(mask_from_segment(cut)).is_cut
    cut.node.SetAndObserveTransformNodeID(shifting_transform(scene, False).GetID())
    assert Shape(mask_from_segment(cut)).is_cut


@pytest.mark.parametrize("is_linear", [True, False])
def test_parent_transforms_are_applied(scene, is_linear):
    outputs, mask = Outputs(scene, "test"), ball(GRID, 9)
    segment, volume = (
        outputs.segment("a", "a", "a", mask, "#ff0000"),
        outputs.volume("b", mask.with_array(mask.array * 1.0)),
    )
    before = fingerprint(segment), fingerprint(volume)
    for node in (segment.node, volume):
        node.SetAndObserveTransformNodeID(shifting_transform(scene, is_linear).GetID())
    moved = volume_from_node(volume)
    for read in (mask_from_segment(segment), moved.with_array(moved.array > 0.5)):
        assert read.grid.to_ras(np.argwhere(read.array)).mean(axis=0) == pytest.approx(
            SHIFT_RAS, abs=0.3 if is_linear else 1.5
        )
    assert fingerprint(segment) != before[0]
    assert fingerprint(volume) != before[1]


def test_sequences_agree_with_slicers_own_storage(scene, tmp_path):
    series = Series(np.random.default_rng(0).random((3, *GRID.shape), np.float32), GRID, np.array([0, 2.5, 9]))
    write_sequence(tmp_path / "ours.seq.nrrd", series)
    sequence, storage = scene.AddNewNodeByClass("vtkMRMLSequenceNode"), slicer.vtkMRMLVolumeSequenceStorageNode()
    scene.AddNode(storage).SetFileName(str(tmp_path / "ours.seq.nrrd"))
    assert storage.ReadData(sequence)
    storage.SetFileName(str(tmp_path / "theirs.seq.nrrd"))
    assert storage.WriteData(Outputs(scene, "test").sequence("a", series))
    for read in (series_from_node(sequence), read_series(tmp_path / "theirs.seq.nrrd")):
        assert np.array_equal(read.frames, series.frames)
        assert read.times_s.tolist() == [0, 2.5, 9]
        assert read.grid.same_as(GRID)


def test_a_second_run_keeps_an_edit_and_another_case(scene):
    cases = [scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode") for _ in range(2)]

    def publish(case, radius_mm):
        return Outputs(scene, "test", case).segment(
            "zone", "Zone", "zone", ball(GRID, radius_mm, name="Zone"), "#ff0000"
        )

    other, own = publish(cases[1], 4), publish(cases[0], 5)
    assert publish(cases[0], 6) == own
    assert own.node.GetSegmentation().GetNumberOfSegments() == 1
    write_segment(own.node, "zone", ball(GRID, 9, name="Zone"), "#ff0000")
    publish(cases[0], 7)
    for segment, radius_mm in ((own, 7), (Segment.named(own.node, "Zone (edited)"), 9), (other, 4)):
        assert compare(mask_from_segment(segment), ball(GRID, radius_mm)).dice == 1


def test_an_imported_label_map_keeps_its_images_edge(scene):
    labels, imported = (
        scene.AddNewNodeByClass(name) for name in ("vtkMRMLLabelMapVolumeNode", "vtkMRMLSegmentationNode")
    )
    write_volume_node(labels, ball(GRID, 8, GRID.to_ras([13, 20, 20])))
    labels.CreateDefaultDisplayNodes()
    assert slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labels, imported)
    assert Shape(mask_from_segment(all_segments(scene)[0])).is_cut


def test_one_panel_is_in_the_views_at_a_time(scene):
    dose, live = Store(scene, "Dose"), Store(scene, "Dose.Live")
    lesion, part, following = (
        Outputs(scene, name, store.parameter_node).segment("zone", "Zone", "zone", ball(GRID, 6), "#ff0000")
        for name, store in (("Dose", dose), ("Dose.Part", dose), ("Dose.Live", live))
    )

    def visible():
        return [each.node.GetDisplayVisibility() for each in (lesion, part, following)]

    assert (show_only_this_panel(live), visible()) == (False, [0, 0, 1])
    assert (show_only_this_panel(dose), visible()) == (True, [1, 1, 0])
    live.set_segment("tumor", lesion)
    assert (show_only_this_panel(live), visible()) == (True, [1, 0, 1])


def test_a_warped_map_keeps_its_values_and_is_unknown_beyond_its_edge(scene):
    mask = ball(GRID, 9)
    node = Outputs(scene, "test").volume("dose", mask.with_array(np.where(mask.array, 1e6, 1.0)))
    node.SetAndObserveTransformNodeID(shifting_transform(scene, False).GetID())
    assert np.array_equal(np.unique(volume_from_node(node, is_map=True).array), [1, 1e6, np.nan], equal_nan=True)
