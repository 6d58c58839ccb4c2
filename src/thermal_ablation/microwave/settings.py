"""What users choose."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.settings import Settings, setting

BODY_TEMPERATURE_C = 37.0


@dataclass(frozen=True)
class SetupSettings(Settings):
    frequencies_ghz: tuple[float, ...] = setting(
        (0.9, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8),
        "Frequencies (GHz)",
        "Each must be a point of the analyser's sweep.",
        minimum=0.05,
        maximum=10,
    )
    medium_permittivity: float = setting(
        40.0, "Coupling medium: permittivity", "Relative, of the liquid around the body.", minimum=1, maximum=100
    )
    medium_conductivity_s_m: float = setting(
        0.5, "Coupling medium: conductivity (S/m)", "Of the liquid around the body.", minimum=0, maximum=5
    )
    permittivity_percent_per_c: float = setting(
        -0.13,
        "Permittivity change (%/°C)",
        "The default was measured in bovine liver at 915 MHz.",
        minimum=-5,
        maximum=5,
        advanced=True,
    )
    conductivity_percent_per_c: float = setting(
        1.82,
        "Conductivity change (%/°C)",
        "The default was measured in bovine liver at 915 MHz. Every temperature scales with its inverse.",
        minimum=-5,
        maximum=5,
        advanced=True,
    )
    cell_mm: float = setting(
        1.8, "Cell size (mm)", "At most an eighth of a wavelength in tissue.", minimum=0.3, maximum=10, advanced=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.frequencies_ghz or (np.diff(self.frequencies_ghz) <= 0).any():
            raise InputError("Frequencies (--frequencies-ghz) must be one or more numbers, in rising order.")
        if not (self.permittivity_percent_per_c or self.conductivity_percent_per_c):
            raise InputError("Permittivity and conductivity change are both 0 %/°C, so heat cannot be seen. Set one.")

    @property
    def frequencies_hz(self) -> np.ndarray:
        return np.array(self.frequencies_ghz) * 1e9

    def change_per_c(self, permittivity: np.ndarray) -> np.ndarray:
        """The temperature law. It spares the 1 of empty space, so that air does not change."""
        real = np.where(permittivity.real > 1, permittivity.real, 0) * self.permittivity_percent_per_c
        return (real + 1j * permittivity.imag * self.conductivity_percent_per_c) / 100


@dataclass(frozen=True)
class StatusSettings(Settings):
    law_error_percent: float = setting(
        15.0,
        "Error of the temperature law (%)",
        "One standard deviation. Intervals and statuses allow for it. Lower it only for a law that you have measured.",
        minimum=0,
        maximum=40,
        advanced=True,
    )
    half_miss_percent: float = setting(
        5.0,
        "Most misses of a hot half (%)",
        "How often a protected region may be confirmed unheated with half of it a degree over its limit.",
        minimum=0.1,
        maximum=100,
        advanced=True,
    )


@dataclass(frozen=True)
class MonitorSettings(StatusSettings):
    sweep_s: float = setting(
        10.0, "Time between sweeps (s)", "Used when the files do not state their times.", minimum=1e-3, maximum=3600
    )
    average: int = setting(
        1,
        "Sweeps to average",
        "Each status uses this many of the latest sweeps, from the last minute at most.",
        minimum=1,
        maximum=1000,
    )
    baseline_c: float = setting(
        BODY_TEMPERATURE_C,
        "Baseline temperature (°C)",
        "Of the tissue during the baseline sweep. Limits are rises above it.",
        minimum=0,
        maximum=45,
        advanced=True,
    )
    skip_antennas: tuple[float, ...] = setting(
        (), "Antennas to leave out", "Port numbers, from 1, of broken antennas.", minimum=1, advanced=True
    )
    compare_paper: bool = setting(
        False,
        "Also run the paper's networks",
        "Their classes are listed for comparison, and raise no alarm. Needs PyTorch, and about a minute to train.",
        advanced=True,
    )


@dataclass(frozen=True)
class ForecastSettings(Settings):
    noise_db: float = setting(60.0, "Noise (dB under the scattered field)", "In each sweep.", minimum=0, maximum=140)


@dataclass(frozen=True)
class TreatmentSettings(ForecastSettings):
    sweeps: int = setting(40, "Sweeps", "After the baseline.", minimum=1, maximum=10_000)
    minutes: float = setting(20.0, "Duration (min)", "From the baseline to the last sweep.", minimum=0.1, maximum=600)
    target_rise_c: float = setting(5.0, "Rise in targets (°C)", "Where they level off.", minimum=0, maximum=30)
    protected_rise_c: float = setting(
        1.0, "Rise in protected regions (°C)", "Reached at the last sweep.", minimum=0, maximum=30
    )
    movement_mm: float = setting(
        0.0, "Sudden movement (mm)", "The body is this far off for a tenth of the sweeps.", minimum=0, maximum=5
    )
    seed: int = setting(0, "Random seed", "Chooses the patient's departure from the plan, and the noise.", minimum=0)


@dataclass(frozen=True)
class EvaluationSettings(StatusSettings):
    preset: str = setting(
        "paper",
        "Simulation",
        "paper: kinder noise and perturbation than the paper's text. literal: as the text has them. "
        "mismatch: movement, drift and a wrong model. harsh: also wrong anatomy and uneven warming.",
        choices=("paper", "literal", "mismatch", "harsh"),
    )
    seed: int = setting(0, "Random seed", "Of the simulation and the training.", minimum=0, maximum=2**32)
    samples: int | None = setting(
        None, "Test samples", "By default 1,500; 960 for mismatch, and 480 for harsh.", minimum=10, maximum=20_000
    )
    paper_method: bool = setting(True, "Score the paper's method", "Needs PyTorch.")
    epochs: int = setting(300, "Most epochs", "Of the paper's networks.", minimum=1, maximum=10_000, advanced=True)
