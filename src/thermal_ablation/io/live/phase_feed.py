"""Whole thermometry frames from files that arrive in any order."""

import functools
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid
from thermal_ablation.io.dicom.frames import scan_order
from thermal_ablation.io.dicom.images import DicomImage
from thermal_ablation.io.dicom.phase import PairedFrame, Protocol, find_protocol
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.live.dicom_headers import DicomHeaders, Place
from thermal_ablation.io.live.items import Item, number_and_time
from thermal_ablation.thermometry.phase import radians_per_unit
from thermal_ablation.thermometry.settings import ThermometrySettings

# Frames are regrouped with this many before them. An image that is later still makes all files be read again.
_OPEN_FRAMES = 6
_NO_TIMES = "The frames do not record when they were taken. Give the frame time (--frame-s)."


@dataclass(frozen=True)
class LoadedPhase:
    grid: Grid
    settings: ThermometrySettings
    phase_rad: np.ndarray
    magnitude: np.ndarray | None


class DicomPhaseFeed:
    """Groups images exactly as the reader of a finished folder does, but only the newest, so the work does not grow."""

    def __init__(self, settings: ThermometrySettings) -> None:
        self._settings, self._headers = settings, DicomHeaders()
        self._paths: set[str] = set()
        self._open: dict[str, tuple[str, DicomImage]] = {}
        self._closed: list[list[Item]] = []
        self._closed_images: set[int] = set()
        self._closed_until: dict[Any, Any] = {}
        self._layout: Any = None
        self._origin_s: float | None = None
        self._start_s: dict[int, float] = {}

    def take(self, path: Path) -> None:
        for image in self._headers.read(path):
            self._paths.add(str(path))
            if image.fingerprint not in self._closed_images:
                self._open[image.uid] = str(path), image

    def channels(self) -> list[list[Item]]:
        """The frames of each plane."""
        images = [image for _, image in self._open.values()]
        if not any(image.component in ("phase", "imaginary") for image in images):
            return self._closed
        protocol = find_protocol(images, self._settings, "The watched folder")
        if self._origin_s is None:
            self._origin_s = protocol.origin_s
        protocol = replace(protocol, origin_s=self._origin_s)
        planes = [protocol.frames(stack, images) for stack in protocol.stacks]
        grids = [(stack.grid.shape, stack.grid.affine.round(2).tolist()) for stack in protocol.stacks]
        layout = protocol.settings, grids, [bool(frames and frames[-1].second) for frames in planes]
        if any(self._closed) and (layout != self._layout or any(self._is_late(protocol, image) for image in images)):
            self._reopen()
            return self.channels()
        if not any(self._closed):
            self._closed, self._layout = [[] for _ in planes], layout
        channels = [self._items(protocol, plane, frames) for plane, frames in enumerate(planes)]
        self._close(protocol, planes, channels)
        return channels

    def _items(self, protocol: Protocol, plane: int, frames: list[PairedFrame]) -> list[Item]:
        items, grid = list(self._closed[plane]), protocol.stacks[plane].grid
        for frame in frames:
            if self._settings.frame_s:
                time_s = len(items) * self._settings.frame_s
            elif frame.time_s is None:
                raise InputError(_NO_TIMES)
            else:
                if not items:
                    self._start_s[plane] = frame.time_s
                time_s = round(frame.time_s - self._start_s[plane], 6)
            places = [
                [(self._open[image.uid][0], image.fingerprint) for image in part]
                for part in (frame.first, frame.second)
            ]
            key = hash((time_s, *(wanted for part in places for _, wanted in part)))
            items.append(Item(key, time_s, functools.partial(self._load, grid, protocol.settings, *places)))
        return items

    def _load(self, grid: Grid, settings: ThermometrySettings, first: list[Place], second: list[Place]) -> LoadedPhase:
        images = self._headers.load([*first, *second])
        frame = PairedFrame(None, images[: len(first)], images[len(first) :])
        return LoadedPhase(grid, settings, *frame.phase_and_magnitude(settings.phase_unit))

    def _close(self, protocol: Protocol, planes: list[list[PairedFrame]], channels: list[list[Item]]) -> None:
        closing = []
        for plane, frames in enumerate(planes):
            if len(frames) > _OPEN_FRAMES:
                self._closed[plane] = channels[plane][:-_OPEN_FRAMES]
                kept = frames[-_OPEN_FRAMES].second  # One magnitude image may serve every frame.
                closing += [
                    image
                    for frame in frames[:-_OPEN_FRAMES]
                    for image in (*frame.first, *(frame.second if frame.second != kept else ()))
                ]
        if not closing:
            return
        for image in closing:
            self._closed_until[_slot(protocol, image)] = scan_order(protocol.origin_s, image)
            self._closed_images.add(self._open.pop(image.uid)[1].fingerprint)
        # What is left of incomplete frames, and of other series, would otherwise pile up.
        self._open = {
            uid: (path, image)
            for uid, (path, image) in self._open.items()
            if (_slot(protocol, image) or image.component != "magnitude") and not self._is_late(protocol, image)
        }

    def _is_late(self, protocol: Protocol, image: DicomImage) -> bool:
        until = self._closed_until.get(_slot(protocol, image))
        return until is not None and scan_order(protocol.origin_s, image) <= until

    def _reopen(self) -> None:
        self._closed, self._closed_images, self._closed_until = [], set(), {}
        for path in sorted(self._paths):
            try:
                self.take(Path(path))
            except InputError:
                continue  # It is being written again, and comes back when it is whole.


def _slot(protocol: Protocol, image: DicomImage) -> tuple[str, int, int] | None:
    """Which slice of which plane and component an image is; None if thermometry does not use it."""
    for plane, stack in enumerate(protocol.stacks if protocol.uses(image) else ()):
        if (index := stack.slice_of(image)) is not None:
            return image.component, plane, index
    return None


class NumberedPhaseFeed:
    """Image files with "phase" or "mag" and the frame's number in their names."""

    def __init__(self, settings: ThermometrySettings) -> None:
        self._settings = settings
        self._files: dict[str, dict[int, tuple[Path, int]]] = {"phase": {}, "mag": {}}
        self._times_s: dict[int, float | None] = {}

    def take(self, path: Path) -> None:
        kind = next((kind for kind in self._files if kind in path.name.lower()), None)
        number, time_s = number_and_time(path)
        if kind and number is not None:
            self._files[kind][number] = path, zlib.crc32(read_volume(path).array.tobytes())
            self._times_s[number] = time_s

    def channels(self) -> list[list[Item]]:
        phases, magnitudes = self._files.values()
        numbers = sorted(phases.keys() & magnitudes.keys() if magnitudes else phases)
        items = []
        for number in numbers:
            time_s, start_s = self._times_s[number], self._times_s[numbers[0]]
            if self._settings.frame_s:
                time_s, start_s = number * self._settings.frame_s, numbers[0] * self._settings.frame_s
            if time_s is None or start_s is None:
                raise InputError(_NO_TIMES)
            files = [phases[number], *filter(None, [magnitudes.get(number)])]
            key = time_s - start_s, *(checksum for _, checksum in files)
            items.append(Item(key, time_s - start_s, functools.partial(self._load, *(path for path, _ in files))))
        return [items] if items else []

    def _load(self, phase_path: Path, magnitude_path: Path | None = None) -> LoadedPhase:
        phase = read_volume(phase_path)
        scale = np.float32(radians_per_unit(phase.array, self._settings.phase_unit, phase.name))
        magnitude = read_volume(magnitude_path).array if magnitude_path else None
        return LoadedPhase(phase.grid, self._settings, phase.array * scale, magnitude)
