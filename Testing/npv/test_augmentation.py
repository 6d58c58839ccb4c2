from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from thermal_ablation.geometry import Grid
from thermal_ablation.npv import TrainingSettings
from thermal_ablation.npv.deformations import NODES, DeformationModes, fit_modes, least_jacobian, nonrigid_field_mm
from thermal_ablation.npv.patches import PatchSource, draw_batch
from thermal_ablation.npv.preparation import Features, Subject

GRID = Grid.regular((30, 40, 60), (2.0, 1.5, 1.0), center_ras=(0, 0, 0))
STILL = TrainingSettings(
    inputs="t1w_post,t2w_post,dose",
    patch_voxels=8,
    rotation_deg=0.0,
    noise=0.0,
    label_shift_mm=0.0,
    contrast_jitter=0.0,
    input_dropout=0.0,
)


def draw(count=1, modes=None, **changes):
    """Patches of a subject whose three channels hold each voxel's position along the array axes, in mm."""
    settings = replace(STILL, **changes)
    position_mm = np.moveaxis(GRID.points_ras()[..., ::-1], -1, 0).astype(np.float32)
    everywhere = np.ones(GRID.shape, bool)
    subject = Subject(
        "a", Features(GRID, position_mm, everywhere, everywhere, {}), np.linalg.norm(position_mm, axis=0) < 6, [], None
    )
    torch.manual_seed(0)
    source = PatchSource(subject, settings, torch.device("cpu"))
    batch = draw_batch([source] * count, settings, np.random.default_rng(2), modes)
    return batch.channels.numpy(), batch.labels.numpy()[:, 0], batch.weights.numpy()[:, 0]


def test_rotation_keeps_millimetres_on_unequal_voxels_and_turns_the_label_too():
    channels, labels, weights = draw(12, rotation_deg=180.0)
    inner = np.abs(channels).max(axis=(1, 2, 3, 4)) < 22
    inner &= weights.all(axis=(1, 2, 3))
    assert inner.sum() >= 4
    for patch, label in zip(channels[inner], labels[inner], strict=True):
        axes = np.stack([patch[:, 1, 0, 0], patch[:, 0, 1, 0], patch[:, 0, 0, 1]]) - patch[:, 0, 0, 0]
        assert axes @ axes.T == pytest.approx(np.diag(GRID.spacing_mm**2), abs=1e-3)
        assert np.linalg.det(axes) > 0
        assert abs(axes[0, 0]) < 1.999
        radius_mm = np.linalg.norm(patch, axis=0)
        assert (label[radius_mm < 4] > 0.5).all() and (label[radius_mm > 8] < 0.5).all()


def test_label_shift_moves_only_the_label():
    still, shifted = draw(8), draw(8, label_shift_mm=1.5)
    assert np.array_equal(still[0], shifted[0])
    assert np.abs(still[1] - shifted[1]).max() > 0.3


def test_noise_spares_thermometry():
    noise = draw(8, noise=0.1)[0] - draw(8)[0]
    assert noise.std(axis=(0, 2, 3, 4)) == pytest.approx([0.1, 0.1, 0], abs=0.005)


def test_a_deformation_moves_by_its_millimetres():
    field_mm = np.ones((3, NODES, NODES, NODES)) * np.reshape([1.0, -2.0, 3.0], (3, 1, 1, 1))
    modes = DeformationModes(field_mm, np.zeros((0, *field_mm.shape)), np.ones(1))
    moved = draw(modes=modes)[0] - draw()[0]
    assert np.median(moved, axis=(0, 2, 3, 4)) == pytest.approx([1, -2, 3], abs=1e-3)


def test_lesion_sampling_finds_a_small_lesion_far_more_often():
    found = {kind: draw(60, sampling=kind)[1].any(axis=(1, 2, 3)).mean() for kind in ("lesion", "uniform")}
    assert found["lesion"] > 0.4 > 0.2 > found["uniform"]


def test_the_rigid_part_is_no_deformation():
    rigid = sitk.Euler3DTransform((1, 2, 3), 0.3, 0.1, -0.4, (10, 5, -20))
    assert nonrigid_field_mm(rigid, GRID) is None
    stretched = sitk.CompositeTransform([rigid, sitk.ScaleTransform(3, (1.1, 1, 1))])
    extent_mm = GRID.spacing_mm * GRID.shape
    field_mm = nonrigid_field_mm(stretched, GRID)
    assert least_jacobian(field_mm, extent_mm) == pytest.approx(1.1)
    assert np.abs(field_mm[:2]).max() < 1e-6


def test_samples_have_the_cohorts_mean_and_covariance():
    random = np.random.default_rng(0)
    fields_mm = random.normal(0, 0.1, (5, 3, NODES, NODES, NODES)) * np.reshape([3, 2, 1, 1, 1], (5, 1, 1, 1, 1))
    modes = fit_modes(list(fields_mm), components=8)
    centred = (fields_mm - fields_mm.mean(axis=0)).reshape(5, -1)
    variances = np.linalg.eigvalsh(centred @ centred.T)[:0:-1]
    assert modes.explained == pytest.approx(variances / variances.sum())
    assert (modes.modes_mm**2).sum(axis=0) == pytest.approx(fields_mm.var(axis=0, ddof=1))


def test_samples_never_fold():
    random = np.random.default_rng(0)
    modes = fit_modes(list(random.normal(0, 20, (3, 3, NODES, NODES, NODES))), components=8)
    extent_mm = np.full(3, 40.0)
    assert all(least_jacobian(modes.sample(random, extent_mm), extent_mm) > 0 for _ in range(5))
