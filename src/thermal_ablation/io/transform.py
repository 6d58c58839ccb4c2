"""ITK transform files. A transform takes LPS points of the fixed image to LPS points of the moving one."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from thermal_ablation.errors import InputError
from thermal_ablation.io.itk_file import itk_reason, read_image

_FIELD_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")


def read_transform(path: Path | str) -> sitk.Transform:
    """A 3D transform from .h5, .tfm, .txt or .mat, or from an image of LPS displacements."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file.")
    if path.name.lower().endswith(_FIELD_SUFFIXES):
        transform = _read_field(path)
    else:
        try:
            transform = sitk.ReadTransform(str(path))
        except RuntimeError as error:
            raise InputError(
                f"{path} is not a whole ITK transform file ({itk_reason(error)}). Give the transform.h5 that "
                "'register' writes. In Slicer, save an inverted warp as a displacement field first."
            ) from error
    if transform.GetDimension() != 3:
        raise InputError(f"{path} holds a {transform.GetDimension()}D transform. Give a 3D one.")
    if not np.isfinite(transform.TransformPoint((0.0, 0.0, 0.0))).all():
        raise InputError(f"{path} holds values that are not finite. Register the scans again.")
    return transform


def write_transform(path: Path | str, transform: sitk.Transform) -> None:
    try:
        sitk.WriteTransform(transform, str(path))
    except RuntimeError as error:
        raise InputError(f"Cannot write {Path(path).name}: {itk_reason(error)}") from error


def _read_field(path: Path) -> sitk.Transform:
    field = read_image(path)
    if field.GetDimension() != 3 or field.GetNumberOfComponentsPerPixel() != 3:
        raise InputError(f"{path} is an image, not a transform: a displacement field has three values in each voxel.")
    if not np.isfinite(sitk.GetArrayViewFromImage(field)).all():
        raise InputError(f"{path} holds values that are not finite. Register the scans again.")
    return sitk.DisplacementFieldTransform(sitk.Cast(field, sitk.sitkVectorFloat64))
