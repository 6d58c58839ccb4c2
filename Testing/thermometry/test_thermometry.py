import functools
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Series, Volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.series import read_series, write_series
from thermal_ablation.measure.agreement import compare
from thermal_ablation.report import Status
from thermal_ablation.thermometry import simulate
from thermal_ablation.thermometry.filters import wiener
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.workflows.dose import compute_dose
from thermal_ablation.workflows.dose_result import Targets
from thermal_ablation.workflows.thermometry import compute_temperature

SCANNED = ThermometrySettings(te_ms=simulate.TE_MS, field_t=simulate.FIELD_T)


@functools.cache
def laser(**options):
    return simulate.simulate_laser(5, shape=(9, 80, 80), frame_count=30, **options)


def measured(case, added_rad=0.0, has_magnitude=True, **options):
    masks = {name: options.pop(name) for name in ("reference", "fat") if name in options}
    phase = replace(case.phase, frames=np.angle(np.exp(1j * (case.phase.frames + added_rad))).astype(np.float32))
    return compute_temperature(phase, case.magnitude if has_magnitude else None, replace(SCANNED, **options), **masks)


def lesion_dice(result, case):
    return compare(*(compute_dose(series).lesion.zone for series in (result.temperature, case.true_temperature))).dice


def rms_where_heated(result, case):
    errors_c = result.temperature.frames - case.true_temperature.frames
    return np.sqrt(np.nanmean(errors_c[case.true_temperature.frames > 39] ** 2))


@pytest.mark.parametrize("options", [{}, {"noise_filter": "wiener"}, {"baseline_frames": 3}, {"has_magnitude": False}])
def test_laser_heating_with_nothing_drawn(options):
    case = laser()
    result = measured(case, **options)
    assert rms_where_heated(result, case) < 0.45
    assert lesion_dice(result, case) > 0.97
    assert np.isnan(result.temperature.frames[-1, case.magnitude.frames.mean(axis=0) < 60]).all()
    assert not result.bridged_frames


def test_degrees_per_radian_and_unwrapping():
    assert ThermometrySettings(te_ms=15, field_t=1.5).celsius_per_radian == pytest.approx(-16.61, abs=0.005)
    rise_c = np.linspace(0, 60, 7)[:, None, None, None] * np.ones((1, 4, 4))
    phase = Series(np.angle(np.exp(-1j * rise_c / 16.613)), Grid.regular((1, 4, 4)), np.arange(7.0))
    result = compute_temperature(phase, None, ThermometrySettings(te_ms=15, field_t=1.5, drift_order="off"))
    assert np.allclose(result.temperature.frames, 37 + rise_c, atol=0.01)


def test_wiener_equals_scipy():
    image = np.pad(np.random.default_rng(0).normal(size=(20, 20)), 2)
    with np.errstate(all="ignore"):
        assert np.allclose(wiener(image[None])[0, 2:-2, 2:-2], signal.wiener(image, 3)[2:-2, 2:-2])


def test_a_reversed_sign_is_refused_and_a_given_one_believed():
    case = laser()
    reversed_case = replace(case, phase=replace(case.phase, frames=-case.phase.frames))
    with pytest.raises(InputError, match="--phase-sign"):
        measured(reversed_case)
    assert lesion_dice(measured(reversed_case, phase_sign="positive"), case) > 0.97
    assert np.nanmin(measured(reversed_case, phase_sign="negative").temperature.frames) < 0


@pytest.mark.parametrize("has_magnitude", [True, False])
def test_one_moved_frame_is_bridged(has_magnitude):
    case = laser(moved_frames=(12,))
    result = measured(case, has_magnitude=has_magnitude)
    assert result.bridged_frames == [13]
    assert lesion_dice(result, case) > 0.95


