"""One anatomical scan from a DICOM folder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.dicom import DAY_S
from thermal_ablation.io.dicom.images import DicomImage, read_folder
from thermal_ablation.io.dicom.stacks import find_stacks
from thermal_ablation.io.limits import check_image_size


@dataclass(frozen=True)
class DicomScan:
    """`time_s` counts from a fixed day, or from midnight if the header has no date; only differences mean anything.

    `patient_key` is for telling patients apart, and is never written out.
    """

    volume: Volume
    time_s: float | None
    patient_key: str


def read_dicom_scan(folder: Path) -> DicomScan:
    images, damage = read_folder(folder)
    if damage:
        raise InputError(f"{folder} holds a damaged DICOM file, so the scan may be incomplete. Export it again.")
    return scan_from(images, folder.name)


def scan_from(images: list[DicomImage], name: str) -> DicomScan:
    images = [image for image in images if image.component == "magnitude"] or images
    series = sorted({(image.series_number, image.series_uid) for image in images})
    if len(series) > 1:
        numbers = ", ".join(str(number) for number, _ in series[:10])
        raise InputError(f"{name} holds {len(series)} series ({numbers}). Give a folder with one.")
    stacks = find_stacks(images)
    if len(stacks) > 1:
        raise InputError(f"{name}: the slices are not parallel and evenly spaced. One may be missing; export it again.")
    grid = stacks[0].grid
    if len(images) != grid.shape[0]:
        raise InputError(f"{name} holds several echoes or times for each slice. Give a folder with one.")
    check_image_size(name, grid.shape)
    images.sort(key=lambda image: stacks[0].slice_of(image) or 0)
    times_s = [(image.day or 0) * DAY_S + image.clock_s for image in images if image.clock_s is not None]
    volume = Volume(np.stack([image.values for image in images]), grid, name)
    return DicomScan(volume, min(times_s, default=None), images[0].patient_key)
