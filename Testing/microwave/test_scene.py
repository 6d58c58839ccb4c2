import numpy as np
import pytest
from vtkmodules.vtkCommonTransforms import vtkTransform

from thermal_ablation.errors import InputError
from thermal_ablation.io.microwave.setup_file import read_setup
from thermal_ablation.microwave.settings import SetupSettings, TreatmentSettings
from thermal_ablation.microwave.treatment import simulate_treatment
from thermal_ablation.scene.microwave import inputs, results
from thermal_ablation.scene.microwave.sweeps import open_job
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import series_from_node
from thermal_ablation.workflows.microwave.files import write_treatment


@pytest.fixture
def store(scene, coarse_neck):
    store, outputs = Store(scene, inputs.MODULE), Outputs(scene, "test")
    for label, name in enumerate(coarse_neck.tissues, 1):
        mask = coarse_neck.anatomy.with_array(coarse_neck.anatomy.array == label, name)
        store.set_node("segmentation", outputs.segment("tissues", "Tissues", name, mask, "#808080").node)
    store.set_node("antennas", outputs.node("antennas", "vtkMRMLMarkupsFiducialNode", "Ring"))
    for point_ras in coarse_neck.antennas_ras.tolist():
        store.node("antennas").AddControlPoint(point_ras)
    store.set_settings(coarse_neck.settings)
    return store


def test_a_turned_case_is_read_replayed_and_read_again(store, coarse_neck, tmp_path):
    treatment = simulate_treatment(coarse_neck, TreatmentSettings(sweeps=3, noise_db=80, protected_rise_c=5))
    write_treatment(tmp_path, coarse_neck, treatment)
    turn, transform = vtkTransform(), store.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    turn.RotateX(90)
    transform.SetMatrixTransformToParent(turn.GetMatrix())
    for role in ("segmentation", "antennas"):
        store.node(role).SetAndObserveTransformNodeID(transform.GetID())
    assert "mark a segment" in inputs.missing(store)
    inputs.describe_segment(store, "Cord", None, [2])
    inputs.describe_segment(store, "Tumor", None, [3, 7])
    open_job(store, [tmp_path / "sweeps"]).run()
    assert not results.was_read_with(store)

    monitor = results.monitor_job(store).run()
    outputs = inputs.outputs_of(store)
    assert monitor.steps[-1].regions[0].rise_c == pytest.approx(5, abs=0.6)
    assert [tile.status for tile in results.shown_sweep(outputs).tiles] == ["therapeutic", "hot"]
    outputs.find("browser").SetSelectedItemNumber(0)
    shown = results.shown_sweep(outputs)
    assert (shown.number, shown.time_s, shown.tiles[1].status) == (1, 400, "unheated")
    contrast = series_from_node(outputs.find("contrast")).frame(2)
    peak_ras = contrast.grid.to_ras(np.unravel_index(contrast.array.argmax(), contrast.grid.shape))
    assert np.linalg.norm(peak_ras - [14.4, 0, 34.2]) < 6

    assert store.is_answer_current(inputs.answer_fingerprint(store))
    inputs.describe_segment(store, "Tumor", None, [1, 3])
    assert not store.is_answer_current(inputs.answer_fingerprint(store))
    before = {node.GetID() for node in store.scene.GetNodes()}
    results.monitor_job(store).run()
    assert store.answer.headline == "Tumor: hot. Cord: hot."
    assert {node.GetID() for node in store.scene.GetNodes()} == before

    store.set_settings(SetupSettings(cell_mm=3.0, frequencies_ghz=(0.9, 1.0)))
    with pytest.raises(InputError, match="opened without 1 GHz"):
        results.monitor_job(store)
    store.node("antennas").RemoveNthControlPoint(0)
    with pytest.raises(InputError, match="12 ports, but there are 11 antennas"):
        results.monitor_job(store)


def test_a_saved_segmentation_gives_the_command_line_the_same_set_up(store, coarse_neck, command, tmp_path):
    inputs.segments_of(store)[12].vtk.SetName("Tumor L/R é")
    inputs.describe_segment(store, "Tumor L/R é", None, [3, 7])
    for role, name in ("segmentation", "neck.seg.nrrd"), ("antennas", "ring.mrk.json"):
        storage = store.scene.AddNewNodeByClass(store.node(role).GetDefaultStorageNodeClassName())
        storage.SetFileName(str(tmp_path / name))
        assert storage.WriteData(store.node(role))
    coarse = "--frequencies-ghz", 0.9, "--cell-mm", 3, "--target", "Tumor L/R é"
    command("mwi", "prepare", tmp_path / "neck.seg.nrrd", "--antennas", tmp_path / "ring.mrk.json", *coarse)
    from_file, from_scene = read_setup(tmp_path / "out"), inputs.setup_maker(store)()
    assert from_file.tissues == from_scene.tissues
    assert np.array_equal(from_file.anatomy.array, from_scene.anatomy.array)
    np.testing.assert_allclose(from_file.antennas_mm, from_scene.antennas_mm, atol=1e-3)


def test_a_segment_keeps_the_tissue_that_was_chosen(store):
    inputs.describe_segment(store, "Tumor", "Liver", [3, 7])
    inputs.segments_of(store)[1].vtk.SetName("Segment_2")
    with pytest.raises(InputError, match="'Segment_2' names no single tissue"):
        inputs.setup_maker(store)()
    inputs.describe_segment(store, "Segment_2", "fat", None)
    tissues = inputs.setup_maker(store)().tissues
    assert (tissues["Tumor"], tissues["Segment_2"]) == ("liver", "fat")
