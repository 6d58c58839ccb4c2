"""Sizes beyond which input is refused before it is read."""

import math
from collections.abc import Sequence
from pathlib import Path

from thermal_ablation.errors import InputError

MAX_FRAME_VOXELS = 2**29
MAX_SERIES_VOXELS = 2**32
MAX_TEXT_BYTES = 2**26


def check_image_size(name: str, frame_shape: Sequence[int], frame_count: int = 1) -> None:
    voxels = math.prod(frame_shape)
    if voxels > MAX_FRAME_VOXELS or voxels * frame_count > MAX_SERIES_VOXELS:
        raise InputError(
            f"{name} is too large: {frame_count:,} × {voxels:,} voxels. The limits are {MAX_FRAME_VOXELS:,} voxels "
            f"in an image and {MAX_SERIES_VOXELS:,} in a time series. Crop it to the treated region."
        )


def read_text(path: Path) -> str:
    """A UTF-8 text file of limited size."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MiB for text files.")
        return path.read_text("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: "CSV UTF-8").') from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