@pytest.mark.parametrize("has_magnitude", [True, False])
def test_a_lasting_move_makes_the_rest_unknown(has_magnitude):
    case = laser(moved_frames=range(12, 30))
    result = measured(case, has_magnitude=has_magnitude)
    assert result.unknown_from_s == case.phase.times_s[12]
    dose = compute_dose(result.temperature, targets=Targets(case.tumor))
    assert dose.answer.status == Status.UNCERTAIN
    assert dose.values["minimal_margin_mm"] is None


@pytest.mark.parametrize("shifted", [slice(12, 13), slice(12, None)])
def test_field_shifts_are_bridged(shifted):
    case = laser()
    added_rad = np.zeros_like(case.phase.frames)
    added_rad[shifted] = 2 + 1.5 * np.sin(case.phase.grid.points_ras()[..., 0] / 9)
    result = measured(case, added_rad)
    assert result.bridged_frames == [13]
    assert lesion_dice(result, case) > 0.93


def test_two_exposures_add_up_across_a_new_baseline():
    case = laser()

    def twice(series, second):
        return Series(
            np.concatenate([series.frames, second]), series.grid, np.append(series.times_s, series.times_s + 900)
        )

    phase = twice(case.phase, np.angle(np.exp(1j * (case.phase.frames + 2 * case.magnitude.frames[0] / 1000))))
    result = compute_temperature(
        phase, twice(case.magnitude, case.magnitude.frames), replace(SCANNED, new_baseline_frames=(31,))
    )
    once = compute_dose(measured(case).temperature).lesion
    both = compute_dose(result.temperature).lesion
    read = once.dose.array > 240
    assert np.median(both.dose.array[read] / once.dose.array[read]) == pytest.approx(2, rel=0.05)


def test_the_reference_decides_the_drift_order():
    case = laser()
    right, _, up = np.moveaxis(case.phase.grid.points_ras(), -1, 0)

    def order(mask):
        return measured(case, reference=Volume(mask, case.phase.grid)).drift_order

    assert order(np.hypot(right - 22, up + 12) < 6) == 0
    assert order(np.hypot(np.abs(right) - 20, np.abs(up) - 20) < 4) == 1
    assert order(np.hypot(right, up) > 20) == 2
    with pytest.raises(InputError, match="--reference"):
        order(np.hypot(right, up) > 50)


def test_fat_gathers_no_dose_and_the_fibre_leaves_no_hole():
    case = laser()
    assert compute_dose(measured(case).temperature, targets=Targets(case.tumor)).values["coverage"] == 1
    fat = case.tumor.with_array(case.phase.grid.points_ras()[..., 0] > 0)
    lesion = compute_dose(measured(case, fat=fat).temperature).lesion
    assert not lesion.dose.array[fat.array].any()


def test_slices_may_run_along_any_axis():
    case = laser()
    grid = Grid((80, 80, 9), case.phase.grid.affine[:, [1, 2, 0, 3]])
    turned = [Series(np.moveaxis(each.frames, 1, 3), grid, each.times_s) for each in (case.phase, case.magnitude)]
    expected = compute_temperature(case.phase, case.magnitude, SCANNED).temperature.frames
    assert np.array_equal(
        np.moveaxis(compute_temperature(*turned, SCANNED).temperature.frames, 3, 1), expected, equal_nan=True
    )


@pytest.mark.parametrize("scale", [1000, 2048 / np.pi, 1 / np.pi])
def test_the_scale_is_never_guessed(scale):
    phase = laser().phase
    with pytest.raises(InputError, match="--phase-unit"):
        compute_temperature(replace(phase, frames=phase.frames * scale), None, SCANNED)


