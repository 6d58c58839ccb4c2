"""Which images form a stack of parallel slices, and its grid."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from thermal_ablation.geometry import Grid
from thermal_ablation.io.dicom.images import DicomImage

_SAME_POSITION_MM = 0.1


@dataclass(frozen=True)
class Stack:
    """Evenly spaced parallel slices. `example` is one image of the first."""

    example: DicomImage
    positions_lps: np.ndarray
    _slices: dict[Hashable, int | None] = field(default_factory=dict)

    @property
    def grid(self) -> Grid:
        along_row, down_column = self.example.orientation_lps
        matrix = np.eye(4)
        matrix[:3, 0] = along_row * self.example.pixel_mm[1]
        matrix[:3, 1] = down_column * self.example.pixel_mm[0]
        matrix[:3, 2] = np.cross(along_row, down_column) * self.example.thickness_mm
        if len(self.positions_lps) > 1:
            matrix[:3, 2] = np.diff(self.positions_lps, axis=0).mean(axis=0)
        matrix[:3, 3] = self.positions_lps[0]
        return Grid.from_ijk_to_lps((len(self.positions_lps), *self.example.stored.shape), matrix)

    def slice_of(self, image: DicomImage) -> int | None:
        """None for an image that lies elsewhere."""
        if (place := _place(image)) not in self._slices:
            apart_mm = np.abs(self.positions_lps - image.position_lps).max(axis=1)
            is_here = apart_mm.min() < _SAME_POSITION_MM and _are_parallel(self.example, image)
            self._slices[place] = int(apart_mm.argmin()) if is_here else None
        return self._slices[place]


def find_stacks(images: Sequence[DicomImage]) -> list[Stack]:
    """One stack for each orientation, or one for each slice where they are unevenly spaced."""
    orientations: list[list[DicomImage]] = []
    distinct = {_place(image): image for image in images}
    for image in distinct.values():
        group = next((group for group in orientations if _are_parallel(group[0], image)), None)
        if group is None:
            orientations.append([image])
        elif all(np.abs(other.position_lps - image.position_lps).max() >= _SAME_POSITION_MM for other in group):
            group.append(image)
    stacks = []
    # Axial first, then coronal, then sagittal, whatever the order of the files.
    for group in sorted(orientations, key=lambda group: tuple(-np.abs(_normal(group[0])).round(2)[::-1])):
        normal = _normal(group[0])
        group.sort(key=lambda image: float(image.position_lps @ normal))
        positions = np.array([image.position_lps for image in group])
        steps = np.diff(positions, axis=0)
        if len(group) == 1 or (np.ptp(steps, axis=0).max() < 2 * _SAME_POSITION_MM < steps[0] @ normal):
            stacks.append(Stack(group[0], positions))
        else:
            stacks += [Stack(image, image.position_lps[None]) for image in group]
    return stacks


def _place(image: DicomImage) -> Hashable:
    return image.position_lps.tobytes(), image.orientation_lps.tobytes(), image.stored.shape, image.pixel_mm


def _normal(image: DicomImage) -> np.ndarray:
    return np.cross(*image.orientation_lps)


def _are_parallel(first: DicomImage, second: DicomImage) -> bool:
    return (
        first.stored.shape == second.stored.shape
        and max(abs(one - other) for one, other in zip(first.pixel_mm, second.pixel_mm, strict=True)) < 1e-3
        and np.abs(first.orientation_lps - second.orientation_lps).max() < 1e-3
    )
