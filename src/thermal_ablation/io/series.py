"""Time series of images: 4D NIfTI or NRRD, and Slicer sequences, with real frame times in a JSON file beside them."""

import itertools
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import SimpleITK as sitk

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series
from thermal_ablation.geometry.itk import itk_geometry
from thermal_ablation.io.itk_file import StoredFrames, read_frames, write_image
from thermal_ablation.io.json_file import check_stamp, read_json, stamp, write_json

SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "min": 60.0}

_NIFTI_TIME_UNIT_BITS = 0x38


def sidecar_of(path: Path) -> Path:
    stem = path.name.removesuffix(".gz").rpartition(".")[0].removesuffix(".seq")
    return path.with_name(stem + ".json")


def read_series(path: Path | str) -> Series:
    path = Path(path)
    stored = read_frames(path)
    sidecar = sidecar_of(path)
    values = read_json(sidecar) if sidecar.is_file() else {}
    times_s = _sidecar_times_s(values, sidecar)
    if times_s is not None and len(times_s) != len(stored.frames):
        raise InputError(f"{sidecar} has {len(times_s)} frame times, but {path.name} {len(stored.frames)} frames.")
    times_s = _header_times_s(stored, path) if times_s is None else times_s
    return Series(stored.frames, stored.grid, times_s, path.name, str(values.get("doubt") or ""))


def _sidecar_times_s(values: dict[str, Any], sidecar: Path) -> np.ndarray | None:
    if "frame_times_s" not in values:
        return None
    if "format" in values:
        check_stamp(values, "frame-times", 1, str(sidecar))
    try:
        return np.array(values["frame_times_s"], float).reshape(-1)
    except (TypeError, ValueError) as error:
        raise InputError(f"{sidecar}: frame_times_s must be a list of numbers.") from error


def _header_times_s(stored: StoredFrames, path: Path) -> np.ndarray | None:
    header = stored.header
    index_values = header.get("axis 3 index values") or header.get("axis 0 index values")
    if index_values:
        units, labels = (_axis_words(path, field) for field in ("units", "labels"))
        scale = SECONDS_PER_UNIT.get(units[0]) if units else 1.0 if "time" in labels else None
        try:
            return None if scale is None else scale * np.array([float(unquote(each)) for each in index_values.split()])
        except ValueError:
            return None
    # A step of 1 is what writers put when they know nothing; believe it only beside a unit of time.
    has_unit = int(header.get("xyzt_units", 0)) & _NIFTI_TIME_UNIT_BITS
    if not stored.step or (stored.step == 1 and not has_unit) or float(header.get("pixdim[4]", 1)) <= 0:
        return None
    return stored.step * np.arange(len(stored.frames))


def _axis_words(path: Path, field: str) -> list[str]:
    """A NRRD field's words. SimpleITK 2.5, which Slicer bundles, drops those of the frames' axis."""
    with path.open(encoding="latin-1") as file:
        lines = [line for line in itertools.takewhile(str.strip, file) if line.startswith(f"{field}:")]
    return [word for word in re.findall(r'"([^"]*)"', "".join(lines)) if word]


def write_series(path: Path | str, series: Series) -> None:
    """A 4D image with the mean frame time in its header, and the real frame times beside it."""
    path = Path(path)
    times_s = series.times_s
    origin, spacing, direction = itk_geometry(series.grid)
    axes = np.eye(4)
    axes[:3, :3] = np.reshape(direction, (3, 3))
    image = sitk.GetImageFromArray(series.frames, isVector=False)
    image.SetOrigin([*origin, 0.0])
    image.SetSpacing([*spacing, float(np.diff(times_s).mean()) if times_s is not None and len(series) > 1 else 1.0])
    image.SetDirection(axes.ravel().tolist())
    write_image(path, image)
    if times_s is not None:
        write_json(sidecar_of(path), {**stamp("frame-times", 1), "frame_times_s": times_s, "doubt": series.doubt})


def write_sequence(path: Path, series: Series) -> None:
    """A .seq.nrrd file, which Slicer opens as a sequence; it shows only the first frame of a 4D NIfTI."""
    # SimpleITK cannot label an axis as a list of frames, so the few header lines are written here.
    *axes, origin = ("({:.17g},{:.17g},{:.17g})".format(*column) for column in series.grid.ijk_to_lps[:3].T)
    times_s = np.arange(len(series)) if series.times_s is None else series.times_s
    label, unit = ("frame", "") if series.times_s is None else ("time", "s")
    header = [
        "NRRD0005",
        "type: float",
        "dimension: 4",
        "space: left-posterior-superior",
        "sizes: " + " ".join(map(str, series.frames.shape[::-1])),
        "space directions: " + " ".join(axes) + " none",
        "kinds: domain domain domain list",
        f'labels: "" "" "" "{label}"',
        f'units: "" "" "" "{unit}"',
        "endian: little",
        "encoding: raw",
        f"space origin: {origin}",
        "axis 3 index type:=numeric",
        "axis 3 index values:=" + " ".join(f"{time_s:.10g}" for time_s in times_s),
    ]
    with path.open("wb") as file:
        file.write(("\n".join(header) + "\n\n").encode())
        file.write(np.ascontiguousarray(series.frames, "<f4").data)
