import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from thermal_ablation.errors import Cancelled, InputError
from thermal_ablation.geometry import Grid, Volume, flip_ras_lps
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.transform import read_transform
from thermal_ablation.registration import Landmarks, RegistrationSettings, error_around, register
from thermal_ablation.registration.simulate import true_motion

RIGID = RegistrationSettings(method="rigid")


def through(transform, points_ras):
    return flip_ras_lps([transform.TransformPoint(point) for point in flip_ras_lps(points_ras).tolist()])


def distance_mm(first, second):
    return np.linalg.norm(first - second, axis=-1).mean()


def tissue_points(visits, reach_mm=(30, 22, 22)):
    return visits.after.grid.center_ras + np.random.default_rng(1).uniform(-1, 1, (300, 3)) * reach_mm


def motion(degrees, shift_mm):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift_mm
    return matrix


def moved(volume, matrix):
    return Volume(volume.array, volume.grid.moved(matrix), volume.name)


def apply(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def test_recovers_a_known_warp_despite_bias_and_a_new_lesion(visits, registration):
    points = tissue_points(visits)
    error_mm = distance_mm(through(registration.transform, points), true_motion(points))
    assert error_mm < 0.4
    assert error_mm < registration.quality.error_mm < 2.5
    assert not registration.quality.failed


def test_keeps_the_lesions_volume_and_does_not_fold(visits, registration):
    grid = visits.after.grid
    field = sitk.TransformToDisplacementField(registration.transform, size=(41,) * 3, outputOrigin=(-26, -31, -24))
    slopes = np.stack(np.gradient(sitk.GetArrayFromImage(field), axis=(2, 1, 0)), axis=-1)
    assert np.abs(np.linalg.det(slopes + np.eye(3)) - 1).max() < 0.05
    assert 0.9 < registration.quality.jacobian_range[0] < registration.quality.jacobian_range[1] < 1.1
    assert abs(registration.quality.lesion_volume_change) < 0.01
    assert registration.carry(visits.tumor).grid.same_as(grid)


def test_does_not_stretch_a_tumour_to_fill_a_larger_zone_that_looks_like_it(visits):
    from_center_mm = np.linalg.norm(visits.before.grid.points_ras() - [12, 6, 0], axis=-1)
    small, large = (
        visits.before.with_array(visits.before.array * np.clip((from_center_mm - radius_mm) / 2 + 0.5, 0.1, 1))
        for radius_mm in (10, 13)
    )
    carried = register(large, small).carry(visits.before.with_array((from_center_mm < 10).astype(np.float32)))
    assert carried.array.sum() == pytest.approx((from_center_mm < 10).sum(), rel=0.03)


def test_the_inverse_undoes_the_transform_inside_and_beyond_the_scans(visits, registration):
    points = tissue_points(visits, (90, 80, 70))
    back = through(registration.inverse, through(registration.transform, points))
    assert distance_mm(back, points) < 0.05


def test_is_repeatable(visits, registration):
    again = register(visits.after, visits.before).warp
    assert np.array_equal(again.field.displacements_mm, registration.warp.field.displacements_mm)


def test_ignores_how_voxels_are_stored_and_where_the_table_was(visits):
    far = motion([0, 20, -25], [150, -80, 400])
    before = moved(visits.before, far)
    affine = before.grid.affine[:, [2, 1, 0, 3]] * [-1, 1, 1, 1]
    affine[:3, 3] = before.grid.to_ras([0, 0, before.grid.shape[2] - 1])
    array = before.array.transpose(2, 1, 0)[::-1].astype(np.uint16)
    points = tissue_points(visits)
    found = register(visits.after, Volume(array, Grid(array.shape, affine)))
    assert distance_mm(through(found.transform, points), apply(far, true_motion(points))) < 0.45


@pytest.mark.parametrize("small", ["fixed", "moving"])
def test_a_thin_slab_against_a_whole_scan(visits, small):
    box = (slice(12, 24), slice(5, 45), slice(8, 58))
    fixed, moving = (
        (visits.after.crop(box), visits.before) if small == "fixed" else (visits.after, visits.before.crop(box))
    )
    found = register(fixed, moving)
    points = tissue_points(visits)
    points = points[fixed.grid.contains(points) & moving.grid.contains(true_motion(points))]
    assert distance_mm(through(found.transform, points), true_motion(points)) < 0.9


def test_nan_and_infinity_are_left_out(visits):
    array = visits.before.array.copy()
    array[:, :, :8], array[::7, ::9, ::5] = np.nan, np.inf
    points = tissue_points(visits)
    found = register(visits.after, visits.before.with_array(array))
    assert distance_mm(through(found.transform, points), true_motion(points)) < 0.5


def test_the_zeros_that_pad_two_slabs_are_not_matched_with_each_other(visits):
    slabs = [
        scan.with_array(scan.array * (np.abs(scan.grid.points_ras()[..., 2] + 2) < 22))
        for scan in (visits.after, visits.before)
    ]
    points = tissue_points(visits, (30, 22, 10))
    assert distance_mm(through(register(*slabs).transform, points), true_motion(points)) < 0.8


def test_rigid_between_contrasts_follows_the_mask_and_not_the_rest(visits):
    scan, inner, outer = visits.before, motion([2, -3, 4], [2, 1, -2]), motion([0, 0, -3], [-4, 3, 1])
    brain = np.linalg.norm(scan.grid.points_ras() - [-8, 0, 0], axis=-1) < 28
    parts = [resample(moved(scan, np.linalg.inv(matrix)), scan.grid).array for matrix in (inner, outer)]
    other_contrast = np.abs(np.where(ndimage.binary_dilation(brain, iterations=2), *parts) - 330)
    found = register(scan.with_array(other_contrast), scan, RIGID, fixed_mask=scan.with_array(brain))
    points = scan.grid.points_ras()[brain][::50]
    assert found.transform.IsLinear()
    assert distance_mm(through(found.transform, points), apply(inner, points)) < 0.3


def test_a_rigid_fit_of_bent_tissue_owns_up_to_what_it_leaves(visits):
    found, points = register(visits.after, visits.before, RIGID), tissue_points(visits)
    assert found.quality.error_mm > distance_mm(through(found.transform, points), true_motion(points)) > 1


def test_single_slices_move_in_their_plane(visits):
    fixed, turn = visits.before.crop((slice(20, 21), slice(None), slice(None))), motion([0, 0, 12], [5, -3, 0])
    points = fixed.grid.points_ras()[0, 12:38:3, 12:48:3].reshape(-1, 3)
    found = register(fixed, moved(fixed, turn))
    assert distance_mm(through(found.transform, points), apply(turn, points)) < 0.2
    assert "single slice" in found.quality.warnings[-1]
    from_volume = register(moved(visits.before, turn), fixed)
    assert from_volume.settings.method == "rigid"
    assert distance_mm(through(from_volume.inverse, points), apply(turn, points)) < 0.4


@pytest.mark.parametrize("method", ["deformable", "rigid"])
def test_unrelated_scans_fail(coarse_visits, method):
    visits = coarse_visits
    clouds = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=visits.before.grid.shape), 2)
    quality = register(visits.after, visits.before.with_array(clouds), RegistrationSettings(method=method)).quality
    assert quality.failed
    assert quality.error_mm is None
    assert error_around(quality.error_map, visits.nonperfused) == np.inf


