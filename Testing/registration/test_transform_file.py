import struct

import numpy as np
import pytest
import SimpleITK as sitk

from thermal_ablation.errors import InputError
from thermal_ablation.io.transform import read_transform

AFFINE = sitk.AffineTransform(np.eye(3).ravel().tolist(), (3.25, 4.5, 5.0), (10, 20, 30))


def field(value=1.0):
    return sitk.GetImageFromArray(np.full((7, 9, 11, 3), value), isVector=True)


@pytest.mark.parametrize("name", ["a.h5", "a.tfm", "a.mat", "a.nii"])
def test_a_whole_file_is_read_and_a_cut_one_refused(tmp_path, name):
    path = tmp_path / name
    sitk.WriteImage(field(), path) if name == "a.nii" else sitk.WriteTransform(AFFINE, path)
    assert read_transform(path).TransformPoint((0, 0, 0)) == ((1, 1, 1) if name == "a.nii" else (3.25, 4.5, 5))
    whole = path.read_bytes()
    for length in (0, len(whole) // 2, len(whole) - 26, len(whole) - 8):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read_transform(path)


@pytest.mark.parametrize("name", ["a.h5", "a.tfm", "a.mat"])
def test_a_huge_claimed_grid_is_refused_before_it_is_made(tmp_path, name):
    path = tmp_path / name
    sitk.WriteTransform(sitk.DisplacementFieldTransform(field()), path)
    changed = path.read_bytes().replace(struct.pack("3d", 11, 9, 7), struct.pack("3d", 9000, 9000, 9000))
    path.write_bytes(changed.replace(b": 11 9 7", b": 9000 9000 9000"))
    with pytest.raises(InputError, match="claims a grid"):
        read_transform(path)


def test_a_kind_that_simpleitk_has_no_class_for_is_read(tmp_path):
    sitk.WriteTransform(AFFINE, path := tmp_path / "a.txt")
    path.write_text(path.read_text().replace("AffineTransform", "MatrixOffsetTransformBase"))
    assert read_transform(path).TransformPoint((0, 0, 0)) == (3.25, 4.5, 5)


def test_what_no_registration_gives_is_refused(tmp_path):
    holed = field()
    holed[5, 5, 5] = (np.nan,) * 3
    for transform, message in (
        (sitk.CompositeTransform([AFFINE, sitk.DisplacementFieldTransform(holed)]), "not finite"),
        (sitk.ScaleTransform(3, (1, 0, 1)), "flattens"),
        (sitk.Euler2DTransform(), "2D"),
    ):
        sitk.WriteTransform(transform, tmp_path / "a.h5")
        with pytest.raises(InputError, match=message):
            read_transform(tmp_path / "a.h5")


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text.tfm").write_text("not a transform")
    sitk.WriteImage(sitk.Image(4, 4, 4, sitk.sitkUInt8), tmp_path / "image.nrrd")
    for name in ("text.tfm", "image.nrrd", "absent.h5"):
        with pytest.raises(InputError, match=name):
            read_transform(tmp_path / name)
