"""ITK transform files. A transform takes LPS points of the fixed image to LPS points of the moving one.

ITK trusts a file: it reads one that is cut short as the identity, and fills any grid that a header claims.
"""

import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from thermal_ablation.errors import InputError
from thermal_ablation.geometry.grid import RAS_TO_LPS
from thermal_ablation.io.itk_file import itk_reason, read_frames, read_image
from thermal_ablation.io.limits import read_text

_FIELD_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
_GRID_PARAMETERS = 18  # Size, origin, spacing and direction.
_ALWAYS_ALLOWED_NODES = 2**24  # A compressed field can have more nodes than its file has bytes.


def read_transform(path: Path | str) -> sitk.Transform:
    """A 3D transform from .h5, .tfm, .txt or .mat, or from an image of LPS displacements."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file.")
    transform = _read_field(path) if path.name.lower().endswith(_FIELD_SUFFIXES) else _read_parameters(path)
    if transform.GetDimension() != 3:
        raise InputError(f"{path} holds a {transform.GetDimension()}D transform. Give a 3D one.")
    for part in parts_of(transform):
        is_field = isinstance(part, sitk.DisplacementFieldTransform)
        values = sitk.GetArrayFromImage(part.GetDisplacementField()) if is_field else part.GetParameters()
        _check_finite(path, values, part.GetFixedParameters())
        if part.IsLinear() and np.linalg.det(ras_matrix(part)) < 1e-6:
            raise InputError(f"{path} mirrors or flattens the image. Register the scans again.")
    return transform


def write_transform(path: Path | str, transform: sitk.Transform) -> None:
    try:
        sitk.WriteTransform(transform, str(path))
    except RuntimeError as error:
        raise InputError(f"Cannot write {Path(path).name}: {itk_reason(error)}") from error


def parts_of(transform: sitk.Transform) -> list[sitk.Transform]:
    """A composite's members, of which ITK applies the last one first. Any other transform is its only part."""
    transform = transform.Downcast()
    if not isinstance(transform, sitk.CompositeTransform):
        return [transform]
    # Not by recursion: SimpleITK wraps each kind that it does not know in one more composite.
    flat = sitk.CompositeTransform(transform)
    flat.FlattenTransform()
    return [flat.GetNthTransform(index) for index in range(flat.GetNumberOfTransforms())]


def ras_matrix(linear: sitk.Transform) -> np.ndarray:
    origin, *tips = np.array([linear.TransformPoint(point) for point in np.eye(4, 3, -1).tolist()])
    return RAS_TO_LPS @ np.vstack([np.column_stack([*(tips - origin), origin]), [0, 0, 0, 1]]) @ RAS_TO_LPS


def _read_field(path: Path) -> sitk.Transform:
    _check_finite(path, read_frames(path).frames)  # Unlike ITK's reader, this one notices NaN and a cut in NIfTI.
    field = read_image(path)
    if field.GetDimension() != 3 or field.GetNumberOfComponentsPerPixel() != 3:
        raise InputError(f"{path} is an image, not a transform: a displacement field has three values in each voxel.")
    return sitk.DisplacementFieldTransform(sitk.Cast(field, sitk.sitkVectorFloat64))


def _check_finite(path: Path, *values: np.ndarray) -> None:
    if not all(np.isfinite(each).all() for each in values):
        raise InputError(f"{path} holds values that are not finite. Register the scans again.")


def _read_parameters(path: Path) -> sitk.Transform:
    read_fixed = {".tfm": _fixed_in_text, ".txt": _fixed_in_text, ".mat": _fixed_in_matlab}
    most_nodes = max(path.stat().st_size, _ALWAYS_ALLOWED_NODES)
    try:
        for fixed in read_fixed.get(path.suffix.lower(), _grids_in_hdf5)(path):
            if len(fixed) == _GRID_PARAMETERS and (nodes := np.abs(fixed[:3]).prod()) > most_nodes:
                raise InputError(f"{path} is damaged: it claims a grid of {nodes:.3g} points, and cannot hold them.")
        return sitk.ReadTransform(str(path))
    except (RuntimeError, ValueError, TypeError, OSError) as error:
        raise InputError(
            f"{path} is not a whole ITK transform file (.h5, .tfm, .txt or .mat). Give the transform.h5 that "
            "'register' writes. In Slicer, save an inverted warp as a displacement field first."
        ) from error


def _fixed_in_text(path: Path) -> list[np.ndarray]:
    text = read_text(path)
    transforms = re.findall(r"^\s*Transform:(?!\s*Composite)", text, re.MULTILINE)
    parameters = re.findall(r"^\s*Parameters:", text, re.MULTILINE)
    fixed = re.findall(r"^\s*FixedParameters:(.*)", text, re.MULTILINE)
    if not len(transforms) == len(parameters) == len(fixed):
        raise ValueError("a transform lacks its parameters")
    return [np.array(line.split(), float) for line in fixed]


def _fixed_in_matlab(path: Path) -> list[np.ndarray]:
    from scipy.io import matlab

    try:
        variables = list(matlab.loadmat(path).values())
    except (matlab.MatReadError, MemoryError, KeyError, IndexError) as error:
        raise ValueError(error) from error
    _, fixed = variables
    return [np.ravel(fixed)]


def _grids_in_hdf5(path: Path) -> list[np.ndarray]:
    """A grid is stored as plain doubles: three whole numbers first, and a rotation last.

    Not with h5py, which fails to load in a Slicer that is built against the system's HDF5.
    """
    doubles = np.memmap(path, "<f8", "r", shape=path.stat().st_size // 8)
    words = np.lib.stride_tricks.sliding_window_view(doubles, _GRID_PARAMETERS)
    with np.errstate(all="ignore"):
        for axis in range(3):
            words = words[(words[:, axis] >= 1) & (words[:, axis] == np.floor(words[:, axis]))]
        axes = words[:, 9:].reshape(-1, 3, 3)
        return list(words[(np.abs(axes @ axes.swapaxes(1, 2) - np.eye(3)) < 0.01).all(axis=(1, 2))])
