"""What the user chooses for a cryoablation."""

from dataclasses import dataclass

from thermal_ablation.iceball.probe_type import PROBE_TYPES
from thermal_ablation.measure.alignment import alignment_setting
from thermal_ablation.settings import Settings, setting


@dataclass(frozen=True)
class IceballSettings(Settings):
    probe_type: str = setting(
        "IceRod", "Probe type", "Gives the expected size of the ice, unless a table does.", choices=tuple(PROBE_TYPES)
    )
    lethal_depth_mm: float = setting(
        5.0,
        "Lethal depth (mm)",
        "The visible edge is at about 0 °C and does not kill. Tumour counts as covered only this far inside it.",
        minimum=0,
        maximum=30,
    )
    safe_distance_mm: float = setting(
        5.0, "Safe distance (mm)", "How far the visible edge must stay from a structure at risk.", minimum=0, maximum=50
    )
    alignment_error_mm: float = alignment_setting()
    method: str = setting(
        "default",
        "Method",
        "'paper' is the published method, and 'unadapted' the same without shape adaptation. Both overstate the ice.",
        choices=("default", "paper", "unadapted"),
        advanced=True,
    )