def test_the_papers_intensity_flow_halves_what_rigid_alignment_leaves(visits):
    paper, points = RegistrationSettings(method="paper"), tissue_points(visits)
    found = register(visits.after, visits.before, paper, fixed_lesion=visits.nonperfused)
    rigid_mm = distance_mm(apply(found.warp.rigid, points), true_motion(points))
    assert distance_mm(through(found.transform, points), true_motion(points)) < rigid_mm / 2
    assert found.quality.jacobian_range[0] > 0.7


@pytest.mark.parametrize(("method", "limit_mm"), [("deformable", 1.6), ("paper", 2.5)])
def test_landmarks_rescue_a_scan_that_is_upside_down(coarse_visits, method, limit_mm):
    visits, flip = coarse_visits, motion([170, 0, 20], [0, 0, 0])
    marks, points = (
        Landmarks(visits.landmarks.fixed_ras, apply(flip, visits.landmarks.moving_ras)),
        tissue_points(visits),
    )
    settings = RegistrationSettings(method=method)
    found = register(
        visits.after, moved(visits.before, flip), settings, landmarks=marks, fixed_lesion=visits.nonperfused
    )
    assert distance_mm(through(found.transform, points), apply(flip, true_motion(points))) < limit_mm


def test_a_landmarks_error_comes_from_a_fit_without_it(coarse_visits):
    visits = coarse_visits
    wrong = visits.landmarks.moving_ras[:5].copy()
    wrong[2, 0] += 6
    marks = Landmarks(visits.landmarks.fixed_ras[:5], wrong)
    guided = register(visits.after, visits.before, landmarks=marks)
    without = register(visits.after, visits.before, landmarks=marks[np.arange(5) != 2])
    held_out_mm = distance_mm(without.warp.move(marks.fixed_ras[2]), wrong[2])
    assert guided.quality.landmarks.errors_mm[2] == pytest.approx(held_out_mm, abs=1e-3)
    assert distance_mm(guided.warp.move(marks.fixed_ras[2]), wrong[2]) < held_out_mm


