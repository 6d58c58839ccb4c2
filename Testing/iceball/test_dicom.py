import numpy as np
import pydicom
import pytest
from iceball.phantoms import BASELINE, PROBE, ball, dice, ice, scan
from pydicom.uid import MRImageStorage, generate_uid

from thermal_ablation.io.iceball import seconds_from_midnight
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.probes import write_probes
from thermal_ablation.scene.iceball import inputs, loading
from thermal_ablation.scene.store import Store


def write_series(folder, volume, number, clock, patient="Secret^Name"):
    folder.mkdir(parents=True)
    matrix, series_uid = volume.grid.ijk_to_lps, generate_uid()
    for index, pixels in enumerate(volume.array):
        file = pydicom.Dataset()
        file.SOPClassUID, file.SeriesInstanceUID, file.SeriesNumber = MRImageStorage, series_uid, number
        file.PatientName = file.PatientID = patient
        file.AcquisitionTime, file.PixelSpacing, file.SliceThickness = clock, [1.1, 1.1], 4
        file.ImagePositionPatient = (matrix @ (0, 0, index, 1))[:3].round(4).tolist()
        file.ImageOrientationPatient = (matrix[:3, :2].T / 1.1).ravel().tolist()
        file.set_pixel_data(pixels.round().astype(np.uint16), "MONOCHROME2", 16)
        file.save_as(folder / f"{index}.dcm", enforce_file_format=True)
    return folder


@pytest.fixture
def export(tmp_path):
    write_probes(tmp_path / "probes.mrk.json", [PROBE])
    write_series(tmp_path / "Secret/before", BASELINE, 4, "235800")
    write_series(tmp_path / "Secret/Secret during", scan(ice(14)), 5, "000430")
    return tmp_path / "Secret"


def test_minutes_come_from_the_headers_and_no_name_gets_out(command, export, tmp_path):
    result = command(
        "iceball", export / "Secret during", "--baseline", export / "before", "--probes", tmp_path / "probes.mrk.json"
    )
    assert result["scans"][0]["minutes"] == pytest.approx(6.5)
    assert dice(read_mask(tmp_path / "out/iceball_1.nii.gz"), ball(14)) > 0.97
    assert not any(b"Secret" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_another_patients_scan_is_refused(refusal, export, tmp_path):
    other = write_series(tmp_path / "other", BASELINE, 5, "000430", "Other^Name")
    message = refusal("iceball", other, "--baseline", export / "before", "--probes", tmp_path / "probes.mrk.json")
    assert "another patient" in message


def test_an_opened_export_knows_its_minutes(scene, export):
    store = Store(scene, inputs.MODULE)
    loading.open_job(store, export).run()
    inputs.choose_baseline(store, scene.GetFirstNodeByName("Series 4"))
    assert inputs.minutes_of(store, scene.GetFirstNodeByName("Series 5")) == pytest.approx(6.5)


def test_dicom_times_are_read_or_unknown():
    assert [seconds_from_midnight(text) for text in ("010203.5 ", "", "noon")] == [3723.5, None, None]
