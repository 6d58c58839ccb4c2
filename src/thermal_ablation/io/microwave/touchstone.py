"""Network analyser sweeps, from Touchstone files."""

import os
import re
import warnings
from collections.abc import Sequence
from datetime import datetime
from email.utils import parsedate
from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.io.limits import MAX_TEXT_BYTES
from thermal_ablation.microwave.setup import Setup
from thermal_ablation.microwave.treatment import Sweep

_SUFFIX = re.compile(r"\.(s\d{1,2}p|ts)", re.IGNORECASE)
_SAME_FREQUENCY = 1e-5


def is_touchstone(path: Path) -> bool:
    return bool(_SUFFIX.fullmatch(path.suffix)) and not path.name.startswith(".")


def list_sweeps(paths: Sequence[Path]) -> list[Path]:
    """The given files, with each folder's Touchstone files in its place, in the order of their numbers."""
    files = []
    for path in paths:
        found = sorted(filter(is_touchstone, path.iterdir()), key=natural_order) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no Touchstone file (.s12p and the like, or .ts).")
        files += found
    return list(dict.fromkeys(file.resolve() for file in files))


def read_touchstone(path: Path) -> tuple[np.ndarray, Sweep]:
    """The file's frequencies in Hz, and its S-parameters at all of them."""
    # Not skrf.Network, which first tries to unpickle the file.
    from skrf.io.touchstone import Touchstone

    if not is_touchstone(path):
        raise InputError(f"{path} is not a Touchstone file: its name must end in .s12p or the like, or .ts.")
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TEXT_BYTES // 2**20} MiB. Export fewer frequencies.")
        with warnings.catch_warnings(action="ignore"):
            file = Touchstone(path)
        with path.open("rb") as stream:
            stream.seek(max(stream.seek(0, os.SEEK_END) - 200, 0))
            last_line = stream.read().rsplit(b"\n", 1)[-1]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, IndexError, KeyError, TypeError, ZeroDivisionError) as error:
        raise InputError(f"{path} is cut short, or is not valid Touchstone ({error}). Export it again.") from error
    if re.fullmatch(rb"[^![]*\S", last_line):
        raise InputError(
            f"{path} may be cut short in its last number, since its last line has no end. Export it again."
        )
    if not len(file.f) or not np.isfinite(file.s).all() or not np.isfinite(file.f).all():
        raise InputError(f"{path} has no data, or values that are not finite numbers. Export it again.")
    return file.f, Sweep(file.s, _time_s(f"{file.comments}\n{file.comments_after_option_line}"), path.name)


def read_sweep(path: Path, setup: Setup) -> Sweep:
    """A sweep at the set-up's frequencies. The file may have others too, but none is interpolated."""
    frequencies_hz, sweep = read_touchstone(path)
    if sweep.values.shape[1] != len(setup.antennas_ras):
        raise InputError(
            f"{path} has {sweep.values.shape[1]} ports, and the set-up {len(setup.antennas_ras)} antennas. "
            "Give sweeps of this array, with one port for each antenna."
        )
    offsets = np.abs(frequencies_hz / setup.settings.frequencies_hz[:, None] - 1)
    missing = np.array(setup.settings.frequencies_ghz)[offsets.min(axis=1) > _SAME_FREQUENCY]
    if missing.size:
        raise InputError(
            f"{path} lacks the frequencies {', '.join(f'{value:g}' for value in missing)} GHz. It has "
            f"{len(frequencies_hz)} from {frequencies_hz.min() / 1e9:g} to {frequencies_hz.max() / 1e9:g} GHz. "
            "Prepare the set-up with frequencies that the analyser measures."
        )
    return Sweep(sweep.values[offsets.argmin(axis=1)], sweep.time_s, sweep.name)


def write_sweep(folder: Path, sweep: Sweep, setup: Setup) -> Path:
    import skrf

    comment = "" if sweep.time_s is None else f" time_s = {sweep.time_s:.3f}"
    frequency = skrf.Frequency.from_f(setup.settings.frequencies_hz, unit="Hz")
    network = skrf.Network(frequency=frequency, s=sweep.values, name="sweep", comments=comment)
    path = folder / f"{sweep.name}.s{len(setup.antennas_ras)}p"
    folder.mkdir(parents=True, exist_ok=True)
    network.write_touchstone(path, skrf_comment=False, format_spec_A="{:.9e}", format_spec_B="{:.9e}")
    return path


def natural_order(path: Path) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def _time_s(comments: str) -> float | None:
    """From "! time_s = 12.5", or the "!Date:" line that analysers write. Only differences mean anything."""
    if stated := re.search(r"^\s*time_s\s*[=:]\s*(-?\d{1,12}(\.\d+)?)\s*$", comments, re.MULTILINE):
        return float(stated[1])
    dated = re.search(r"^\s*Date:(.*\d:\d\d:\d\d.*)$", comments, re.MULTILINE)
    if not dated or re.search(r"\b[AP]M\b", dated[1], re.IGNORECASE):
        return None
    try:
        parts = parsedate(dated[1].replace(",", " ").split(maxsplit=1)[-1])
        moment = datetime(*parts[:6]) if parts else datetime.fromisoformat(dated[1].strip()).replace(tzinfo=None)
    except ValueError:
        return None
    return (moment - datetime(2000, 1, 1)).total_seconds()
