import numpy as np
import pytest
from iceball.phantoms import GRID, ball, ice, monitor, scan

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid
from thermal_ablation.measure.agreement import volume_ml
from thermal_ablation.report import Status
from thermal_ablation.workflows.iceball import segment_procedure
from thermal_ablation.workflows.iceball.times import minutes_since

FINE = Grid.regular((70, 90, 70), 1, center_ras=(0, 0, 0))
FROZEN = scan(ice(18))


def fine_ball(radius_mm, center=(0, 0, 0), name="Tumour"):
    return ball(radius_mm, center, FINE, name)


@pytest.mark.parametrize(
    ("radius_mm", "status"), [(10, Status.GOOD), (11.8, Status.UNCERTAIN), (15, Status.BAD), (21, Status.BAD)]
)
def test_a_tumour_is_covered_only_at_the_lethal_depth(radius_mm, status):
    result = monitor(tumors=[fine_ball(radius_mm)]).add_scan(FROZEN, 15)
    coverage = result.coverages[0]
    assert result.answer.status == status
    assert coverage.margin.minimal_margin_mm == pytest.approx(18 - radius_mm, abs=1)
    assert coverage.share == pytest.approx(min((13 / radius_mm) ** 3, 1), rel=0.08)
    assert 12.6 < 10 * np.cbrt(volume_ml(result.lethal) * 3 / (4 * np.pi)) < 13.1


def test_each_tumour_is_judged_and_the_worst_comes_first():
    result = monitor(tumors=[fine_ball(5, name="Near"), fine_ball(5, (0, 20, 0), "Far")]).add_scan(FROZEN, 15)
    assert result.answer.headline.startswith("Far is not covered")
    assert "Near is covered" in result.answer.headline


@pytest.mark.parametrize(("gap_mm", "status"), [(9, Status.GOOD), (3, Status.BAD), (-3, Status.BAD)])
def test_distances_to_structures_use_the_visible_edge(gap_mm, status):
    bowel = fine_ball(7, (0, 25 + gap_mm, 0), "Bowel")
    result = monitor(tumors=[fine_ball(8)], structures=[bowel]).add_scan(FROZEN, 15)
    assert result.clearances[0].distance_mm == pytest.approx(gap_mm, abs=0.8)
    assert result.answer.status == status


def test_ice_that_leaves_the_slab_is_reported_and_the_margin_there_is_unknown():
    result = monitor(tumors=[fine_ball(8)]).add_scan(FROZEN.crop(np.s_[:11, :, :]), 15)
    assert result.coverages[0].margin.minimal_margin_mm is None
    assert result.answer.status == Status.UNCERTAIN
    assert any("slab" in warning for warning in result.answer.warnings)


def test_a_scan_that_does_not_match_the_baseline_gives_no_margin():
    other = scan(ice(18), (0.1, (0, 0, 0)))
    other = other.with_array(other.array[::-1, ::-1])
    procedure = segment_procedure(monitor(tumors=[fine_ball(8)]), [FROZEN, other], [12, 15])
    assert procedure.table.rows[1][3:] == [None] * 4
    assert procedure.answer.status == Status.UNCERTAIN
    assert procedure.decisive.number == 1


def test_without_a_baseline_the_answer_is_never_a_yes():
    assert monitor(None, tumors=[fine_ball(8)]).add_scan(FROZEN, 15).answer.status == Status.UNCERTAIN


def test_a_thaw_undoes_neither_the_treatment_nor_a_danger():
    thawed = segment_procedure(monitor(tumors=[fine_ball(8)]), [FROZEN, scan(ice(8))], [15, 22])
    assert (thawed.decisive.number, thawed.answer.status) == (1, Status.GOOD)
    following = monitor(tumors=[fine_ball(8)], structures=[fine_ball(5, (0, 31, 0), "Bowel")])
    earlier_danger = segment_procedure(following, [scan((17, (0, 6, 0))), FROZEN], [15, 40])
    assert earlier_danger.decisive.answer.status == Status.GOOD
    assert earlier_danger.answer.status == Status.BAD
    assert "Scan 1, 15 min: The ice is only" in earlier_danger.answer.headline


@pytest.mark.parametrize(("center", "status"), [((18, 42, 0), Status.UNCERTAIN), ((0, 42, 0), Status.GOOD)])
def test_new_darkness_far_from_the_probes_may_be_ice_unless_it_is_the_structures_own_gas(center, status):
    following = monitor(tumors=[fine_ball(7)], structures=[ball(9, center, name="Bowel")])
    assert following.add_scan(scan(ice(15), (8, (0, 42, 0))), 15).answer.status == status


def test_tissue_that_has_only_dimmed_gives_no_yes():
    image = scan(ice(9))
    dimmed = image.with_array(image.array * np.where(ball(16).array, 0.42, 1))
    answer = monitor(tumors=[fine_ball(7)]).add_scan(dimmed, 15).answer
    assert answer.status == Status.UNCERTAIN
    assert "still gives signal" in answer.warnings[0]


def test_an_empty_tumour_is_refused():
    with pytest.raises(InputError, match="empty"):
        monitor(tumors=[ball(1, (999, 0, 0), GRID)])


def test_minutes_come_from_clock_times_across_midnight():
    assert minutes_since(86_300, [80, 260]) == pytest.approx([3, 6])
    with pytest.raises(InputError, match="before the baseline"):
        minutes_since(5000, [4000])
    with pytest.raises(InputError, match="hours after"):
        minutes_since(700_000 * 86_400, [700_007 * 86_400 + 180])
    with pytest.raises(InputError, match="Give the minutes"):
        minutes_since(5000, [5180, None])


def test_an_alignment_error_counts_against_the_margin():
    aligned = monitor(settings={"alignment_error_mm": 4}, tumors=[fine_ball(10)])
    assert aligned.add_scan(FROZEN, 15).answer.status == Status.UNCERTAIN


def test_ice_that_the_baseline_already_holds_does_not_clear_a_structure():
    watching = monitor(FROZEN, structures=[fine_ball(7, (0, 36, 0), "Bowel")])
    assert watching.add_scan(FROZEN, 15).answer.status == Status.UNCERTAIN
