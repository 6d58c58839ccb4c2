"""Masks from label images and Slicer segmentations. `file#name` or `file#3` picks one of several."""

import re
from pathlib import Path

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.mask import as_mask
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.itk_file import StoredFrames, read_frames


def read_mask(path: Path | str) -> Volume:
    """A boolean volume.

    A file with several segments or labels is refused unless one is picked, as in `case.seg.nrrd#Tumor`.
    """
    file, choice = Path(path), None
    if not file.exists() and "#" in file.name:
        name, choice = file.name.split("#", 1)
        file = file.with_name(name)
    if file.is_dir():
        return _from_labels(read_volume(file), choice)
    stored = read_frames(file)
    if "Segment0_ID" in stored.header:
        return pick_segment(stored, choice)
    return _from_labels(stored.only_frame(), choice)


def _from_labels(labels: Volume, choice: str | None) -> Volume:
    if choice is None:
        return as_mask(labels)
    if not choice.isdecimal() or not (picked := labels.array == int(choice)).any():
        raise InputError(f"{labels.name} has no label '{choice}'. After '#', give one of its label numbers.")
    return labels.with_array(picked, f"{labels.name}#{choice}")


def pick_segment(file: StoredFrames, choice: str | None) -> Volume:
    header = file.header
    prefixes = [key.removesuffix("ID") for key in header if re.fullmatch(r"Segment\d+_ID", key)]
    names = {prefix: header.get(prefix + "Name", header[prefix + "ID"]) for prefix in prefixes}
    picked = [prefix for prefix, name in names.items() if choice is None or name.casefold() == choice.casefold()]
    if len(picked) != 1:
        raise InputError(
            f"{file.name} has the segments {', '.join(names.values())}. "
            f"Pick exactly one by name, as in '{file.name}#{names[prefixes[0]]}'."
        )
    try:
        layer = file.frames[int(header.get(picked[0] + "Layer", 0))]
        inside = layer == int(header.get(picked[0] + "LabelValue", 1))
    except (ValueError, IndexError) as error:
        raise InputError(f"{file.name}: its header gives a layer or label that the file does not have.") from error
    return Volume(inside, file.grid, names[picked[0]])
