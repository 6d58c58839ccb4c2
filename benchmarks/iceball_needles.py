"""Needles with the artefacts of their magnetism, drawn into real images.

A needle shifts the field around it. In a gradient echo the spins of a voxel then cancel, and in any sequence they are
misplaced along the readout, which leaves a bright rim. Along the main field the shaft is thin and the tip is a ball.
"""

import numpy as np
from iceball_cases import SETS, cached, data, make_case, patient, prostate
from scipy import ndimage
from scipy.spatial.transform import Rotation

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.iceball.evidence import noise_level
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.io.images import read_volume

VIEWS = {
    "tuning": ("abdomen", "five slices, small field", "pelvis, across the slices", "coronal kidney"),
    "held-out": ("abdomen", "five slices, small field", "brain", "rabbit thigh"),
}
_RADIUS_MM = 0.75  # 17 gauge.
_HZ_PER_PPM = 63.9  # At 1.5 T.
_REACH_MM = 14.0
_SUPERIOR = np.array([0.0, 0.0, 1.0])


def field_ppm(points_ras, probe, susceptibility_ppm):
    """Of a half-infinite line of dipoles, with the main field along S."""

    def potential(at):
        along, across = probe.along_and_across_mm(at)
        return -np.log(np.maximum(np.hypot(along, across) - along, 1e-9))

    step = 0.05 * _SUPERIOR
    curvature = (potential(points_ras + step) - 2 * potential(points_ras) + potential(points_ras - step)) / 0.05**2
    return susceptibility_ppm * _RADIUS_MM**2 / 4 * curvature


def with_needles(image, probes, gradient_echo, rng):
    """`silent_mm` is the radius that gives no signal: the metal, and spins that the pulses miss."""
    grid, signal = image.grid, image.array.astype(float)
    susceptibility_ppm, silent_mm = np.exp(rng.uniform(np.log(50), np.log(600))), rng.uniform(1.0, 2.0)
    echo_s, hz_per_pixel = gradient_echo * rng.uniform(0.002, 0.005), rng.uniform(250, 600)
    readout = rng.integers(1, 3)
    near = np.any([probe.distance_mm(grid.points_ras(), 300) < _REACH_MM for probe in probes], axis=0)
    voxels, summed = np.argwhere(near), np.zeros(grid.shape, complex)
    offsets = (np.indices((6, 3, 3)).reshape(3, -1).T + 0.5) / (6, 3, 3) - 0.5
    for offset in offsets:
        points_ras = grid.to_ras(voxels + offset)
        hz = _HZ_PER_PPM * sum(field_ppm(points_ras, probe, susceptibility_ppm) for probe in probes)
        is_heard = np.all([probe.distance_mm(points_ras, 300) > silent_mm for probe in probes], axis=0)
        spins = signal[near] * is_heard * np.exp(2j * np.pi * hz * echo_s) / len(offsets)
        seen_at = voxels + offset
        seen_at[:, readout] += hz / hz_per_pixel
        # Each spin is spread over its own width, so that the sampling leaves no stripes.
        for side in (-1 / 8, -1 / 24, 1 / 24, 1 / 8):
            at = np.rint(seen_at + side * np.eye(3)[readout]).astype(int)
            np.add.at(summed, tuple(np.clip(at, 0, np.array(grid.shape) - 1).T), spins / 4)
    weight = np.clip(ndimage.distance_transform_edt(near, grid.spacing_mm) / 4 - 0.5, 0, 1)
    signal += weight * (np.abs(summed) - signal)
    # The image's own noise went with its signal, and is put back.
    lost = np.sqrt(1 - np.minimum(signal / np.maximum(image.array, 1e-9), 1) ** 2) * near
    noise = np.hypot(lost * noise_level(image), rng.uniform(0.02, 0.06) * np.median(image.array[near]))
    real, imaginary = noise * rng.normal(size=(2, *grid.shape))
    return image.with_array(np.hypot(signal + real, imaginary).astype(np.float32))


def _scene(set_name, view, number, rng):
    """The anatomy, the target and the way to the skin."""
    if view in ("abdomen", "five slices, small field"):
        case = make_case(set_name, number, "usual")
        grid, probes = case.baseline.grid, case.freeze.probes
        target = np.mean([probe.tip_ras for probe in probes], axis=0)
        outwards = probes[0].direction
        if view != "abdomen":
            grid = Grid.regular((5, 128, 128), (5, 1.2, 1.2), center_ras=target + np.r_[rng.uniform(-15, 15, 2), 0])
            outwards = outwards * (1, 1, 0)
        return resample(patient(SETS[set_name][0], number)[0], grid), target, outwards
    if view.startswith("pelvis"):
        image = prostate()
        # The patient's other side, mirrored, which holds no real probe.
        mirrored = np.concatenate([image.array[..., :128:-1], image.array[..., 129:]], axis=2)
        image = Volume(mirrored, Grid(mirrored.shape, image.grid.affine))
        index = rng.uniform((12, 95, 45), (17, 112, 80))
        return image, image.grid.to_ras(index), -_SUPERIOR + rng.normal(0, 0.08, 3)
    name = {
        "coronal kidney": "kidney_t2_coronal/test_sub_01.nii.gz",
        "brain": "brain_longitudinal/study1_T1W.nii.gz",
        "rabbit thigh": f"mrgfus_rabbit_utah/18_0{(44, 47, 60)[number % 3]}/t2w_pre.nrrd",
    }[view]
    image = read_volume(data(name))
    image = image.with_array(np.nan_to_num(image.array).clip(0))
    if view != "rabbit thigh":
        bright = image.array > 0.6 * np.percentile(image.array, 90)
        depth_mm = ndimage.distance_transform_edt(np.pad(ndimage.median_filter(bright, 3), 1), image.grid.spacing_mm)
        target = image.grid.to_ras(rng.choice(np.argwhere(depth_mm > 0.6 * depth_mm.max())) - 1)
    else:
        # What is bright here is the water bath.
        target = image.grid.center_ras + rng.uniform(-10, 10, 3)
        slab = Grid.regular((16, *image.grid.shape[1:]), (3, 1, 1), center_ras=(*image.grid.center_ras[:2], target[2]))
        image = resample(image.with_array(ndimage.uniform_filter1d(image.array, 3, axis=0)), slab)
    # Mostly within the slices. In the coronal image, half of the needles run down its columns, along the field.
    spread = (0.05, 1, 0.1) if view == "coronal kidney" and number % 4 < 2 else (0.2, 1, 1)
    steps = rng.normal(size=3) * spread
    return image, target, image.grid.affine[:3, :3] @ (steps / image.grid.spacing_mm)


def needle_case(set_name, view, number):
    """A baseline and its 1 to 3 probes, 6 to 15 mm apart. Odd numbers are gradient echoes."""

    def make():
        rng = np.random.default_rng([SETS[set_name][1] + number, VIEWS[set_name].index(view)])
        image, target, outwards = _scene(set_name, view, number, rng)
        outwards = outwards / np.linalg.norm(outwards)
        aside = np.cross(outwards, image.grid.affine[:3, 0] + rng.normal(0, 0.5, 3))
        aside *= rng.uniform(6, 15) / np.linalg.norm(aside)
        probes = []
        for place in (0, 1, -1)[: 1 + number % 3]:
            tip = target + place * aside + rng.normal(0, 2) * outwards
            probes.append(Probe(tip, tip + Rotation.from_rotvec(rng.normal(0, 0.02, 3)).apply(70 * outwards)))
        return with_needles(image, probes, number % 2, rng), probes

    return cached(f"needles-{set_name}-{view}-{number}", make)
