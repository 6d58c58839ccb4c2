from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.npv import PRESETS, Case, TrainingSettings
from thermal_ablation.npv.alignment import aligned_input
from thermal_ablation.npv.preparation import prepare_features, prepare_reference, prepare_subject
from thermal_ablation.npv.scores import baseline_scores, dose_lesion

COARSE = TrainingSettings(inputs="4", voxel_mm=3.0)


def with_images(case, **arrays):
    return replace(case, images=case.images | {name: case.images[name].with_array(a) for name, a in arrays.items()})


def test_an_oblique_left_handed_scan_from_before_lands_where_its_transform_says():
    rotation = Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix() * [1, 1, -1]
    scan = Grid.regular((20, 40, 40), (3, 1, 1), center_ras=(0, 0, 0), rotation=rotation)
    ramp = Volume(100 + scan.points_ras() @ [1.0, 2.0, 0.5], scan)
    case = Case("a", {"t1w_pre": ramp, "t1w_post": ramp}, pre_transform=sitk.TranslationTransform(3, (2, 0, 4)))
    grid = Grid.regular((6, 6, 6), center_ras=(0, 0, 0))
    expected = 100 + grid.points_ras() @ [1.0, 2.0, 0.5]
    assert aligned_input(case, "t1w_post", grid) == pytest.approx(expected, abs=1e-3)
    assert aligned_input(case, "t1w_pre", grid) == pytest.approx(expected - 2 * 1.0 + 4 * 0.5, abs=1e-3)


def test_gaps_stay_gaps_and_do_not_bleed():
    values = np.full((1, 1, 8), 50.0)
    values[0, 0, 2], values[0, 0, 4], values[0, 0, 6] = np.nan, 0, np.inf
    scan = Grid.regular(values.shape)
    shifted = Grid.regular((1, 1, 10), center_ras=(4.75, 0, 0))
    aligned = aligned_input(Case("a", {"t2_post": Volume(values, scan)}), "t2_post", shifted).ravel()
    assert aligned == pytest.approx([50, 50, np.nan, 50, np.nan, 50, np.nan, 50, np.nan, np.nan], nan_ok=True)


def test_the_dose_lesion_has_240_and_infinity_but_not_nan():
    dose = Volume(np.array([[[0, 239, 240, np.inf, np.nan, -3]]]), Grid.regular((1, 1, 6)))
    assert dose_lesion(Case("a", {"dose": dose}), dose.grid).array.ravel().tolist() == [0, 0, 1, 1, 0, 0]


def test_physical_scaling_ignores_receiver_gain_but_not_temperature(cases):
    case = cases[0]
    changed = with_images(
        case, t2w_post=case.images["t2w_post"].array * 7, max_temperature=case.images["max_temperature"].array + 5
    )
    difference = prepare_features(changed, COARSE).channels - prepare_features(case, COARSE).channels
    assert np.abs(np.delete(difference, 8, axis=0)).max() < 1e-4
    assert difference[8].max() == pytest.approx(2 * np.tanh(0.25), abs=1e-4)


def test_the_papers_scaling_clips_one_percent_at_each_end(cases):
    features = prepare_features(cases[0], replace(PRESETS["paper"], inputs="0", matrix_voxels=20))
    assert features.channels.shape == (4, 20, 20, 20)
    image = features.channels[1]
    assert [np.mean(image <= -1 + 1e-6), np.mean(image >= 1 - 1e-6)] == pytest.approx([0.01, 0.01], abs=0.001)


def test_the_reduced_volume_is_where_all_slabs_meet(cases):
    reference = prepare_reference(replace(cases[0], pre_transform=None))
    points_ras = reference.npv.grid.points_ras()
    inside = np.all([image.grid.contains(points_ras) for image in cases[0].images.values()], axis=0)
    assert np.mean(reference.reduced != inside) < 1e-4 and 0.4 < inside.mean() < 0.6


def test_a_label_on_coarser_voxels_keeps_its_volume(cases):
    reference = prepare_reference(cases[0])
    subject = prepare_subject(cases[0], reference, TrainingSettings(inputs="t1w_post", voxel_mm=2.0))
    assert subject.label.sum() * 8 == pytest.approx(reference.npv.array.sum())


def test_no_threshold_of_one_input_gives_the_simulated_lesion(cases):
    best = []
    for case in cases:
        truth = prepare_reference(case).npv
        dice = []
        for name in case.images:
            order = np.argsort(-np.nan_to_num(aligned_input(case, name, truth.grid)), axis=None)
            hits = np.cumsum(truth.array.ravel()[order])
            dice.append(np.max(2 * hits / (np.arange(1, hits.size + 1) + hits[-1])))
        best.append(max(dice))
    assert np.mean(best) < 0.87


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda images: {"dose": images["max_temperature"].array + 1}, "dose.*like a temperature"),
        (lambda images: {"max_temperature": images["max_temperature"].array + 273}, "max_temperature.*kelvin"),
        (lambda images: {"max_temperature": images["dose"].array * 2}, "max_temperature"),
        (lambda images: {"t1w_pre": images["t1w_post"].array}, "same image as t1w_pre and as t1w_post"),
        (lambda images: {"t2w_pre": images["t2w_pre"].array - images["t2w_pre"].array.mean()}, "t2w_pre.*negative"),
        (lambda images: {"t1_post": images["t1_post"].array > 1000}, "t1_post.*like a mask"),
        (lambda images: {"t2_pre": images["t2_pre"].array * np.nan}, "t2_pre.*no values"),
    ],
)
def test_wrong_inputs_are_refused_by_name(cases, change, message):
    with pytest.raises(InputError, match=message):
        prepare_features(with_images(cases[0], **change(cases[0].images)), COARSE)


def test_a_label_that_is_elsewhere_is_refused(cases):
    with pytest.raises(InputError, match="npv_transform"):
        prepare_reference(replace(cases[0], npv_transform=sitk.TranslationTransform(3, (200, 0, 0))))


def test_too_large_a_field_is_refused_before_resampling(cases):
    with pytest.raises(InputError, match="Give a region"):
        prepare_features(cases[0], replace(COARSE, voxel_mm=0.1))


def test_the_dose_threshold_on_real_ablations_scores_as_published(outside_data):
    from thermal_ablation.io.npv.cohort import read_cohort

    rabbits = read_cohort(outside_data("mrgfus_rabbit_utah") / "cohort.csv")
    dice = [baseline_scores(case, prepare_reference(case))["dose"].dice for case in rabbits]
    assert dice == pytest.approx([0.276, 0, 0, 0.061, 0.501], abs=0.001)
    assert np.isfinite(prepare_features(rabbits[4], TrainingSettings(inputs="4")).channels).all()
