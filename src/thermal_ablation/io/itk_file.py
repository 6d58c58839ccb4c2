"""ITK's readers and writers, with size limits and errors that users can act on."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from thermal_ablation.errors import InputError
from thermal_ablation.io.limits import check_image_size


def itk_reason(error: RuntimeError) -> str:
    """The last line of an ITK exception: the others name C++ source files."""
    return str(error).strip().splitlines()[-1].split("): ")[-1].removeprefix("sitk::ERROR: ")


def read_image(path: Path) -> sitk.Image:
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        size = reader.GetSize()
        check_image_size(str(path), size[:3], int(np.prod(size[3:])) * reader.GetNumberOfComponents())
        return reader.Execute()
    except RuntimeError as error:
        raise InputError(f"{path} is not a whole, readable image: {itk_reason(error)}") from error


def write_image(path: Path, image: sitk.Image) -> None:
    try:
        sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
    except RuntimeError as error:
        raise InputError(f"Cannot write {path.name}: {itk_reason(error)}") from error


def metadata(image: sitk.Image) -> dict[str, str]:
    return {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
