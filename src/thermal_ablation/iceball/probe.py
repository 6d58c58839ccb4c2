"""A cryoprobe in the patient."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError

MAX_PROBES = 25
_SHORTEST_MM = 1.0


@dataclass(frozen=True, eq=False)
class Probe:
    """A straight needle. `entry_ras` is any point further up its shaft."""

    tip_ras: np.ndarray
    entry_ras: np.ndarray
    name: str = "Probe"

    def __post_init__(self) -> None:
        object.__setattr__(self, "tip_ras", np.array(self.tip_ras, float))
        object.__setattr__(self, "entry_ras", np.array(self.entry_ras, float))
        if not _SHORTEST_MM <= np.linalg.norm(self.entry_ras - self.tip_ras) < np.inf:
            raise InputError(
                f"{self.name} has no direction. Put its first point on the tip, and its second up the shaft."
            )

    @property
    def direction(self) -> np.ndarray:
        """The unit vector from the tip towards the skin."""
        shaft = self.entry_ras - self.tip_ras
        return shaft / np.linalg.norm(shaft)

    def point_at(self, along_mm: float) -> np.ndarray:
        return self.tip_ras + along_mm * self.direction

    def along_and_across_mm(self, points_ras: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's position up the shaft from the tip, and its distance from the axis."""
        offsets = points_ras - self.tip_ras
        along = offsets @ self.direction
        return along, np.sqrt(np.maximum(np.einsum("...i,...i", offsets, offsets) - along**2, 0))

    def distance_mm(self, points_ras: np.ndarray, length_mm: float) -> np.ndarray:
        """To the first `length_mm` of the needle."""
        along, across = self.along_and_across_mm(points_ras)
        return np.hypot(across, along - np.clip(along, 0, length_mm))

    def moved(self, ras_to_ras: np.ndarray) -> "Probe":
        tip, entry = np.array([self.tip_ras, self.entry_ras]) @ ras_to_ras[:3, :3].T + ras_to_ras[:3, 3]
        return Probe(tip, entry, self.name)
