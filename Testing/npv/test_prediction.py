import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.npv.model_file import read_model, write_model
from thermal_ablation.measure.agreement import compare
from thermal_ablation.npv import ensemble
from thermal_ablation.npv.preparation import prepare_reference
from thermal_ablation.npv.scores import overstated_margin_mm, score
from thermal_ablation.report import Status
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.npv.predict import PredictionSettings, predict
from thermal_ablation.workflows.npv.train import train


@pytest.fixture(scope="module")
def prediction(training, cases):
    return predict(replace(cases[3], npv=None, npv_transform=None, second_reader=None), training.model)


@pytest.fixture
def model_path(training, tmp_path):
    write_model(tmp_path / "model.safetensors", training.model)
    return tmp_path / "model.safetensors"


def with_error(model, *errors_mm):
    subject = model.subjects[0]
    scores = [replace(subject.held_out, hausdorff95_mm=error_mm) for error_mm in errors_mm]
    return replace(model, subjects=[replace(subject, held_out=score, overstated_margin_mm=None) for score in scores])


def test_a_new_case_is_predicted_without_its_follow_up(prediction, cases):
    assert prediction.npv.grid.same_as(cases[3].images["t1w_post"].grid)
    assert compare(prediction.npv, prepare_reference(cases[3]).npv).dice > 0.7
    disputed = prediction.probability.array[prediction.disagreement.array]
    assert 0.2 < np.median(disputed) < 0.8
    assert np.median(prediction.probability.array) < 0.02


def test_a_margin_within_the_models_error_is_uncertain(prediction):
    grid = prediction.npv.grid
    radius_mm = np.linalg.norm(grid.points_ras(), axis=-1)
    tumor, sure = Volume(radius_mm < 4, grid), replace(prediction, npv=Volume(radius_mm < 10, grid), doubts=[])

    def status(error_mm, **changes):
        changed = replace(sure, model=with_error(sure.model, error_mm), **changes)
        return changed.assess(tumor, settings=MarginSettings(required_margin_mm=0.0)).answer.status

    assert [status(2.0), status(7.0), status(None)] == [Status.GOOD, Status.UNCERTAIN, Status.UNCERTAIN]
    assert status(2.0, doubts=["Any doubt."]) == Status.UNCERTAIN


def test_the_boundary_error_holds_for_nine_subjects_in_ten(training):
    assert with_error(training.model, *range(1, 21)).boundary_error_mm == pytest.approx(
        18 + 3**0.5 / 2 * training.model.settings.voxel_mm
    )
    assert with_error(training.model, 1.0, 2.0, None).boundary_error_mm == math.inf


def test_a_missed_gap_beside_the_tumour_is_told_and_widens_the_error(prediction, cases):
    grid = prediction.npv.grid
    from_center_mm, from_gap_mm = (np.linalg.norm(grid.points_ras() - at, axis=-1) for at in ([0, 0, 0], [8, 0, 0]))
    tumor, whole = Volume(from_center_mm < 4, grid), from_center_mm < 14
    npv = Volume(whole & (from_gap_mm > 2), grid)
    reference = replace(prepare_reference(cases[3]), npv=npv, tumor=tumor)
    held_out, overstated_mm = score(whole, reference), overstated_margin_mm(whole, reference)
    assert held_out.hausdorff95_mm == 0 and overstated_mm == pytest.approx(8, abs=0.5)
    subject = replace(prediction.model.subjects[0], held_out=held_out, overstated_margin_mm=overstated_mm)
    model = replace(prediction.model, subjects=[subject])
    assert model.boundary_error_mm > overstated_mm
    assert "overstated the margin" in replace(prediction, model=model).assess(tumor).answer.warnings[-1]


def test_a_fixed_matrix_knows_its_voxels_and_doubts_a_case_at_another_scale(cases, tiny, here):
    settings = replace(tiny, inputs="dose", voxel_mm=1.0, matrix_voxels=8, epochs=1, final_epochs=0)
    model = train(cases[:3], settings, cluster=here).model
    assert with_error(model, 0.0).boundary_error_mm == pytest.approx(np.linalg.norm([30, 48, 48]) / 8 / 2)
    part = replace(cases[3], images={"dose": cases[3].images["dose"].crop(np.s_[4:12, 8:24, 8:24])})
    assert ["another scale" in str(predict(case, model).doubts) for case in (cases[3], part)] == [False, True]


