import csv

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from shapes import ball, centered_grid

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series
from thermal_ablation.geometry.itk import image_on
from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.series import read_series, write_sequence, write_series
from thermal_ablation.io.staging import staged_folder
from thermal_ablation.io.table import read_table, write_table

GRID = centered_grid((2, 1, 1), 16, np.random.default_rng(0))
BALL = ball(GRID, 5)


@pytest.mark.parametrize("value", [1, 255, 1.0, 7, np.float32(0.9999)])
def test_masks_as_they_are_stored(value, tmp_path):
    write_volume(tmp_path / "mask.nii.gz", BALL.with_array((BALL.array * value).astype(np.float32)))
    assert np.array_equal(read_mask(tmp_path / "mask.nii.gz").array, BALL.array)


def test_several_labels_or_segments_need_a_choice(tmp_path):
    write_volume(tmp_path / "labels.nrrd", BALL.with_array(BALL.array.astype(np.uint8) + 1))
    with pytest.raises(InputError, match="labels 1, 2"):
        read_mask(tmp_path / "labels.nrrd")
    assert np.array_equal(read_mask(tmp_path / "labels.nrrd#2").array, BALL.array)
    layers = image_on(np.stack([ball(GRID, 7).array, 3 * BALL.array], axis=-1).astype(np.uint8), GRID)
    for index, (name, label) in enumerate([("Liver", 1), ("Tumour", 3)]):
        for key, value in {"ID": index, "Name": name, "Layer": index, "LabelValue": label}.items():
            layers.SetMetaData(f"Segment{index}_{key}", str(value))
    sitk.WriteImage(layers, tmp_path / "case.seg.nrrd")
    with pytest.raises(InputError, match="Liver, Tumour"):
        read_mask(tmp_path / "case.seg.nrrd")
    assert np.array_equal(read_mask(tmp_path / "case.seg.nrrd#tumour").array, BALL.array)


@given(st.sampled_from(["a.nii", "a.nii.gz", "a.nrrd", "a.mha"]), st.floats(0, 0.98))
def test_a_cut_image_is_refused(tmp_path_factory, name, share):
    path = tmp_path_factory.mktemp("cut") / name
    write_volume(path, BALL.with_array(np.random.default_rng(0).random(GRID.shape)))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        read_volume(path)


def test_a_header_that_claims_too_much_is_refused(tmp_path):
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: float\ndimension: 3\nsizes: 9000 9000 9000\nendian: little\nencoding: raw\n\n"
    )
    with pytest.raises(InputError, match="too large"):
        read_volume(tmp_path / "a.nrrd")


@pytest.mark.parametrize(("name", "write"), [("t.nii.gz", write_series), ("t.seq.nrrd", write_sequence)])
def test_series_keep_uneven_times_and_nan(name, write, tmp_path):
    frames = np.random.default_rng(0).random((3, *GRID.shape), np.float32)
    frames[1, 0, 0, :2] = np.nan, np.inf
    write(tmp_path / name, Series(frames, GRID, np.array([0, 2.5, 9])))
    read = read_series(tmp_path / name)
    assert np.array_equal(read.frames, frames, equal_nan=True)
    assert read.times_s.tolist() == [0, 2.5, 9]
    assert read.grid.same_as(GRID)


@pytest.mark.parametrize(
    ("step", "unit", "expected_s"),
    [(2500, "msec", 2.5), (6, "unknown", 6), (1, "sec", 1), (1, "unknown", None), (0, "sec", None)],
)
def test_nifti_frame_times(step, unit, expected_s, tmp_path):
    image = nibabel.Nifti1Image(np.zeros((4, 4, 2, 3), np.float32), np.eye(4))
    image.header.set_zooms((1, 1, 1, step))
    image.header.set_xyzt_units("mm", unit)
    nibabel.save(image, tmp_path / "t.nii")
    times_s = read_series(tmp_path / "t.nii").times_s
    assert (None if times_s is None else round(times_s[1], 5)) == expected_s


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "t.csv").write_bytes(
        "\ufeffMy cases;;\r\n\r\nSubject;Frame S;CORE\r\n;;\r\nZoë;2,5;a\\b.nii\r\n".encode()
    )
    (row,) = read_table(tmp_path / "t.csv", ("subject", "core"))
    assert (row.text("subject"), row.number("frame_s"), row.path("core")) == ("Zoë", 2.5, tmp_path / "a/b.nii")


@given(st.text(alphabet='ab,;\t"\n\r 1.\0', max_size=40))
def test_any_table_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text("a,b\n" + text)
    try:
        assert all(np.isfinite(row.number("a")) for row in read_table(path, ("a", "b")))
    except InputError as error:
        assert "t.csv" in str(error)


def test_text_stays_text_in_a_table(tmp_path):
    write_table(tmp_path / "t.csv", ["name", "mm"], [["=1+1", -2.5]])
    assert list(csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))[1] == ["'=1+1", "-2.5"]


def test_an_interrupted_run_leaves_earlier_files(tmp_path):
    (tmp_path / "result.json").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path) as scratch:
        (scratch / "result.json").write_text("later")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
