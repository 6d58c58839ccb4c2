"""Single images, from any file that ITK reads or from a DICOM folder."""

from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.itk import from_itk, to_itk
from thermal_ablation.io.itk_file import read_image, write_image


def read_volume(path: Path | str) -> Volume:
    path = Path(path)
    if path.is_dir():
        from thermal_ablation.io.dicom.volume import read_dicom_scan

        return read_dicom_scan(path).volume
    image = read_image(path)
    values_per_voxel = int(np.prod(image.GetSize()[3:])) * image.GetNumberOfComponentsPerPixel()
    if values_per_voxel > 1:
        raise InputError(f"{path} has {values_per_voxel} frames or channels. Give a single 3D image here.")
    return from_itk(image, path.name)


def write_volume(path: Path | str, volume: Volume) -> None:
    write_image(Path(path), to_itk(volume))
