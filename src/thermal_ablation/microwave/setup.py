"""The set-up: a slice of tissues, the antennas around it, and the regions to watch."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy.constants import speed_of_light
from scipy.spatial.distance import cdist, pdist

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.tissues import TISSUES, ColeCole

PIXELS_PER_CELL = 3
MIN_ANTENNAS = 6
MAX_CHANNELS = 4000
MAX_CELLS_ACROSS = 300
MAX_CELLS_TIMES_CHANNELS = 30_000_000
MAX_SEGMENTS = 100
THERAPEUTIC_RISE_C, TARGET_HOT_RISE_C, PROTECTED_HOT_RISE_C = 3.0, 7.0, 2.0
_CELLS_PER_WAVELENGTH = 8
_MOST_OFF_PLANE_MM = 5.0


class Heat(StrEnum):
    UNHEATED = "unheated"
    THERAPEUTIC = "therapeutic"
    HOT = "hot"
    UNRELIABLE = "unreliable"


@dataclass(frozen=True)
class Region:
    """A segment to watch. Two limits (rises, in °C) make it a target, and one a structure to protect."""

    name: str
    limits_c: tuple[float, ...]

    def __post_init__(self) -> None:
        steps = np.diff([0, *self.limits_c])
        if len(steps) not in (1, 2) or not (np.isfinite(steps) & (steps > 0)).all() or self.limits_c[-1] > 30:
            raise InputError(
                f"The limits of '{self.name}' must be one rise above the baseline, or two in rising order, "
                f"between 0 and 30 °C. They are {', '.join(f'{limit:g}' for limit in self.limits_c) or 'missing'}."
            )

    @classmethod
    def target(cls, name: str) -> "Region":
        return cls(name, (THERAPEUTIC_RISE_C, TARGET_HOT_RISE_C))

    @classmethod
    def protected(cls, name: str) -> "Region":
        return cls(name, (PROTECTED_HOT_RISE_C,))

    @classmethod
    def parse(cls, name: str, limits: str, is_target: bool) -> "Region":
        """From limits as users type them, such as "3, 7"."""
        try:
            limits_c = tuple(float(word) for word in limits.replace(",", " ").replace(";", " ").split())
        except ValueError:
            limits_c = ()
        if len(limits_c) != 1 + is_target:
            expected = "two rises in °C, as in '3,7'" if is_target else "one rise in °C, as in '2' or '1.5'"
            raise InputError(f"The limits of '{name}' must be {expected}, not '{limits}'.")
        return cls(name, limits_c)

    @property
    def is_target(self) -> bool:
        return len(self.limits_c) == 2

    def class_numbers(self, rises_c: np.ndarray | float) -> np.ndarray:
        """Where each rise stands among the `classes`."""
        return np.asarray(np.searchsorted(self.limits_c, rises_c, side="right"))

    @property
    def classes(self) -> tuple[Heat, ...]:
        return (Heat.UNHEATED, Heat.THERAPEUTIC, Heat.HOT) if self.is_target else (Heat.UNHEATED, Heat.HOT)


def check_in_plane(antenna_heights_mm: np.ndarray) -> None:
    off_plane_mm = np.abs(antenna_heights_mm)
    if off_plane_mm.max() > _MOST_OFF_PLANE_MM:
        raise InputError(
            f"Antenna {off_plane_mm.argmax() + 1} is {off_plane_mm.max():.0f} mm off the plane of the ring. "
            "The model is two-dimensional: place all antennas in one slice."
        )


@dataclass(frozen=True, eq=False)
class Setup:
    """`anatomy` is one slice with three pixels to a cell's side: 0 is the coupling medium, n the nth segment.

    `tissues` gives each segment's tissue by the segment's name, in label order. Antennas are in port order.
    """

    anatomy: Volume
    tissues: dict[str, str]
    antennas_ras: np.ndarray
    regions: tuple[Region, ...]
    settings: SetupSettings

    def __post_init__(self) -> None:
        self._check_regions()
        self._check_antennas()
        wavelength_mm = 1e3 * speed_of_light / self.settings.frequencies_hz[-1]
        wavelength_mm /= math.sqrt(max(np.abs(self.permittivity[-1]).max(), abs(self.medium[-1])))
        if self.settings.cell_mm > wavelength_mm / _CELLS_PER_WAVELENGTH:
            raise InputError(
                f"Cells of {self.settings.cell_mm:g} mm are too coarse for {self.settings.frequencies_ghz[-1]:g} GHz. "
                f"Set the cell size (--cell-mm) below {wavelength_mm / _CELLS_PER_WAVELENGTH:.2f}."
            )

    @property
    def cell_grid(self) -> Grid:
        middle = slice(PIXELS_PER_CELL // 2, None, PIXELS_PER_CELL)
        return self.anatomy.grid.crop((slice(None), middle, middle))

    @cached_property
    def share_maps(self) -> np.ndarray:
        """(segment, row, column): how much of each cell each segment fills."""
        _, rows, columns = self.cell_grid.shape
        pixels = self.anatomy.array.reshape(rows, PIXELS_PER_CELL, columns, PIXELS_PER_CELL)
        return np.array([(pixels == label + 1).mean(axis=(1, 3)) for label in range(len(self.tissues))])

    @cached_property
    def body(self) -> np.ndarray:
        """The cells that hold any tissue."""
        return np.asarray(self.share_maps.any(axis=0))

    @property
    def antennas_mm(self) -> np.ndarray:
        """Along the rows and columns, from the first cell."""
        return self.cell_grid.to_index(self.antennas_ras)[:, 1:] * self.settings.cell_mm

    @property
    def permittivity(self) -> np.ndarray:
        """(frequency, segment)"""
        return np.array([TISSUES[name].permittivity(self.settings.frequencies_hz) for name in self.tissues.values()]).T

    @property
    def medium(self) -> np.ndarray:
        liquid = ColeCole(self.settings.medium_permittivity, self.settings.medium_conductivity_s_m)
        return liquid.permittivity(self.settings.frequencies_hz)

    @property
    def region_segments(self) -> list[int]:
        """Where each region stands among the segments."""
        return [list(self.tissues).index(region.name) for region in self.regions]

    def _check_regions(self) -> None:
        names = [region.name for region in self.regions]
        if not names:
            raise InputError("No region is monitored. Name at least one segment as a target or to protect.")
        for name in names:
            if name not in self.tissues:
                raise InputError(f"The slice has no segment '{name}' to monitor. It has: {', '.join(self.tissues)}.")
            if names.count(name) > 1:
                raise InputError(f"'{name}' is monitored twice. Make it either a target or a structure to protect.")
            if self.share_maps[list(self.tissues).index(name)].max() < 0.5:
                raise InputError(f"'{name}' fills no cell of the slice. Move the antennas' plane, or use finer cells.")

    def _check_antennas(self) -> None:
        count, frequencies = len(self.antennas_ras), len(self.settings.frequencies_ghz)
        if count < MIN_ANTENNAS:
            raise InputError(f"There are {count} antennas. The baseline can calibrate only {MIN_ANTENNAS} or more.")
        channels = count * (count + 1) // 2 * frequencies
        if channels > MAX_CHANNELS:
            raise InputError(
                f"{count} antennas at {frequencies} frequencies pass the limit of {MAX_CHANNELS:,} "
                "antenna pairs times frequencies. Use fewer frequencies."
            )
        if channels * self.body.sum() > MAX_CELLS_TIMES_CHANNELS:
            raise InputError(
                f"{self.body.sum():,} cells and {channels:,} antenna pairs times frequencies pass the limit of "
                f"{MAX_CELLS_TIMES_CHANNELS:,} for their product. Use larger cells, or fewer frequencies."
            )
        check_in_plane(self.cell_grid.to_index(self.antennas_ras)[:, 0] * self.cell_grid.spacing_mm[0])
        if pdist(self.antennas_mm).min() < 2:
            raise InputError("Two antennas are less than 2 mm apart. Remove the point that was placed twice.")
        gaps_mm = cdist(self.antennas_mm, np.argwhere(self.body) * self.settings.cell_mm).min(axis=1)
        if gaps_mm.min() < self.settings.cell_mm:
            raise InputError(f"Antenna {gaps_mm.argmin() + 1} touches the body. Move it into the coupling medium.")
        if gaps_mm.max() > 300:
            raise InputError(f"Antenna {gaps_mm.argmax() + 1} is over 300 mm from the body. Check its coordinates.")
