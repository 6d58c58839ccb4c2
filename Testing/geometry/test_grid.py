import nibabel
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from shapes import centered_grid

from thermal_ablation.geometry import Volume, flip_ras_lps
from thermal_ablation.geometry.itk import to_itk
from thermal_ablation.geometry.resample import resample
from thermal_ablation.io.images import read_volume, write_volume


@given(st.integers(0, 1000), st.booleans())
def test_points_agree_with_itk_and_nibabel(tmp_path_factory, seed, is_mirrored):
    grid = centered_grid((4, 1, 2), 12, np.random.default_rng(seed)).moved(np.diag([-1 if is_mirrored else 1, 1, 1, 1]))
    volume = Volume(np.random.default_rng(seed).random(grid.shape, np.float32), grid)
    point_ras = grid.to_ras([1, 7, 3])
    assert np.allclose(to_itk(volume).TransformIndexToPhysicalPoint((3, 7, 1)), flip_ras_lps(point_ras))
    path = tmp_path_factory.mktemp("grid") / "image.nii.gz"
    write_volume(path, volume)
    assert np.allclose((nibabel.load(path).affine @ [3, 7, 1, 1])[:3], point_ras, atol=1e-4)
    assert read_volume(path).grid.same_as(grid)
    assert np.array_equal(read_volume(path).array, volume.array)


def test_resampling_keeps_a_linear_field():
    rng = np.random.default_rng(0)
    source, target = centered_grid((3, 1, 1), 40, rng), centered_grid((1, 2, 1), 14, rng)
    resampled = resample(Volume(source.points_ras() @ [1, 2, 3], source), target)
    assert np.allclose(resampled.array, target.points_ras() @ [1, 2, 3], atol=1e-3)