def test_check_landmarks_do_not_steer_but_can_fail_the_registration(visits, registration):
    marks = Landmarks(visits.landmarks.fixed_ras, visits.landmarks.moving_ras + np.array([7, 0, 0]))
    found = register(visits.after, visits.before, RegistrationSettings(landmark_use="check"), landmarks=marks)
    assert np.array_equal(found.warp.field.displacements_mm, registration.warp.field.displacements_mm)
    assert "Landmarks" in found.quality.failures[0]


def test_progress_rises_and_can_cancel(visits):
    shares = []

    def watch(share, step):
        shares.append(share)
        if share > 0.8:
            raise Cancelled

    with pytest.raises(Cancelled):
        register(visits.after, visits.before, progress=watch)
    assert shares == sorted(shares)


def test_refusals(visits):
    after, before = visits.after, visits.before
    with pytest.raises(InputError, match="same value everywhere"):
        register(after, before.with_array(np.ones(before.grid.shape)))
    with pytest.raises(InputError, match="only 0 usable"):
        register(after, before.with_array(np.full(before.grid.shape, np.nan)))
    with pytest.raises(InputError, match="too small"):
        register(after.crop((slice(0, 4), slice(0, 4), slice(None))), before)
    with pytest.raises(InputError, match="lies outside"):
        register(after, before, fixed_mask=moved(visits.tumor, motion([0, 0, 0], [500, 0, 0])))
    with pytest.raises(InputError, match="Landmark 1 lies outside"):
        register(after, before, landmarks=Landmarks(np.full((1, 3), 300.0), np.zeros((1, 3))))


def test_real_brain_pair_agrees_with_its_authors_transforms(outside_data):
    folder = outside_data("brain_longitudinal")
    scans = [read_volume(folder / f"study{study}_T1W.nii.gz") for study in (1, 2)]
    common = np.random.default_rng(0).uniform(-45, 45, (200, 3)) + np.array([0, -13, -10])
    steps = ("FLAIR_to_common_space", "T1W_intrastudy_to_FLAIR")
    first, second = (
        through(
            read_transform(folder / f"study{study}_{steps[1]}.txt"),
            through(read_transform(folder / f"study{study}_{steps[0]}.txt"), common),
        )
        for study in (1, 2)
    )
    assert distance_mm(first, second) > 5
    assert distance_mm(through(register(*scans, RIGID).transform, first), second) < 1


def test_real_t1_against_t2(outside_data):
    folder, turn = outside_data("mrgfus_rabbit_utah") / "18_048", motion([0, 0, 9], [6, -8, 2])
    t1, t2 = read_volume(folder / "t1w_pre.nrrd"), read_volume(folder / "t2w_pre.nrrd")
    found, points = register(t1, moved(t2, turn), RIGID), t1.grid.points_ras()[::6, ::12, ::12].reshape(-1, 3)
    assert not found.quality.failed
    assert distance_mm(through(found.transform, points), apply(turn, points)) < 1
