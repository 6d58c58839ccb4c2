"""A simulated patient, who differs from the plan. Every sweep comes from the full solver."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from thermal_ablation.geometry import Volume
from thermal_ablation.microwave.model import Model, rms
from thermal_ablation.microwave.setup import PIXELS_PER_CELL, Setup


@dataclass(frozen=True)
class Conditions:
    """Standard deviations of what the plan does not know. The defaults are the mismatch preset."""

    noise_db: float = 60.0
    permittivity: float = 0.05
    conductivity: float = 0.10
    antenna_mm: float = 1.0
    shift_mm: float = 0.1
    gain_drift: float = 0.001
    other_rise_c: float = 2.0
    cables: bool = False
    outline_mm: float = 0.0
    texture: float = 0.0
    uneven_rise_c: float = 0.0


HARSH = Conditions(cables=True, outline_mm=0.5, texture=0.02, uneven_rise_c=0.5)


def complex_normal(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """With a mean square of 1."""
    return np.asarray(random.standard_normal((*shape, 2)) @ [1, 1j] / np.sqrt(2))


class Patient:
    def __init__(self, plan: Setup, conditions: Conditions, random: np.random.Generator) -> None:
        self.conditions, self.random = conditions, random
        self.setup = _misdrawn(plan, conditions.outline_mm, random) if conditions.outline_mm else plan
        model = Model.planned(self.setup)
        errors = 1 + random.standard_normal((2, len(plan.tissues))) * [
            [conditions.permittivity],
            [conditions.conductivity],
        ]
        permittivity = (model.permittivity.real * errors[0]).clip(1) + 1j * model.permittivity.imag * errors[1]
        model = replace(
            model,
            permittivity=permittivity,
            antennas_mm=model.antennas_mm + random.normal(0, conditions.antenna_mm, model.antennas_mm.shape),
            extra=(permittivity - 1) @ model.shares * conditions.texture * self._smooth_noise(3.0),
        )
        self.resting = model.solve()
        self._noise = rms(self.resting.scattered) * 10 ** (-conditions.noise_db / 20)
        count = len(model.antennas_mm)
        self._gains, self._reflections = np.ones((1, count)), np.zeros(count)
        if conditions.cables:
            delays = np.exp(-2j * np.pi * np.outer(plan.settings.frequencies_hz, random.uniform(3e-9, 8e-9, count)))
            self._gains = delays * random.uniform(0.9, 1.1, count)
            self._reflections = 0.1 * complex_normal(random, (count,))

    def baseline(self) -> np.ndarray:
        return self.measure(self.resting.response, drift=False)

    def warming(self, region_rises_c: np.ndarray) -> np.ndarray:
        """(segment, cell): the given rises in the regions, and random ones elsewhere."""
        rises = self.random.uniform(0, self.conditions.other_rise_c, (len(self.setup.tissues), 1))
        rises = rises + self.conditions.uneven_rise_c * self._smooth_noise(8.0)
        if self.conditions.uneven_rise_c:
            rises = rises + self.heat_around_targets(region_rises_c)
        rises[self.setup.region_segments] = np.asarray(region_rises_c)[:, None]
        return np.asarray(rises)

    def heat_around_targets(self, region_rises_c: np.ndarray) -> np.ndarray:
        """No applicator heats only its target: half of the rise at its edge, fading over a centimetre."""
        halo = np.zeros(self.setup.body.shape)
        for region, segment, rise in zip(self.setup.regions, self.setup.region_segments, region_rises_c, strict=True):
            if region.is_target:
                gaps_mm = ndimage.distance_transform_edt(
                    self.setup.share_maps[segment] < 0.5, self.setup.settings.cell_mm
                )
                halo = np.maximum(halo, 0.5 * rise * np.exp(-0.5 * (gaps_mm / 7) ** 2))
        return np.asarray(halo[self.setup.body])

    def response(self, rises_c: np.ndarray, shift_mm: np.ndarray | None = None) -> np.ndarray:
        """With each (segment, cell) warmed, and the body shifted: at random unless `shift_mm` is given."""
        if shift_mm is None:
            shift_mm = self.random.normal(0, self.conditions.shift_mm, 2)
        model = self.resting.model
        warmth = self.setup.settings.change_per_c(model.permittivity) @ (model.shares * rises_c)
        moved = replace(model, antennas_mm=model.antennas_mm - shift_mm, extra=model.extra + warmth)
        return moved.solve(self.resting, 1e-3).response

    def measure(self, response: np.ndarray, *, drift: bool = True, dead_antenna: int | None = None) -> np.ndarray:
        """What the analyser records."""
        count = response.shape[-1]
        gains = self._gains * (
            1 + drift * self.conditions.gain_drift * np.sqrt(2) * complex_normal(self.random, (count,))
        )
        if dead_antenna is not None:
            gains[:, dead_antenna] = 0
        values = gains[:, :, None] * gains[:, None, :] * (response + np.diag(self._reflections))
        return np.asarray(values + self._noise * complex_normal(self.random, response.shape))

    def measure_against(self, baseline: np.ndarray, response: np.ndarray) -> np.ndarray:
        """As `measure`, but as if `baseline` had been measured anew, so that samples share no noise."""
        return np.asarray(self.measure(response) + baseline - self.baseline())

    def _smooth_noise(self, length_mm: float) -> np.ndarray:
        body = self.setup.body
        return _smooth_noise(self.random, body.shape, length_mm / self.setup.settings.cell_mm)[body]


def _smooth_noise(random: np.random.Generator, shape: tuple[int, ...], length: float) -> np.ndarray:
    noise = ndimage.gaussian_filter(random.standard_normal(shape), length, mode="wrap")
    return np.asarray(noise / rms(noise))


def _misdrawn(plan: Setup, outline_mm: float, random: np.random.Generator) -> Setup:
    """The plan's anatomy bent at random, on other and finer cells."""
    finer, pad = 0.75, 2 * PIXELS_PER_CELL
    pixel_mm = plan.settings.cell_mm / PIXELS_PER_CELL
    sides = [
        PIXELS_PER_CELL * round((side + 2 * pad) / finer / PIXELS_PER_CELL) for side in plan.anatomy.grid.shape[1:]
    ]
    to_plan = np.diag([1, finer, finer, 1])
    to_plan[1:3, 3] = -pad
    grid = replace(plan.anatomy.grid, shape=(1, *sides), affine=plan.anatomy.grid.affine @ to_plan)
    bends = [_smooth_noise(random, tuple(sides), 8 / pixel_mm / finer) * outline_mm / pixel_mm for _ in sides]
    places = np.indices(sides) * finer - pad + bends
    labels = ndimage.map_coordinates(plan.anatomy.array[0], places, order=0, mode="grid-constant")
    settings = replace(plan.settings, cell_mm=plan.settings.cell_mm * finer)
    return replace(plan, anatomy=Volume(labels[None], grid), settings=settings)
