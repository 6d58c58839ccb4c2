"""What a feed of files hands on."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

IMAGE_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha")


@dataclass(frozen=True, eq=False)
class Item:
    """A whole frame, scan or sweep. `key` changes if its content does. `load` raises InputError if it is not there."""

    key: Hashable
    time_s: float
    load: Callable[[], Any]


class OtherPatient(Exception):
    """Images of a second patient have arrived."""


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(IMAGE_SUFFIXES)


def number_and_time(path: Path) -> tuple[int | None, float | None]:
    """From a name such as `phase_0012.nii` or `scan_3_t540.5s.nrrd`. A copy's " (1)" is not its number."""
    stem = re.sub(r"(\.nii)?\.[a-z]+$|\s*\(\d+\)", "", path.name.lower())
    timed = re.search(r"_t(\d{1,9}(\.\d+)?)s", stem)
    numbers = re.findall(r"\d{1,18}", stem.replace(timed[0], "") if timed else stem)
    return int(numbers[-1]) if numbers else None, float(timed[1]) if timed else None
