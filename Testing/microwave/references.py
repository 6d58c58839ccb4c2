"""Answers from outside the solver, shared by the tests and the benchmarks."""

import csv

import numpy as np
from matplotlib.image import imread
from scipy import ndimage, special
from scipy.constants import speed_of_light

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.microwave.model import Model
from thermal_ablation.microwave.setup import Region
from thermal_ablation.microwave.slicing import slice_setup
from thermal_ablation.microwave.solver import Solver


def ring(radius_mm, degrees):
    return radius_mm * np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def cylinder_series(radius_mm, inside, outside, frequency_hz, receivers_mm, sources_mm):
    """The exact field that a cylinder at the origin scatters from unit line sources."""
    k, k_in = 2e-3 * np.pi * frequency_hz / speed_of_light * np.sqrt([outside + 0j, inside + 0j])
    n, a, b = np.arange(-45, 46), k * radius_mm, k_in * radius_mm
    reflection = (k_in * special.jvp(n, b) * special.jv(n, a) - k * special.jv(n, b) * special.jvp(n, a)) / (
        k * special.jv(n, b) * special.h2vp(n, a) - k_in * special.jvp(n, b) * special.hankel2(n, a)
    )
    to, away = (points @ [[1], [1j]] for points in (receivers_mm, sources_mm))
    arriving = special.hankel2(n, k * abs(to)) * np.exp(1j * n * np.angle(to))
    leaving = special.hankel2(n, k * abs(away)) * np.exp(-1j * n * np.angle(away))
    return -0.25j * (arriving * reflection) @ leaving.T


def cylinder_solved(radius_mm, inside, outside, frequency_hz, receivers_mm, sources_mm, cell_mm):
    side = 2 * int(radius_mm / cell_mm + 1) + 1
    pixels_mm = (np.arange(3 * side) - (3 * side - 1) / 2) * cell_mm / 3
    shares = (np.hypot(pixels_mm[:, None], pixels_mm) <= radius_mm).reshape(side, 3, side, 3).mean(axis=(1, 3))
    solver = Solver(shares > 0, cell_mm, np.array([frequency_hz]), np.array([outside + 0j]))
    middle_mm = side // 2 * cell_mm
    fields = Model(solver, shares[shares > 0][None], np.array([[inside]]), sources_mm + middle_mm).solve(tolerance=1e-6)
    return fields.overlap(solver.incident(receivers_mm + middle_mm), fields.currents)[0]


def fresnel_errors(folder, gigahertz):
    """The relative errors of the solver and of the exact series, against the measured dielectric cylinder."""
    rows = np.loadtxt(folder / "The_first_opus" / "dielTM_dec8f.txt")
    rows = rows[rows[:, 2] == gigahertz]
    source, receiver = rows[:, :2].T.astype(int) - 1
    total, incident = rows[:, 3] + 1j * rows[:, 4], rows[:, 5] + 1j * rows[:, 6]
    opposite = (receiver - 2 * source) % 72 == 36
    line_source = -0.25j * special.hankel2(0, 2 * np.pi * gigahertz * 1e9 / speed_of_light * 1.48)
    measured = (total - incident) * line_source / incident[opposite][source]
    center_mm = np.array([1.3, 25.9])
    case = (
        15,
        3.24,
        1,
        gigahertz * 1e9,
        ring(760, 5 * np.arange(72)) - center_mm,
        ring(720, 10 * np.arange(36)) - center_mm,
    )
    fields = cylinder_solved(*case, cell_mm=1.0), cylinder_series(*case)
    return [np.linalg.norm(field[receiver, source] - measured) / np.linalg.norm(measured) for field in fields]


def austinman_setup(folder, settings=None):
    """A real neck, with a tumour of radius 6 mm put under its skin and 12 antennas about 10 mm from it."""
    ids = np.round(255 * imread(folder / "slices" / "1660.png")).astype(int).T
    parts, _ = ndimage.label(ids > 0)
    body = ndimage.binary_fill_holes(parts == parts[ids == 184][0])
    with (folder / "tissue_ids.csv").open(encoding="utf-8-sig") as file:
        names = {int(row[0]): row[1] for row in list(csv.reader(file))[1:]}
    grid = Grid.regular((1, *ids.shape), 1.0)
    masks = {names[value]: body & (ids == value) for value in np.unique(ids[body])}
    center, gaps_mm = np.argwhere(body).mean(axis=0), ndimage.distance_transform_edt(~body)
    shell = np.argwhere(np.abs(gaps_mm - 10) < 0.5)
    bearings = np.angle((shell - center) @ [1, 1j])
    antennas = shell[[np.abs(bearings - angle).argmin() for angle in np.radians(np.arange(-165, 180, 30))]]
    place = antennas[2] + 30 * (center - antennas[2]) / np.linalg.norm(center - antennas[2])
    masks["Tumor"] = np.linalg.norm(np.moveaxis(np.indices(ids.shape), 0, -1) - place, axis=-1) <= 6
    segments = [Volume(mask[None], grid, name) for name, mask in masks.items()]
    regions = Region.target("Tumor"), Region.protected("SpinalCord")
    return slice_setup(segments, grid.to_ras(np.insert(antennas, 0, 0, axis=1)), regions, settings)
