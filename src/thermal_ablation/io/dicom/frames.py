"""Which images of a repeated stack form each time frame, and when it was taken."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermal_ablation.io.dicom import DAY_S
from thermal_ablation.io.dicom.images import DicomImage
from thermal_ablation.io.dicom.stacks import Stack

_Placed = tuple[int, DicomImage]
# Vendors number frames in different tags. The first that tells them apart is used.
_LABELS: tuple[Callable[[DicomImage], tuple[Any, ...]], ...] = (
    lambda image: (image.temporal_index,),
    lambda image: (image.acquisition_number,),
    lambda image: (image.series_number, image.temporal_index),
    lambda image: (image.series_number, image.acquisition_number),
    lambda image: (image.series_number,),
)


@dataclass(frozen=True, eq=False)
class Frame:
    """One image for each slice. `label` is the scanner's number for it, if it has one."""

    images: tuple[DicomImage, ...]
    time_s: float | None
    label: Any


def seconds_since(origin_s: float, image: DicomImage) -> float | None:
    """By the time of day alone, within 12 hours either way, so that midnight does no harm."""
    return None if image.clock_s is None else (image.clock_s - origin_s + DAY_S / 2) % DAY_S - DAY_S / 2


def scan_order(origin_s: float, image: DicomImage) -> tuple[Any, ...]:
    return seconds_since(origin_s, image) or 0, image.series_number, image.temporal_index or 0, image.instance


def whole_frames(stack: Stack, images: Sequence[DicomImage], origin_s: float) -> list[Frame]:
    """The complete frames among images of one component and echo, in order. Clock times count from `origin_s`."""

    clock_s = functools.partial(seconds_since, origin_s)
    placed = _each_once([(index, image) for image in images if (index := stack.slice_of(image)) is not None])
    placed.sort(key=lambda pair: scan_order(origin_s, pair[1]))
    count = len(stack.positions_lps)
    groups = _by_label(placed, count) or [(None, group) for group in _by_repetition(placed, count, clock_s)]
    whole = [(label, tuple(group[index] for index in range(count))) for label, group in groups if len(group) == count]
    for timer in (clock_s, lambda image: image.trigger_s):
        found: Any = [[timer(image) for image in slices] for _, slices in whole]
        starts_s = np.array(found, float).reshape(-1, count).min(axis=1)
        # TriggerTime is the frame's time on GE and Philips, but also the heart's phase, which does not keep rising.
        steps_s = np.diff(np.sort(starts_s) if timer is clock_s else starts_s)
        if np.isfinite(starts_s).all() and (steps_s > 0).all():
            return [Frame(whole[at][1], float(starts_s[at]), whole[at][0]) for at in np.argsort(starts_s)]
    return [Frame(slices, None, label) for label, slices in whole]


def _each_once(placed: list[_Placed]) -> list[_Placed]:
    """An image that was exported twice may carry a new UID."""
    distinct = {
        (index, image.clock_s, image.trigger_s, image.temporal_index, image.instance, image.checksum): (index, image)
        for index, image in placed
    }
    return list(distinct.values())


def _by_label(placed: list[_Placed], count: int) -> list[tuple[Any, dict[int, DicomImage]]]:
    for label_of in _LABELS:
        groups: dict[Any, dict[int, DicomImage]] = defaultdict(dict)
        for index, image in placed:
            groups[label_of(image)][index] = image
        sizes = [len(group) for group in groups.values()]
        if sum(sizes) == len(placed) and count in sizes and not any(None in label for label in groups):
            return [(label[-1], groups[label]) for label in sorted(groups)]
    return []


def _by_repetition(
    placed: list[_Placed], count: int, clock_s: Callable[[DicomImage], float | None]
) -> list[dict[int, DicomImage]]:
    repeats = [[image for index, image in placed if index == wanted] for wanted in range(count)]
    steps_s = [step for images in repeats for step in np.diff([clock_s(image) or 0.0 for image in images])]
    if not steps_s or min(steps_s) <= 0:
        return [dict(enumerate(images)) for images in zip(*repeats, strict=False)]
    # Slices come in the same order in every frame, so a new frame begins where that order starts again.
    order = list(dict.fromkeys(index for index, _ in placed))
    groups: list[dict[int, DicomImage]] = []
    last_rank, start_s = count, 0.0
    for index, image in placed:
        now_s, rank = clock_s(image) or 0.0, order.index(index)
        is_same_moment = bool(groups) and now_s == start_s
        if not is_same_moment and (rank <= last_rank or now_s - start_s >= min(steps_s)):
            groups.append({})
            start_s = now_s
        groups[-1][index], last_rank = image, rank
    return groups
