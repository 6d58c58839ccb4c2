"""All segments of a file, by name."""

from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.itk_file import read_frames
from thermal_ablation.io.masks import pick_segment
from thermal_ablation.microwave.setup import MAX_SEGMENTS
from thermal_ablation.microwave.slicing import cropped


def read_segments(path: Path) -> list[Volume]:
    """A Slicer segmentation's segments; a label image's labels, named by number; or one mask, named by its file."""
    stored = read_frames(path)
    names = [stored.header[key] for at in range(len(stored.header)) if (key := f"Segment{at}_Name") in stored.header]
    if names:
        return [cropped(pick_segment(stored, name)) for name in names]
    image = stored.only_frame()
    labels = np.unique(image.array[image.array != 0])
    if len(labels) > MAX_SEGMENTS or not ((labels > 0) & (labels % 1 == 0)).all():
        raise InputError(f"{path} is not a segmentation: it needs at most {MAX_SEGMENTS} labels, all whole numbers.")
    names = [path.name.split(".")[0]] if len(labels) == 1 else [f"{label:.0f}" for label in labels]
    return [cropped(image.with_array(image.array == label, name)) for label, name in zip(labels, names, strict=True)]
