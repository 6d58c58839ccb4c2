import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import flip_ras_lps
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.images import write_volume
from thermal_ablation.io.markups import Markup, read_markups, write_markups
from thermal_ablation.io.transform import write_transform
from thermal_ablation.measure.agreement import compare
from thermal_ablation.registration.simulate import true_margin_mm, true_motion
from thermal_ablation.report import Status
from thermal_ablation.scene.images import fill_image, vtk_matrix
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.registration import align, loading, measure, nonperfused
from thermal_ablation.scene.registration import visits as membership
from thermal_ablation.scene.segments import mask_from_segment, write_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.transform import transform_from_node, write_transform_node
from thermal_ablation.scene.volumes import volume_from_node


def through(transform, points_ras):
    return flip_ras_lps([transform.TransformPoint(point) for point in flip_ras_lps(points_ras).tolist()])


def read_into(scene, class_name, path):
    node = scene.AddNewNodeByClass(class_name)
    storage = scene.AddNode(node.CreateDefaultStorageNode())
    storage.UnRegister(None)
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    return node


@pytest.fixture
def store(scene, coarse_visits):
    case, store, outputs = coarse_visits, Store(scene, membership.MODULE), Outputs(scene, "test")
    after, before = outputs.volume("after", case.after), outputs.volume("before", case.before)
    tumor = outputs.segment("before segments", "Before", "tumor", case.tumor, "#ffff00")
    zone = outputs.segment("after segments", "After", "zone", case.nonperfused, "#00ffff")
    tumor.node.SetNodeReferenceID(tumor.node.GetReferenceImageGeometryReferenceRole(), before.GetID())
    membership.assign(zone.node, after)
    loading.choose(store, fixed=after, moving=before, tumor=tumor, zone=zone, required_margin_mm=2)
    return store


@pytest.mark.parametrize("from_file", [False, True])
def test_points_images_and_segments_move_as_in_simpleitk(scene, tmp_path, visits, registration, from_file):
    if from_file:
        write_transform(tmp_path / "transform.h5", registration.transform)
        node = read_into(scene, "vtkMRMLTransformNode", tmp_path / "transform.h5")
    else:
        node = scene.AddNewNodeByClass("vtkMRMLTransformNode")
        write_transform_node(node, registration.transform)
    points = np.random.default_rng(0).uniform(-30, 30, (100, 3))
    there = through(registration.transform, points)
    assert np.abs([node.GetTransformFromParent().TransformPoint(point) for point in points] - there).max() < 0.05
    assert np.abs([node.GetTransformToParent().TransformPoint(point) for point in there] - points).max() < 0.05
    assert through(transform_from_node(node), points) == pytest.approx(there, abs=1e-6)

    outputs = Outputs(scene, "test")
    image, segment = outputs.volume("image", visits.before), outputs.segment("s", "S", "t", visits.tumor, "#ffffff")
    for each in (image, segment.node):
        each.SetAndObserveTransformNodeID(node.GetID())
    shown = volume_from_node(image)
    expected = resample(visits.before, shown.grid, transform=registration.transform)
    middle = (slice(12, -12),) * 3
    assert np.abs(shown.array - expected.array)[middle].mean() < 0.002 * visits.before.array.max()
    mask = mask_from_segment(segment)
    assert compare(mask, resample(visits.tumor, mask.grid, transform=registration.transform, nearest=True)).dice > 0.99


def test_a_linear_transform_with_a_centre(scene):
    transform, node = (
        sitk.Euler3DTransform((5, 6, 7), 0.1, 0.2, 0.3, (1, 2, 3)),
        scene.AddNewNodeByClass("vtkMRMLTransformNode"),
    )
    write_transform_node(node, transform)
    assert node.IsLinear()
    assert node.GetTransformFromParent().TransformPoint(9, 8, 7) == pytest.approx(through(transform, [[9, 8, 7]])[0])


def test_slicer_reads_our_markups_and_we_read_its(scene, tmp_path):
    write_markups(tmp_path / "a.mrk.json", [Markup("Line", np.array([[1.0, 2, 3], [4, 5, 6]]))])
    node = read_into(scene, "vtkMRMLMarkupsLineNode", tmp_path / "a.mrk.json")
    assert tuple(node.GetNthControlPointPosition(1)) == (4, 5, 6)
    storage = slicer.vtkMRMLMarkupsJsonStorageNode()
    storage.SetFileName(str(tmp_path / "b.mrk.json"))
    assert storage.WriteData(node)
    assert read_markups(tmp_path / "b.mrk.json")[0].points_ras.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_the_scene_gives_the_command_lines_margin_and_follows_an_edit(store, coarse_visits, command, tmp_path):
    paths = [tmp_path / f"{name}.nrrd" for name in ("after", "before", "tumor", "nonperfused")]
    for path in paths:
        write_volume(path, getattr(coarse_visits, path.stem))
    expected = command("register", *paths[:2], "--tumor", paths[2], "--zone", paths[3])
    found = measure.assess_job(store).run()
    assert found.assessment.margin.minimal_margin_mm == pytest.approx(expected["minimal_margin_mm"], abs=0.01)
    assert found.error_mm == pytest.approx(expected["margin_error_mm"], abs=0.01)
    assert found.assessment.margin.minimal_margin_mm == pytest.approx(true_margin_mm(), abs=1)
    assert found.answer.status == Status.GOOD
    assert store.is_answer_current(measure.answer_fingerprint(store))

    zone, half = store.segment("zone"), coarse_visits.nonperfused.array.copy()
    half[: round(np.argwhere(half)[:, 0].mean()) + 1] = False
    write_segment(zone.node, zone.id, coarse_visits.nonperfused.with_array(half), "#00ffff")
    assert not store.is_answer_current(measure.answer_fingerprint(store))
    assert measure.can_measure(store)
    assert measure.assess_job(store).run().answer.status == Status.BAD

    store.segment("tumor").node.SetAndObserveTransformNodeID(None)
    with pytest.raises(InputError, match="no longer under"):
        measure.assess_job(store)
    with pytest.raises(InputError, match="no longer under"):
        align.align_job(store, store.node("moving"))


