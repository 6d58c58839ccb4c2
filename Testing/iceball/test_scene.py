import numpy as np
import pytest
from iceball.phantoms import BASELINE, PROBE, ball, dice, ice, monitor, scan

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series
from thermal_ablation.iceball.detection.find import FoundProbe
from thermal_ablation.progress import no_progress
from thermal_ablation.report import Status
from thermal_ablation.scene.iceball import corrections, display, inputs, loading, probes
from thermal_ablation.scene.iceball.session import Session
from thermal_ablation.scene.images import vtk_matrix
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import mask_from_segment, write_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.workflows.iceball import segment_procedure

SCANS = [scan(ice(10)), scan(ice(18), shift=(4, 0, 0))]
TUMOR = ball(8, name="Tumour")


@pytest.fixture
def session(scene):
    store, given = Store(scene, inputs.MODULE), Outputs(scene, "test")
    line = probes.add_line(store)
    for point in (PROBE.tip_ras, PROBE.entry_ras):
        line.AddControlPoint(point.tolist())
    tumor = given.segment("anatomy", "Anatomy", "tumor", TUMOR, "#ffffff")
    loading.choose(store, {"baseline": given.volume("baseline", BASELINE), "tumors": [tumor], "probe_type": "IceSeed"})
    inputs.choose_scans(store, [given.volume(str(index), SCANS[index]) for index in (1, 0)], [15, 3])
    return Session(store)


def last_scan(session):
    return inputs.ordered_scans(session.store)[-1]


def is_current(session):
    return session.store.is_answer_current(session.fingerprint())


def test_the_scene_gives_the_engines_numbers_and_a_second_run_adds_no_nodes(session, scene):
    session.main_job().run()
    expected = segment_procedure(monitor(tumors=[TUMOR]), SCANS, [3, 15])
    assert session.store.answer.headline == expected.answer.headline
    assert dice(mask_from_segment(corrections.ice_segment(last_scan(session))), expected.scans[1].ice) == 1
    assert inputs.outputs_of(session.store).find("table").GetNumberOfRows() == 2
    count = scene.GetNumberOfNodes()
    session.main_job().run()
    assert (scene.GetNumberOfNodes(), is_current(session)) == (count, True)


def test_the_shown_tumour_moves_with_the_patient_and_the_original_shows_on_the_baseline(session):
    session.main_job().run()
    tumor, outline = session.store.segment("tumors"), inputs.outputs_of(session.store).find("tumor outlines")
    assert outline.GetPolyData().GetCenter() == pytest.approx((4, 0, 0), abs=0.4)
    assert not tumor.node.GetDisplayNode().GetSegmentVisibility(tumor.id)
    session.show(0)
    assert tumor.node.GetDisplayNode().GetSegmentVisibility(tumor.id)
    assert not outline.GetDisplayVisibility()
    assert display.smallest_margin_ras(session.store) is None


def test_a_stroke_redoes_its_own_scan_and_not_the_earlier_one(session):
    before = session.main_job().run()
    stroke = corrections.stroke_segment(session.store, last_scan(session), "not_ice")
    write_segment(stroke.node, stroke.id, ball(4, (4, 14, 0)), "#ffffff")
    assert not is_current(session)
    shown = session.shown_scan_job().run()
    after = session.procedure_job().run()
    assert (after.scans[0], after.scans[1]) == (before.scans[0], shown)
    assert (before.answer.status, after.answer.status, is_current(session)) == (Status.GOOD, Status.BAD, True)


def test_edited_ice_is_measured_as_it_is_and_survives_a_fresh_run(session):
    session.main_job().run()
    segment = corrections.ice_segment(last_scan(session))
    write_segment(segment.node, segment.id, ball(11, (4, 0, 0), name="Mine"), "#ffffff")
    edited = session.procedure_job().run()
    assert dice(edited.scans[1].ice, ball(11, (4, 0, 0))) == 1
    assert "edited by hand" in session.store.answer.warnings[-1]
    assert is_current(session)
    assert session.main_job().run().answer.status == Status.GOOD
    assert segment.node.GetSegmentation().GetSegmentIdBySegmentName("Mine (edited)")
    assert is_current(session)


def test_a_scan_under_a_transform_is_segmented_where_it_shows(session, scene):
    shift = np.eye(4)
    shift[1, 3] = 9
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(vtk_matrix(shift))
    last_scan(session).SetAndObserveTransformNodeID(transform.GetID())
    assert session.main_job().run().scans[1].movement.ras_to_ras[:3, 3] == pytest.approx((4, 9, 0), abs=0.4)


def test_a_sequence_gives_its_baseline_its_scans_and_their_minutes(session, scene):
    series = Series(np.stack([each.array for each in (BASELINE, *SCANS)]), BASELINE.grid, np.array([60.0, 240, 960]))
    store, lines = session.store, session.store.nodes("probes")
    inputs.choose_baseline(store, None)
    inputs.choose_scans(store, [Outputs(scene, "test").sequence("freeze", series)], None)
    store.set_nodes("probes", lines)
    procedure = session.main_job().run()
    assert [each.minutes for each in procedure.scans] == [3, 15]
    assert dice(procedure.scans[0].ice, ball(10)) > 0.95


def test_a_probe_that_was_not_found_leaves_the_structures_in_doubt(session, scene):
    store, line = session.store, session.store.nodes("probes")[0]
    scene.RemoveNode(line)
    bowel = Outputs(scene, "test").segment("risk", "Risk", "bowel", ball(5, (0, 40, 0), name="Bowel"), "#ffffff")
    store.set_segments("structures", [bowel])
    probes.find_job(store, 2).publish([FoundProbe(PROBE, 100, "")])
    for count, status in ((2, Status.UNCERTAIN), (1, Status.GOOD)):
        loading.choose(store, {"probe_count": count})
        session.main_job().run()
        assert store.answer.status == status


def test_another_baseline_is_another_case(session, scene):
    session.main_job().run()
    store, first = session.store, session.store.node("baseline")
    inputs.choose_baseline(store, Outputs(scene, "test").volume("other", BASELINE))
    assert (store.nodes("scans"), store.nodes("probes"), store.segments("tumors"), store.answer) == ([], [], [], None)
    with pytest.raises(InputError, match="Tick the scans"):
        session.main_job()
    inputs.choose_baseline(store, first)
    assert is_current(session)


def test_a_report_is_refused_once_a_probe_has_moved(session):
    session.main_job().run()
    assert (
        Session(session.store).report_maker()(no_progress).values["scans"][1]["answer"] in session.store.answer.headline
    )
    session.store.nodes("probes")[0].SetNthControlPointPositionWorld(0, (-6, 1, 0))
    with pytest.raises(InputError, match="up-to-date"):
        session.report_maker()


def test_finding_again_keeps_a_probe_that_the_user_has_moved(scene, demo):
    store = Store(scene, inputs.MODULE)
    inputs.choose_baseline(store, Outputs(scene, "test").volume("baseline", demo.case.baseline))
    probes.find_job(store, 3).run()
    moved = store.nodes("probes")[0]
    moved.SetNthControlPointPositionWorld(0, probes.probe_from(moved).point_at(3).tolist())
    probes.find_job(store, 3).run()
    tips = np.array([probes.probe_from(line).tip_ras for line in store.nodes("probes")])
    assert (len(tips), store.nodes("probes")[0]) == (3, moved)
    assert all(np.linalg.norm(tips - probe.tip_ras, axis=1).min() < 5 for probe in demo.case.freeze.probes)
