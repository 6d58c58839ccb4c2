import pytest
from dicom_files import write_export
from shapes import ball

from thermal_ablation.scene.dose import inputs, loading, measure
from thermal_ablation.scene.dose.compute import dose_job
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import write_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.thermometry.simulate import simulate_laser
from thermal_ablation.workflows.dose import compute_dose
from thermal_ablation.workflows.dose_result import Targets
from thermal_ablation.workflows.thermometry import compute_temperature


@pytest.fixture(scope="module")
def case():
    return simulate_laser(shape=(9, 64, 64), frame_count=14, frame_s=20)


@pytest.fixture
def store(scene, case, tmp_path):
    store = Store(scene, inputs.MODULE)
    write_export(tmp_path, case.phase, case.magnitude)
    loading.open_job(store, tmp_path).run()
    loading.publish_demo_targets(store, case)
    return store


def test_the_scene_gives_the_engines_numbers(store, case):
    temperature = compute_temperature(case.phase, case.magnitude, ThermometrySettings(te_ms=12, field_t=3)).temperature
    expected = compute_dose(temperature, targets=Targets(case.tumor)).values
    values = dose_job(store).run().values
    assert values["minimal_margin_mm"] == pytest.approx(expected["minimal_margin_mm"], abs=0.05)
    assert values["zone_ml"] == pytest.approx(expected["zone_ml"], rel=0.01)
    names = sorted(node.GetName() or "" for node in store.scene.GetNodes())
    dose_job(store).run()
    assert sorted(node.GetName() or "" for node in store.scene.GetNodes()) == names
    assert measure.report_of(store).answer.headline == store.answer.headline


def test_an_edit_is_measured_and_a_changed_input_is_out_of_date(store, case):
    dose_job(store).run()
    lesion = inputs.outputs_of(store).find_segment("lesion", "lesion")
    write_segment(lesion.node, "lesion", ball(case.tumor.grid, 2), "#ff0000")
    assert not store.is_answer_current(inputs.answer_fingerprint(store))
    assert measure.is_dose_current(store)
    assert measure.measure_job(store).run().values["minimal_margin_mm"] < 0
    store.set_settings(ThermometrySettings(baseline_c=30))
    assert not measure.is_dose_current(store)


def test_two_cases_keep_their_own_inputs(store, case):
    first = store.node("source")
    dose_job(store).run()
    second = Outputs(store.scene, "test").sequence("temperature", case.true_temperature)
    loading.choose(store, second, "temperature", {"model": "outer"})
    assert (store.segment("tumor"), store.node("magnitude"), store.answer) == (None, None, None)
    assert "measures" in dose_job(store).run().answer.headline
    loading.choose(store, first, "phase", {"model": "cem43"})
    assert store.segment("tumor").name == "Tumour"
    assert store.is_answer_current(inputs.answer_fingerprint(store))
