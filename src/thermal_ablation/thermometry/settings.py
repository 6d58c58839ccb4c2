"""Thermometry's settings."""

import math
from dataclasses import dataclass

from thermal_ablation.errors import InputError
from thermal_ablation.settings import Settings, setting

PROTON_MHZ_PER_T = 42.577
RADIANS_PER_UNIT = {
    "rad": 1.0,
    "mrad": 1e-3,
    "degree": math.pi / 180,
    "siemens-unsigned": math.pi / 2048,
    "siemens-signed": math.pi / 4096,
}


@dataclass(frozen=True)
class ThermometrySettings(Settings):
    te_ms: float | None = setting(
        None, "Echo time (ms)", "From the header if not given. Picks one of several echoes.", minimum=0.5, maximum=200
    )
    field_t: float | None = setting(None, "Field (T)", "From the header if not given.", minimum=0.05, maximum=22)
    frame_s: float | None = setting(
        None, "Frame time (s)", "Replaces the header's frame times.", minimum=0.01, maximum=7200
    )
    phase_unit: str | None = setting(
        None,
        "Phase unit",
        "From a DICOM header; radians otherwise. Siemens is unsigned for 0..4095 and signed for -4096..4095.",
        choices=tuple(RADIANS_PER_UNIT),
    )
    phase_sign: str | None = setting(
        None,
        "Phase sign",
        "Negative: warmer gives lower phase. If not given, negative is assumed and checked against the data.",
        choices=("negative", "positive"),
    )
    baseline_c: float = setting(37.0, "Baseline temperature (°C)", "Before heating.", minimum=1, maximum=60)
    baseline_frames: int = setting(
        1, "Baseline frames", "How many unheated frames are averaged.", minimum=1, maximum=1000, advanced=True
    )
    prf_ppm_per_c: float = setting(
        -0.01, "PRF coefficient (ppm/°C)", "Of the tissue's water.", minimum=-0.03, maximum=-0.003, advanced=True
    )
    drift_order: str | None = setting(
        None,
        "Drift order",
        "If not given, the highest that the reference tissue supports.",
        choices=("off", "0", "1", "2"),
        advanced=True,
    )
    noise_filter: str = setting(
        "adaptive",
        "Noise filter",
        "Adaptive keeps peaks. Wiener is the paper's 3 × 3 filter of the complex image.",
        choices=("adaptive", "wiener", "off"),
        advanced=True,
    )
    max_uncertainty_c: float = setting(
        5.0, "Largest uncertainty (°C)", "Noisier voxels are unknown.", minimum=0.1, maximum=50, advanced=True
    )
    longest_bridge_s: float = setting(
        30.0,
        "Longest bridge (s)",
        "Spoiled frames are interpolated for this long, or for three frames. After that, temperature is unknown.",
        minimum=0,
        maximum=300,
        advanced=True,
    )
    spoiled_frames: tuple[float, ...] = setting(
        (), "Frames to bridge", "Beside those found automatically. The first frame is 1.", minimum=2, advanced=True
    )
    new_baseline_frames: tuple[float, ...] = setting(
        (),
        "New baseline at frames",
        "Where tissue is back at the baseline temperature, between exposures. The dose so far is kept.",
        minimum=2,
        advanced=True,
    )

    @property
    def celsius_per_radian(self) -> float:
        """Signed: times a change of phase, it gives the change of temperature."""
        if self.te_ms is None:
            raise InputError("The images do not record their echo time. Give it (--te-ms).")
        if self.field_t is None:
            raise InputError("The images do not record the field strength. Give it (--field-t).")
        radians_per_c = 2 * math.pi * PROTON_MHZ_PER_T * self.field_t * self.te_ms / 1000 * self.prf_ppm_per_c
        return (-1 if self.phase_sign == "positive" else 1) / radians_per_c