def test_a_second_run_starts_from_the_scans_own_place_under_the_users_transform(store, coarse_visits):
    own, shift = store.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode"), np.eye(4)
    shift[:3, 3] = [9, -4, 6]
    own.SetMatrixTransformToParent(vtk_matrix(shift))
    moving = store.node("moving")
    for node in (moving, store.segment("tumor").node):
        node.SetAndObserveTransformNodeID(own.GetID())
    first = measure.assess_job(store).run().assessment.margin.minimal_margin_mm
    count = store.scene.GetNumberOfNodesByClass("vtkMRMLTransformNode")
    align.align_job(store, moving).run()
    assert measure.assess_job(store).run().assessment.margin.minimal_margin_mm == first
    assert store.scene.GetNumberOfNodesByClass("vtkMRMLTransformNode") == count
    assert own.GetParentTransformNode() is None
    point, local = coarse_visits.nonperfused_center_ras, [0.0] * 3
    moving.TransformPointFromWorld(point.tolist(), local)
    assert local == pytest.approx(true_motion(point), abs=1)


def test_a_visit_that_the_user_has_already_warped_gives_the_same_margin(store, registration):
    own = store.scene.AddNewNodeByClass("vtkMRMLTransformNode")
    write_transform_node(own, registration.transform)
    for node in (store.node("moving"), store.segment("tumor").node):
        node.SetAndObserveTransformNodeID(own.GetID())
    found = measure.assess_job(store).run()
    assert found.assessment.margin.minimal_margin_mm == pytest.approx(true_margin_mm(), abs=1)


def test_a_failed_registration_moves_nothing_and_leaves_no_margin(store, coarse_visits):
    measure.assess_job(store).run()
    noise = np.random.default_rng(0).random(coarse_visits.before.grid.shape)
    fill_image(store.node("moving").GetImageData(), noise).Modified()
    assert not measure.can_measure(store)
    found = measure.assess_job(store).run()
    assert found.answer.headline.startswith("The registration failed")
    assert store.segment("tumor").node.GetParentTransformNode() is None
    assert measure.outputs_of(store).find("margin") is None


def test_a_segment_of_no_known_visit_is_asked_about(store):
    membership.assign(store.segment("zone").node, None)
    assert "which visit After belongs to" in measure.missing(store)


def test_tumour_and_zone_in_one_segmentation_are_not_called_adequate(store, coarse_visits):
    tumor = write_segment(
        store.segment("zone").node, "t", resample(coarse_visits.tumor, coarse_visits.after.grid), "#ffff00"
    )
    loading.choose(store, tumor=tumor)
    assert "one segmentation" in measure.assess_job(store).run().answer.headline


def test_a_click_on_an_aligned_visit_segments_in_that_visits_own_frame(store, coarse_visits):
    after, before = store.node("fixed"), store.node("moving")
    loading.choose(store, fixed=before, moving=after, contrast=after)
    align.align_job(store, after).run()
    nonperfused.empty_seed(store).AddControlPointWorld(true_motion(coarse_visits.nonperfused_center_ras).tolist())
    found = measure.assess_job(store).run()
    assert store.segment("zone").node.GetParentTransformNode() == membership.transform_node_of(after)
    assert found.assessment.margin.minimal_margin_mm == pytest.approx(8, abs=2)  # The voxels are 3.2 mm.


def test_other_modules_results_move_once_whether_made_before_or_after_the_alignment(store, coarse_visits):
    moving = store.node("moving")
    dose = Outputs(store.scene, "test").volume("dose", coarse_visits.before)
    early = Outputs(store.scene, "Early", dose).segment("lesion", "Early", "t", coarse_visits.tumor, "#ffffff")
    registration = align.align_job(store, moving).run()
    membership.assign(dose, moving)
    assert early.node.GetParentTransformNode() == membership.transform_node_of(moving)

    aligned = registration.carry(coarse_visits.tumor)
    late = Outputs(store.scene, "Late", dose).segment("lesion", "Late", "t", aligned, "#ffffff")
    loading.choose(store, tumor=late)
    align.align_job(store, moving).run()
    assert late.node.GetParentTransformNode() is None
    assert measure.assess_job(store).run().error_mm > 1
