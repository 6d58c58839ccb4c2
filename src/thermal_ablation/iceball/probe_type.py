"""How large one probe's ice is expected to be, over time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from thermal_ablation.errors import InputError

_LARGEST_MM = 150.0


class IceSize(NamedTuple):
    """The paper's L, l and h."""

    length_mm: float
    width_mm: float
    beyond_tip_mm: float


@dataclass(frozen=True)
class ProbeType:
    """The size of one probe's ice after each of several times of freezing."""

    name: str
    minutes: tuple[float, ...]
    sizes: tuple[IceSize, ...]

    def __post_init__(self) -> None:
        if not self.sizes or len(set(self.minutes)) != len(self.sizes) or min(self.minutes) <= 0:
            raise InputError(f"{self.name} needs one size for each time, and times that differ and are above 0.")
        for minutes, size in zip(self.minutes, self.sizes, strict=True):
            if not (1 <= size.width_mm <= _LARGEST_MM and 0 <= size.beyond_tip_mm < size.length_mm <= _LARGEST_MM):
                raise InputError(
                    f"{self.name}, {minutes:g} min: length and width must be from 1 to {_LARGEST_MM:g} mm, "
                    "and the reach beyond the tip from 0 to less than the length."
                )

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """From `dataclasses.asdict`, by way of JSON."""
        return cls(stored["name"], tuple(stored["minutes"]), tuple(IceSize(*size) for size in stored["sizes"]))

    def size_at(self, minutes: float) -> IceSize:
        """The paper's quadratic fit, held where it would shrink and after the last entry.

        Before the first entry the ice grows as the square root of time, as a freezing front does.
        """
        first, last = min(self.minutes), max(self.minutes)
        fit = np.polyfit(self.minutes, self.sizes, min(2, len(self.minutes) - 1))
        so_far = np.linspace(first, np.clip(minutes, first, last), 50)
        sizes = np.polyval(fit, so_far[:, None]).max(axis=0)
        return IceSize(*map(float, sizes * np.sqrt(min(minutes / first, 1))))


# The 15-minute widths, and IceSeed's 15-minute length, are the planning sizes of SlicerProstateAblation, which gives
# no time for them. Every other number is an estimate: the paper does not publish its table.
PROBE_TYPES = {
    "IceRod": ProbeType(
        "IceRod", (3, 6, 10, 15), (IceSize(42, 14, 3), IceSize(45, 18, 4), IceSize(48, 22, 5), IceSize(50, 25, 6))
    ),
    "IceSeed": ProbeType(
        "IceSeed", (3, 6, 10, 15), (IceSize(19, 11, 3), IceSize(21, 14, 4), IceSize(23, 17, 5), IceSize(25, 20, 6))
    ),
}