@pytest.mark.parametrize("has_magnitude", [True, False])
@pytest.mark.parametrize(("trial", "thermometer_c"), [(1, (-6.5, -9.8)), (2, (-9, -15))])
def test_phantom_against_its_thermometer(trial, thermometer_c, has_magnitude, outside_data, command, tmp_path):
    folder = outside_data("prf_philips_phantom")
    result = command(
        *("thermometry", folder / f"trial{trial}_phase.nii.gz"),
        *(("--magnitude", folder / f"trial{trial}_magnitude.nii.gz") if has_magnitude else ()),
        *("--reference", folder / "reference.nii.gz", "--te-ms", 17, "--field-t", 3),
        *("--phase-unit", "mrad", "--phase-sign", "negative"),
    )
    tube_c = read_series(tmp_path / "out/temperature.nii.gz").frames[1:, read_mask(folder / "tube.nii.gz").array]
    assert tube_c.mean(axis=1) - 37 == pytest.approx(thermometer_c, abs=1)
    assert result["drift_order"] == 0


def test_more_than_half_a_turn_between_frames():
    case = laser(frame_s=60)
    every_other = {
        name: replace(series, frames=series.frames[::2], times_s=series.times_s[::2])
        for name in ("phase", "magnitude", "true_temperature")
        if (series := getattr(case, name))
    }
    sparse = replace(case, **every_other)
    assert np.diff(sparse.true_temperature.frames, axis=0).max() > np.pi * abs(SCANNED.celsius_per_radian)
    assert (
        np.nanmax(np.abs(measured(sparse).temperature.frames - sparse.true_temperature.frames)[:, case.tumor.array]) < 6
    )


def test_heating_that_fills_a_small_image_is_kept_and_doubted(command, tmp_path):
    case = simulate.simulate_laser(1, shape=(1, 24, 24))
    result = measured(case)
    assert rms_where_heated(result, case) < 3.5  # The uncorrected drift. Fitted to warm tissue, it would be 7.
    assert result.answer.status == Status.UNCERTAIN
    write_series(tmp_path / "temperature.nii.gz", result.temperature)
    later = command("dose", tmp_path / "temperature.nii.gz")
    assert later["status"] == "uncertain"
    assert "cannot be told from drift" in later["answer"]


@pytest.mark.parametrize(("is_jump", "status"), [(False, Status.UNCERTAIN), (True, Status.INFO)])
def test_a_fast_change_of_the_whole_image_is_doubted_unless_it_is_one_jump(is_jump, status):
    case = laser(peak_rise_c=0.0)
    added_c = 15.0 * (np.arange(30) > 9) if is_jump else np.linspace(0, 30, 30)
    assert measured(case, added_c[:, None, None, None] / SCANNED.celsius_per_radian).answer.status == status


def test_strong_wide_heating_is_not_bridged_as_a_field_shift():
    grid, times_s = Grid.regular((1, 48, 48), center_ras=(0, 0, 0)), 12.0 * np.arange(10)
    spot = np.exp(-(grid.points_ras() ** 2).sum(axis=-1) / (2 * 8**2))
    rise_c = 25 * (1 - np.exp(-np.maximum(times_s - 24, 0) / 10))[:, None, None, None] * spot
    phase = Series(np.angle(np.exp(1j * rise_c / SCANNED.celsius_per_radian)), grid, times_s)
    result = compute_temperature(phase, None, SCANNED)
    assert result.values["peak_c"] == pytest.approx(62, abs=2.5)  # Some still goes as drift.
    assert not result.bridged_frames
    assert "field shift" in result.temperature.doubt


def test_a_new_baseline_in_hot_tissue_is_doubted():
    assert "read too low" in measured(laser(), new_baseline_frames=(12,)).temperature.doubt


def test_a_default_frame_time_and_a_lesion_that_still_grows_are_doubted():
    case = laser()
    burning = replace(case.true_temperature, frames=case.true_temperature.frames[:15], times_s=np.arange(15.0))
    assert compute_dose(burning).answer.status == Status.UNCERTAIN
    assert compute_dose(burning, frame_s=9).answer.status == Status.INFO
    assert compute_dose(burning, None, Targets(structures=[case.structure]), frame_s=9).answer.status == "uncertain"
