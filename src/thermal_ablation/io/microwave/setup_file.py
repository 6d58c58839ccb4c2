"""The prepared set-up, as JSON."""

import base64
import zlib
from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.io.json_file import check_stamp, read_json, stamp, write_json
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.setup import MAX_CELLS_ACROSS, MAX_SEGMENTS, PIXELS_PER_CELL, Region, Setup
from thermal_ablation.microwave.tissues import TISSUES

SETUP_FILE = "setup.mwi.json"
_KIND, _VERSION = "mwi-setup", 1


def write_setup(path: Path, setup: Setup) -> None:
    anatomy = setup.anatomy
    write_json(
        path,
        {
            **stamp(_KIND, _VERSION),
            "settings": setup.settings.to_dict(),
            "regions": [{"name": region.name, "limits_c": region.limits_c} for region in setup.regions],
            "segments": [{"name": name, "tissue": tissue} for name, tissue in setup.tissues.items()],
            "antennas_ras": setup.antennas_ras,
            "shape": anatomy.grid.shape[1:],
            "ijk_to_ras": anatomy.grid.ijk_to_ras,
            "labels": base64.b64encode(zlib.compress(anatomy.array.astype(np.uint8).tobytes())).decode(),
        },
    )


def read_setup(path: Path) -> Setup:
    """`path` is the file, or the folder that holds it."""
    path = path / SETUP_FILE if path.is_dir() else path
    stored = read_json(path)
    check_stamp(stored, _KIND, _VERSION, str(path))
    try:
        settings = SetupSettings.from_dict(stored["settings"])
        if lacking := settings.to_dict().keys() - stored["settings"].keys():
            raise KeyError(min(lacking))
        grid = Grid.from_ijk_to_ras(
            (1, *stored["shape"]), np.asarray_chkfinite(stored["ijk_to_ras"], float).reshape(4, 4)
        )
        largest = MAX_CELLS_ACROSS * PIXELS_PER_CELL
        stream = zlib.decompressobj()
        pixels = stream.decompress(base64.b64decode(stored["labels"]), largest**2 + 1)
        if not stream.eof:
            raise ValueError("the labels are cut short, or too large")
        labels = np.frombuffer(pixels, np.uint8).reshape(grid.shape)
        tissues = {str(segment["name"]): segment["tissue"] for segment in stored["segments"]}
        if len(tissues) < len(stored["segments"]):
            raise ValueError("two segments have the same name")
        if unknown := set(tissues.values()) - set(TISSUES):
            raise ValueError(f"'{unknown.pop()}' is not one of {', '.join(TISSUES)}")
        if max(grid.shape) > largest or not labels.max() <= len(tissues) <= MAX_SEGMENTS:
            raise ValueError("the labels do not fit the segments")
        if not np.allclose(grid.spacing_mm * PIXELS_PER_CELL, settings.cell_mm):
            raise ValueError("the cell size does not fit the labels")
        regions = tuple(Region(str(entry["name"]), tuple(entry["limits_c"])) for entry in stored["regions"])
        antennas_ras = np.asarray_chkfinite(stored["antennas_ras"], float).reshape(-1, 3)
        return Setup(Volume(labels, grid, "Tissues"), tissues, antennas_ras, regions, settings)
    except KeyError as error:
        raise InputError(f"{path} lacks the key {error}. Prepare the set-up again.") from error
    except (AttributeError, TypeError, ValueError, IndexError, OverflowError, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Prepare the set-up again.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
