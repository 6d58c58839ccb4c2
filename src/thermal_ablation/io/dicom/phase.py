"""Phase and magnitude frames from a thermometry export."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.io.dicom import DAY_S
from thermal_ablation.io.dicom.frames import Frame, whole_frames
from thermal_ablation.io.dicom.images import DicomImage
from thermal_ablation.io.dicom.phase_scale import phase_unit
from thermal_ablation.io.dicom.stacks import Stack, find_stacks
from thermal_ablation.thermometry.phase import radians_per_unit
from thermal_ablation.thermometry.settings import ThermometrySettings

_SAME_ECHO_MS = 0.02


@dataclass(frozen=True, eq=False)
class PairedFrame:
    """Phase with or without magnitude, or real with imaginary."""

    time_s: float | None
    first: tuple[DicomImage, ...]
    second: tuple[DicomImage, ...]

    def phase_and_magnitude(self, unit: str | None) -> tuple[np.ndarray, np.ndarray | None]:
        first = np.stack([image.values for image in self.first])
        second = np.stack([image.values for image in self.second]) if self.second else None
        if second is not None and self.first[0].component == "real":
            return np.arctan2(second, first), np.hypot(first, second)
        first *= radians_per_unit(first[:, ::4, ::4], unit or phase_unit(self.first[0]), "The DICOM phase")
        return first, second


@dataclass(frozen=True)
class Protocol:
    """What a set of images says about how thermometry was scanned. `settings` has the header's values filled in."""

    stacks: list[Stack]
    components: tuple[str, ...]
    echo_ms: float | None
    settings: ThermometrySettings
    origin_s: float
    notes: list[str]

    def uses(self, image: DicomImage) -> bool:
        return image.component in self.components and _has_echo(image, self.echo_ms)

    def frames(self, stack: Stack, images: Sequence[DicomImage]) -> list[PairedFrame]:
        first, *others = (
            whole_frames(stack, [each for each in images if each.component == part and self.uses(each)], self.origin_s)
            for part in self.components
        )
        if not others or not (others[0] or self.components[0] == "real"):
            return [PairedFrame(frame.time_s, frame.images, ()) for frame in first]
        return [PairedFrame(one.time_s, one.images, other.images) for one, other in _pairs(first, others[0])]


def find_protocol(images: Sequence[DicomImage], settings: ThermometrySettings, name: str) -> Protocol:
    found = {image.component for image in images}
    if "phase" in found:
        components = ("phase", "magnitude")
    elif {"real", "imaginary"} <= found:
        components = ("real", "imaginary")
    else:
        raise InputError(f"{name} holds no phase images, and no real and imaginary pairs. Export the phase series too.")
    leading = _repeated([image for image in images if image.component == components[0]])
    echoes_ms = _echoes_ms(leading)
    chosen = [echo for echo in echoes_ms if settings.te_ms and abs(echo - settings.te_ms) < 0.06]
    notes = []
    if len(echoes_ms) > 1 and not chosen:
        listed = ", ".join(f"{echo:g}" for echo in echoes_ms)
        if settings.te_ms:
            raise InputError(f"{name} has echoes at {listed} ms. The echo time (--te-ms) must be one of them.")
        notes.append(f"Of the echoes at {listed} ms, the longest was used. The echo time (--te-ms) picks another.")
    echo_ms = max(chosen or echoes_ms, default=None)
    leading = [image for image in leading if _has_echo(image, echo_ms)]
    days = {image.day for image in leading if image.day}
    moments_s = [image.day * DAY_S + image.clock_s for image in leading if image.day and image.clock_s is not None]
    if len(days) > 1 and moments_s and np.ptp(moments_s) > DAY_S / 2:
        raise InputError(f"{name} holds phase images from different days. Give each procedure a folder.")
    te_ms = settings.te_ms or _effective_echo_ms(leading[0], images, name)
    filled = dataclasses.replace(settings, te_ms=te_ms, field_t=settings.field_t or leading[0].field_t)
    return Protocol(find_stacks(leading), components, echo_ms, filled, leading[0].clock_s or 0.0, notes)


def _repeated(images: list[DicomImage]) -> list[DicomImage]:
    """Thermometry scans the same slices again and again. A phase series that does not is some other scan."""

    def scan_of(image: DicomImage) -> tuple[Any, ...]:
        return round(image.echo_ms or 0, 1), image.stored.shape, image.pixel_mm

    counts = Counter(
        (scan_of(image), image.position_lps.tobytes(), image.orientation_lps.tobytes()) for image in images
    )
    repeated = {scan for (scan, _, _), count in counts.items() if count > 1}
    return [image for image in images if scan_of(image) in repeated] or images


def _effective_echo_ms(phase: DicomImage, images: Sequence[DicomImage], name: str) -> float | None:
    """Siemens' two-echo field map stores the difference of its echoes' phases, under the second echo's time."""
    if "fm2d2" not in phase.sequence_name:
        return phase.echo_ms
    echoes_ms = _echoes_ms([image for image in images if image.sequence_name == phase.sequence_name])
    if len(echoes_ms) != 2:
        raise InputError(f"{name} holds the phase difference of two echoes. Give the time between them (--te-ms).")
    return round(echoes_ms[1] - echoes_ms[0], 6)


def _echoes_ms(images: Sequence[DicomImage]) -> list[float]:
    echoes_ms = sorted({image.echo_ms for image in images if image.echo_ms})
    return [echo for before, echo in zip([-1, *echoes_ms], echoes_ms, strict=False) if echo - before > _SAME_ECHO_MS]


def _has_echo(image: DicomImage, echo_ms: float | None) -> bool:
    return not echo_ms or not image.echo_ms or abs(image.echo_ms - echo_ms) <= _SAME_ECHO_MS


def _pairs(first: list[Frame], second: list[Frame]) -> list[tuple[Frame, Frame]]:
    if not first or not second:
        return []
    if len(second) == 1 and len(first) > 2 and first[0].images[0].component == "phase":
        return [(frame, second[0]) for frame in first]
    if first[0].time_s is not None and second[0].time_s is not None:
        ours_s, theirs_s = (np.array([frame.time_s for frame in frames]) for frames in (first, second))
        reach_s = min(np.diff(ours_s).min(initial=np.inf), np.diff(theirs_s).min(initial=np.inf)) / 2
        nearest = np.searchsorted((theirs_s[1:] + theirs_s[:-1]) / 2, ours_s)
        close = np.flatnonzero(np.abs(theirs_s[nearest] - ours_s) < reach_s)
        return [(first[index], second[nearest[index]]) for index in close]
    labelled = {frame.label: frame for frame in second if frame.label is not None}
    if len(first) != len(second) and len(labelled) == len(second) and first[0].label in labelled:
        return [(frame, labelled[frame.label]) for frame in first if frame.label in labelled]
    return list(zip(first, second, strict=False))
