from dataclasses import replace

import numpy as np
import pytest
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonTransforms import vtkThinPlateSplineTransform

from thermal_ablation.cli.main import main
from thermal_ablation.errors import InputError
from thermal_ablation.io.npv.cohort import read_cohort
from thermal_ablation.io.npv.model_file import write_model
from thermal_ablation.measure.agreement import compare
from thermal_ablation.npv import TrainingSettings
from thermal_ablation.npv.preparation import prepare_reference, prepare_subject
from thermal_ablation.scene.images import vtk_matrix
from thermal_ablation.scene.npv import demo, inputs, predict
from thermal_ablation.scene.npv.training import add_case_job, training_job, training_outputs
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import write_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.npv.predict import predict as predict_directly


@pytest.fixture
def store(scene, cases, training, tmp_path):
    store = Store(scene, inputs.PREDICTION_STORE)
    demo.load_case(store, replace(cases[3], pre_transform=None))
    write_model(tmp_path / "model.safetensors", training.model)
    inputs.choose_model(store, tmp_path / "model.safetensors")
    return store


def test_the_scene_gives_the_engines_answer_and_follows_edits(store, cases, training, tmp_path):
    expected = predict_directly(replace(cases[3], pre_transform=None), training.model).assess(cases[3].tumor)
    found = predict.prediction_job(store).run()
    assert found.values["minimal_margin_mm"] == pytest.approx(expected.values["minimal_margin_mm"])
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
    for name in inputs.needed_inputs(store):
        store.node(name).SetAndObserveTransformNodeID(transform.GetID())
    assert not predict.is_prediction_current(store)
    after = predict.prediction_job(store).run().zone
    assert compare(after, replace(before, grid=before.grid.moved(shift))).dice > 0.99


def test_one_image_of_the_users_own_keeps_the_simulated_model_off(store):
    store.node("dose").RemoveAttribute(inputs.SIMULATED_ATTRIBUTE)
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
    assert case.deformations[0].TransformPoint((0, 0, 0)) == pytest.approx((-3, 0, 0), abs=0.5)
    assert prepare_subject(case, prepare_reference(case), TrainingSettings(inputs="dose")).deformations_mm
    centers = [mask.grid.to_ras(np.argwhere(mask.array)).mean(axis=0) for mask in (case.npv, cases[3].npv)]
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
