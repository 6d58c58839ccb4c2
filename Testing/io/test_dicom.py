import shutil
from dataclasses import replace

import numpy as np
import pytest
from dicom_files import PATIENT_NAME, write_export, write_image
from hypothesis import given
from hypothesis import strategies as st
from shapes import centered_grid

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.phase_series import read_phase
from thermal_ablation.io.series import read_series
from thermal_ablation.thermometry.settings import ThermometrySettings

TIMES_S = np.array([0, 4, 8.5, 12, 19])


def small_series(seed=0):
    rng = np.random.default_rng(seed)
    grid = centered_grid((4, 1, 1.5), 12, rng)
    phase = rng.uniform(-3, 3, grid.shape) + 0.02 * np.arange(5)[:, None, None, None]
    return Series(phase, grid, TIMES_S), Series(rng.uniform(800, 900, grid.shape) + 0 * phase, grid, TIMES_S)


def assert_reads_as(plane, phase, frames=slice(None)):
    assert plane.phase.grid.same_as(phase.grid)
    assert np.allclose(np.exp(1j * plane.phase.frames), np.exp(1j * phase.frames[frames]), atol=0.003) or np.allclose(
        np.exp(1j * plane.phase.frames), -np.exp(1j * phase.frames[frames]), atol=0.003
    )
    assert np.allclose(plane.phase.times_s, phase.times_s[frames])
    assert plane.magnitude.frames.min() > 790


@pytest.mark.parametrize("style", ["siemens", "siemens-bare", "siemens-signed", "philips", "ge", "ge-complex"])
@pytest.mark.parametrize("numbered", [True, False])
def test_each_vendor_across_midnight(style, numbered, tmp_path):
    phase, magnitude = small_series()
    write_export(tmp_path, phase, magnitude, style, start_s=86400 - 9, numbered=numbered)
    (plane,) = read_phase(tmp_path)
    assert_reads_as(plane, phase)
    assert (plane.settings.te_ms, plane.settings.field_t) == (12, 3)


@given(st.booleans(), st.integers(1, 4), st.integers(0, 5), st.floats(0, 0.999))
def test_a_cut_file_drops_only_its_frame(tmp_path_factory, numbered, frame, file, share):
    folder, (phase, magnitude) = tmp_path_factory.mktemp("export"), small_series()
    files = write_export(folder, phase, magnitude, numbered=numbered)
    shutil.copy(files[0][0], folder / "sent twice")
    (folder / "notes.txt").write_text("stray")
    whole = files[frame][file].read_bytes()
    files[frame][file].write_bytes(whole[: int(share * len(whole))])
    (plane,) = read_phase(folder)
    assert_reads_as(plane, phase, np.arange(5) != frame)
    assert plane.warnings


def test_planes_echoes_and_other_scans(tmp_path):
    planes = [small_series(seed) for seed in (0, 1)]
    for phase, magnitude in planes:
        write_export(tmp_path, phase, magnitude)
        write_export(tmp_path, replace(phase, frames=phase.frames / 2), magnitude, EchoTime=6)
    write_export(tmp_path, *small_series(2), frames=[0], EchoTime=20)
    for settings, divisor in ((None, 1), (ThermometrySettings(te_ms=6), 2)):
        read = read_phase(tmp_path, None, settings)
        assert len(read) == 2
        for phase, _ in planes:
            plane = next(each for each in read if each.phase.grid.same_as(phase.grid))
            assert_reads_as(plane, replace(phase, frames=phase.frames / divisor))


def test_refusals_name_their_cause(tmp_path, refusal, command):
    phase, magnitude = small_series()
    write_export(tmp_path / "untimed", phase, magnitude, start_s=None)
    assert "--frame-s" in refusal("thermometry", tmp_path / "untimed")
    assert command("thermometry", tmp_path / "untimed", "--frame-s", 3)["frames"] == 5
    write_export(tmp_path / "unscaled", phase, magnitude, "unknown")
    assert "--phase-unit" in refusal("thermometry", tmp_path / "unscaled")
    write_export(tmp_path / "untimed", phase, magnitude, PatientID="other")
    assert "more than one patient" in refusal("thermometry", tmp_path / "untimed")


def test_no_identity_reaches_an_output(tmp_path, command):
    write_export(tmp_path / "export", *small_series())
    command("thermometry", tmp_path / "export")
    everything = b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert not any(text.encode() in everything for text in (PATIENT_NAME[:6], "ZZ-ID", "19510203"))


def test_a_scan_with_a_missing_slice_is_refused(tmp_path):
    grid = centered_grid((2, 1, 1), 10, np.random.default_rng(0))
    stored = np.arange(500, dtype=np.uint16).reshape(grid.shape)
    files = [write_image(tmp_path / str(9 - index), grid, index, stored[index]) for index in range(5)]
    assert np.array_equal(read_volume(tmp_path).array, stored)
    files[2].unlink()
    with pytest.raises(InputError, match="missing"):
        read_volume(tmp_path)


def test_philips_classic_enhanced_and_reference_agree(outside_data):
    folder = outside_data("dicom_phase")
    classic, enhanced = (read_phase(folder / name)[0].phase for name in ("philips_classic", "philips_enhanced"))
    assert np.array_equal(classic.frames, enhanced.frames)
    assert classic.grid.same_as(enhanced.grid)
    reference = read_series(max((folder / "philips_ref_nifti").glob("*ph.nii*"))).frame(0)
    assert np.allclose(resample(reference, classic.grid, nearest=True).array, classic.frames[0], atol=0.002)


def test_siemens_frames_are_in_time_order(outside_data):
    import pydicom

    folder = outside_data("dicom_phase") / "siemens_timeseries"
    (plane,) = read_phase(folder)
    files = sorted(map(pydicom.dcmread, folder.glob("16*/*/*")), key=lambda file: file.AcquisitionTime)
    assert np.allclose(plane.phase.frames[:, 0], [file.pixel_array * np.pi / 2048 for file in files])
    assert np.diff(plane.phase.times_s) == pytest.approx(0.787, abs=0.005)
    assert plane.settings.te_ms == 2.46
