"""All segments of a file, by name."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.itk_file import read_frames
from thermal_ablation.io.masks import pick_segment
from thermal_ablation.microwave.setup import MAX_SEGMENTS
from thermal_ablation.microwave.slicing import cropped

_NAME_KEY = re.compile(r"Segment(\d{1,9})_Name")


def read_segments(path: Path) -> list[Volume]:
    """A Slicer segmentation's segments; a label image's labels, named by number; or one mask, named by its file."""
    stored = read_frames(path)
    named = {int(found[1]): name for key, name in stored.header.items() if (found := _NAME_KEY.fullmatch(key))}
    if named:
        _check_table(path, stored.header, named)
        return [cropped(pick_segment(stored, named[number])) for number in sorted(named)]
    image = stored.only_frame()
    labels = np.unique(image.array[image.array != 0])
    if len(labels) > MAX_SEGMENTS or not ((labels > 0) & (labels % 1 == 0)).all():
        raise InputError(f"{path} is not a segmentation: it needs at most {MAX_SEGMENTS} labels, all whole numbers.")
    names = [path.name.split(".")[0]] if len(labels) == 1 else [f"{label:.0f}" for label in labels]
    return [cropped(image.with_array(image.array == label, name)) for label, name in zip(labels, names, strict=True)]


def _check_table(path: Path, header: dict[str, str], named: dict[int, str]) -> None:
    """A segment that is lost, or that takes another's voxels, would put the wrong tissue in the model."""
    if len(named) > MAX_SEGMENTS:
        raise InputError(f"{path} has {len(named)} segments, and the limit is {MAX_SEGMENTS}. Merge some.")
    [(name, count)] = Counter(name.casefold() for name in named.values()).most_common(1)
    if count > 1:
        raise InputError(f"{path} has {count} segments named '{name}'. Rename or merge them.")
    identified = {key for key in header if re.fullmatch(r"Segment\d+_ID", key)}
    places = {(header.get(f"Segment{at}_Layer", "0"), header.get(f"Segment{at}_LabelValue", "1")) for at in named}
    if identified != {f"Segment{at}_ID" for at in named} or len(places) < len(named):
        raise InputError(
            f"{path}: not every segment has a name, an ID and a label of its own. Save it again in Slicer."
        )