def test_a_simulated_model_is_labelled_and_kept_off_real_images(training, prediction, cases):
    assert "simulations" in prediction.assess(None).answer.headline
    real = replace(cases[3], simulated=False)
    with pytest.raises(InputError, match="trained on simulations"):
        predict(real, training.model)
    forced = predict(real, training.model, PredictionSettings(allow_simulated_model=True))
    assert forced.assess(None).answer.status == Status.UNCERTAIN


def test_a_training_case_is_recognised_under_another_name(training, cases):
    assert any(
        "trained on this case" in doubt for doubt in predict(replace(cases[0], subject="x"), training.model).doubts
    )


def test_missing_and_swapped_inputs_are_refused_by_name(training, cases):
    images = dict(cases[3].images)
    images["t1_post"], images["t2_post"] = images["t2_post"], images["t1_post"]
    with pytest.raises(InputError, match=r"t1_post.*Give the T1 map"):
        predict(replace(cases[3], images=images), training.model)
    del images["dose"]
    with pytest.raises(InputError, match="lacks dose"):
        predict(replace(cases[3], images=images), training.model)


def test_nothing_is_predicted_outside_the_region(training, prediction, cases):
    left = prediction.npv.with_array(prediction.npv.grid.points_ras()[..., 0] < 0)
    inside = predict(replace(cases[3], region=left), training.model).npv.array
    assert inside.any() and not (inside & ~left.array).any()


def test_running_out_of_memory_is_retried_on_the_cpu(training, prediction, cases, monkeypatch):
    as_batch = ensemble.as_batch

    def fail_on_gpu(channels, device):
        if device.type == "cuda":
            raise torch.OutOfMemoryError
        return as_batch(channels, device)

    monkeypatch.setattr(ensemble, "best_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(ensemble, "as_batch", fail_on_gpu)
    retried = predict(cases[3], training.model)
    assert retried.device == "cpu"
    assert compare(retried.npv, prediction.npv).dice > 0.99


def test_a_model_file_gives_the_same_prediction_and_names_nobody(model_path, training, prediction, cases):
    model = read_model(model_path)
    assert (model.settings, model.subjects) == (training.model.settings, training.model.subjects)
    assert np.array_equal(predict(cases[3], model).probability.array, prediction.probability.array)
    assert cases[0].subject.encode() not in model_path.read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.update(format_version=2), "format version 2"),
        (lambda record: record.pop("format"), "not a npv-model"),
        (lambda record: record["settings"].pop("scaling"), "not a whole"),
        (lambda record: record["members"][0].update(threshold=7), "out of range"),
        (lambda record: record["subjects"][0]["held_out"].update(hausdorff95_mm=math.nan), "out of range"),
        (lambda record: record["subjects"][0].update(voxel_diagonal_mm=-9), "out of range"),
        (lambda record: record["members"].pop(), "not those that it lists"),
        (lambda record: record["settings"].update(poolings=3), "do not fit"),
    ],
)
def test_a_changed_record_is_refused(model_path, cases, change, message):
    with safe_open(model_path, "numpy") as file:
        record = json.loads(file.metadata()["thermal_ablation"])
    change(record)
    changed = model_path.with_name("changed.safetensors")
    save_file(load_file(model_path), changed, {"thermal_ablation": json.dumps(record)})
    with pytest.raises(InputError, match=message):
        predict(cases[3], read_model(changed))


def test_cut_and_pickled_files_are_refused(model_path):
    whole = model_path.read_bytes()
    for content in (whole[:-100], (2**40).to_bytes(8, "little") + whole[8:], pickle.dumps({"weights": [1]}), b""):
        model_path.write_bytes(content)
        with pytest.raises(InputError, match="not a whole npv-model"):
            read_model(model_path)


def test_a_single_slice_is_predicted_but_never_called_covered(training, cases):
    slab = cases[3].images["t1w_post"].crop(np.s_[24:25, :, :])
    prediction = predict(replace(cases[3], images={**cases[3].images, "t1w_post": slab}), training.model)
    assert prediction.npv.grid.shape == (1, 48, 48)
    assert prediction.assess(cases[3].tumor, settings=MarginSettings(0.0)).answer.status != Status.GOOD
