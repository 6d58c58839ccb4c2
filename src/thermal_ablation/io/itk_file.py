"""Image files, with size limits and errors that users can act on."""

import math
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.itk import grid_of
from thermal_ablation.io.limits import check_image_size


@dataclass(frozen=True, eq=False)
class StoredFrames:
    """A file's times, channels or layers along the first axis. `step` is the spacing of a fourth dimension."""

    frames: np.ndarray
    grid: Grid
    header: dict[str, str]
    step: float | None
    name: str

    def only_frame(self) -> Volume:
        if len(self.frames) > 1:
            raise InputError(f"{self.name} has {len(self.frames)} frames or channels. Give a single 3D image here.")
        return Volume(self.frames[0], self.grid, self.name)


def itk_reason(error: Exception) -> str:
    """The last line of an ITK exception: the others name C++ source files."""
    return str(error).strip().splitlines()[-1].split("): ")[-1].removeprefix("sitk::ERROR: ")


def read_image(path: Path) -> sitk.Image:
    with _opened(path) as reader:
        return reader.Execute()


def read_frames(path: Path) -> StoredFrames:
    with _opened(path) as reader:
        grid, header = grid_of(reader), {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        frames = _nifti_voxels(path, header) if "nifti_type" in header else sitk.GetArrayFromImage(reader.Execute())
    if frames.dtype.kind not in "iuf":
        raise InputError(f"{path} holds complex or colour voxels. Give one real number for each voxel.")
    if "nifti_type" not in header and reader.GetNumberOfComponents() > 1:
        frames = np.ascontiguousarray(np.moveaxis(frames, -1, 0))
    step = reader.GetSpacing()[3] if reader.GetDimension() > 3 else None
    return StoredFrames(frames.reshape(-1, *grid.shape), grid, header, step, path.name)


@contextmanager
def _opened(path: Path) -> Iterator[sitk.ImageFileReader]:
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        size = reader.GetSize()
        check_image_size(str(path), size[:3], math.prod(size[3:]) * reader.GetNumberOfComponents())
        yield reader
    except RuntimeError as error:
        raise InputError(f"{path} is not a whole, readable image: {itk_reason(error)}") from error


def _nifti_voxels(path: Path, header: dict[str, str]) -> np.ndarray:
    """ITK's own reader turns NaN, infinity and the missing end of a cut file into zeros, without a word."""
    import nibabel
    from isal import igzip, isal_zlib
    from nibabel.filebasedimages import ImageFileError

    try:
        image: Any = nibabel.load(path, mmap=False)
        if path.name.endswith(".nii.gz"):
            with igzip.open(path) as stream:
                voxels = np.asarray(type(image).from_stream(stream).dataobj).T
        else:
            voxels = np.asarray(image.dataobj).T
    except (OSError, EOFError, ValueError, zlib.error, isal_zlib.error, ImageFileError) as error:  # type: ignore[misc]
        raise InputError(f"{path} is cut short or damaged. Copy or export it again.") from error
    header["pixdim[4]"] = str(image.header["pixdim"][4])  # ITK reads a missing frame time as 1.
    return voxels.astype(voxels.dtype.newbyteorder("="), copy=False)


def write_image(path: Path, image: sitk.Image) -> None:
    try:
        if path.name.endswith(".nii.gz"):
            _write_gzipped(path, image)
        else:
            sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
    except (RuntimeError, OSError) as error:
        raise InputError(f"Cannot write {path.name}: {itk_reason(error)}") from error


def _write_gzipped(path: Path, image: sitk.Image) -> None:
    """ITK ignores the compression level for NIfTI, and takes six times as long as ISA-L."""
    from isal import igzip

    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as scratch:
        plain = Path(scratch, "plain.nii")
        sitk.WriteImage(image, str(plain))
        with plain.open("rb") as source, igzip.open(path, "wb", compresslevel=1) as target:
            shutil.copyfileobj(source, target, 2**20)
