from dataclasses import replace

import numpy as np
import pytest
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonTransforms import vtkThinPlateSplineTransform

from thermal_ablation.cli.main import main
from thermal_ablation.errors import InputError
from thermal_ablation.geometry import flip_ras_lps
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.npv.cohort import read_cohort, write_cohort
from thermal_ablation.io.npv.model_file import write_model
from thermal_ablation.measure.agreement import compare
from thermal_ablation.npv import TrainingSettings
from thermal_ablation.npv.preparation import prepare_reference, prepare_subject
from thermal_ablation.scene.images import vtk_matrix
from thermal_ablation.scene.npv import demo, inputs, predict
from thermal_ablation.scene.npv.case import SIMULATED_ATTRIBUTE, case_reader
from thermal_ablation.scene.npv.training import LiveCurves, add_case_job, training_job, training_outputs
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import write_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.transform import transform_from_world, write_transform_node


@pytest.fixture
def store(scene, cases, training, tmp_path):
    store = Store(scene, inputs.PREDICTION_STORE)
    demo.load_case(store, cases[3])
    write_model(tmp_path / "model.safetensors", training.model)
    inputs.choose_model(store, tmp_path / "model.safetensors")
    return store


def test_the_scene_gives_the_command_lines_answer_and_follows_edits(store, cases, command, tmp_path):
    write_cohort(tmp_path / "case.csv", [cases[3]])
    expected = command("npv", "predict", tmp_path / "case.csv", "--model", tmp_path)["subjects"][0]
    found = predict.prediction_job(store).run()
    for key in ("minimal_margin_mm", "zone_ml"):
        assert found.values[key] == pytest.approx(expected[key])
    nodes = store.scene.GetNumberOfNodes()
    predict.prediction_job(store).run()
    assert store.scene.GetNumberOfNodes() == nodes

    (tmp_path / "model.safetensors").unlink()
    npv = inputs.outputs_of(store).find_segment("npv", "npv")
    assert "simulated" in npv.name
    write_segment(npv.node, npv.id, cases[3].tumor, "#000000")
    assert not store.is_answer_current(inputs.answer_fingerprint(store))
    assert predict.measure_job(store).run().values["minimal_margin_mm"] == pytest.approx(0, abs=0.1)
    assert any("edited" in warning for warning in predict.report_of(store).answer.warnings)


def test_inputs_under_a_transform_move_the_prediction(store, scene):
    before = predict.prediction_job(store).run().zone
    shift, transform = np.eye(4), scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    shift[:3, 3] = 30, -10, 5
    transform.SetMatrixTransformToParent(vtk_matrix(shift))
    for node in {node.GetParentTransformNode() or node for node in map(store.node, inputs.needed_inputs(store))}:
        node.SetAndObserveTransformNodeID(transform.GetID())
    assert not predict.is_prediction_current(store)
    after = predict.prediction_job(store).run().zone
    assert compare(after, replace(before, grid=before.grid.moved(shift))).dice > 0.99


def test_a_warped_dose_keeps_its_values_and_a_warp_may_be_inverted(store, scene, cases):
    own, shift = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode"), np.eye(4)
    shift[:3, 3] = 3, -2, 1
    own.SetMatrixTransformToParent(vtk_matrix(shift))
    warp = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    write_transform_node(warp, cases[3].npv_transform)
    own.SetAndObserveTransformNodeID(warp.GetID())
    store.node("dose").SetAndObserveTransformNodeID(own.GetID())
    found, dose = case_reader(store, "a", ["dose"], [])().images["dose"], cases[3].images["dose"]
    moved = replace(dose, grid=dose.grid.moved(shift))
    expected = resample(moved, found.grid, transform=cases[3].npv_transform, nearest=True, fill=np.nan)
    assert np.array_equal(found.array, expected.array, equal_nan=True)
    assert store.node("dose").GetParentTransformNode() == own

    warp.Inverse()
    sampled = transform_from_world(warp, [dose.grid.crop(np.s_[5:10, 12:20, 12:20])])
    for point in np.random.default_rng(0).uniform(-4, 4, (5, 3)):
        shown_ras = warp.GetTransformToParent().TransformPoint(point)
        assert flip_ras_lps(sampled.TransformPoint(flip_ras_lps(shown_ras))) == pytest.approx(point, abs=0.05)


def test_one_image_of_the_users_own_keeps_the_simulated_model_off(store):
    store.node("dose").RemoveAttribute(SIMULATED_ATTRIBUTE)
    with pytest.raises(InputError, match="trained on simulations"):
        predict.prediction_job(store).run()
    store.set_node("dose", None)
    assert "Thermal dose" in inputs.missing(store)


def test_a_case_from_the_scene_joins_a_table_with_its_deformation(store, scene, cases, tmp_path):
    npv = Outputs(scene, "test").segment("npv", "Follow-up", "npv", cases[3].npv, "#ffffff")
    source, target, warp = vtkPoints(), vtkPoints(), vtkThinPlateSplineTransform()
    for point in [*cases[3].npv.grid.corners_ras, (0, 0, 0)]:
        source.InsertNextPoint(point)
        target.InsertNextPoint(point if np.any(point) else (3, 0, 0))
    warp.SetBasisToR()
    warp.SetSourceLandmarks(source)
    warp.SetTargetLandmarks(target)
    transform = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    transform.SetAndObserveTransformFromParent(warp)
    npv.node.SetAndObserveTransformNodeID(transform.GetID())
    store.set_segment("npv", npv)
    store.set_value("table", str(tmp_path / "own.csv"))
    assert [add_case_job(store, name).run() for name in ("é 1", "2")] == [1, 2]
    with pytest.raises(InputError, match="already has"):
        add_case_job(store, "É 1").run()

    case = read_cohort(tmp_path / "own.csv")[0]
    assert case.fingerprints == cases[3].fingerprints
    assert case.npv_transform.TransformPoint((0, 0, 0)) == pytest.approx((-3, 0, 0), abs=0.5)
    assert case.pre_transform.TransformPoint((1, 2, 3)) == cases[3].pre_transform.TransformPoint((1, 2, 3))
    assert prepare_subject(case, prepare_reference(case), TrainingSettings(inputs="dose")).deformations_mm
    masks = prepare_reference(case).npv, cases[3].npv
    centers = [mask.grid.to_ras(np.argwhere(mask.array)).mean(axis=0) for mask in masks]
    assert centers[0] - centers[1] == pytest.approx((-2, 0, 0), abs=0.7)


def test_training_takes_the_tabs_settings_and_hands_over_its_model(scene, cohort_table, tiny, here, tmp_path):
    store, settings = Store(scene, "training"), replace(tiny, inputs="max_temperature,dose", steps_per_epoch=None)
    store.set_value("table", str(cohort_table))
    store.set_value("folder", str(tmp_path))
    store.set_settings(settings, here)
    model = training_job(store, lambda words, progress: main(list(map(str, words)))).run()
    assert model.settings == settings
    assert training_outputs(store).find("loss").GetNumberOfPlotSeriesNodes() == 3
    assert inputs.needed_inputs(Store(scene, inputs.PREDICTION_STORE)) == ["max_temperature", "dose"]

    nodes, live = set(scene.GetNodes()), LiveCurves(store)
    assert [live.update(), live.update()] == [True, False]
    assert live.outputs.find("loss") not in nodes
    live.remove()
    assert set(scene.GetNodes()) == nodes
