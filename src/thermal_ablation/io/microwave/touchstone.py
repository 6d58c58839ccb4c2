"""Network analyser sweeps, from Touchstone files."""

import io
import re
import warnings
from collections.abc import Sequence
from datetime import datetime
from email.utils import parsedate
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.io.limits import MAX_TEXT_BYTES
from thermal_ablation.microwave.setup import Setup
from thermal_ablation.microwave.sweeps import Sweep

if TYPE_CHECKING:
    from skrf.io.touchstone import Touchstone

_SUFFIX = re.compile(r"\.(s\d{1,2}p|ts)", re.IGNORECASE)
_SAME_FREQUENCY = 1e-5
_MOST_PORTS = 99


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

    text = _checked_text(path)
    stream = io.StringIO(text)
    stream.name = path.name
    try:
        with warnings.catch_warnings(action="ignore"):
            file = Touchstone(stream)
    except (ValueError, IndexError, KeyError, TypeError, ZeroDivisionError) as error:
        raise InputError(f"{path} is cut short, or is not valid Touchstone ({error}). Export it again.") from error
    if problem := _inconsistency(file, text):
        raise InputError(f"{path} {problem}. Export it again.")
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


def _checked_text(path: Path) -> str:
    """scikit-rf would make room for as many ports as the header claims."""
    if not is_touchstone(path):
        raise InputError(f"{path} is not a Touchstone file: its name must end in .s12p or the like, or .ts.")
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TEXT_BYTES // 2**20} MiB. Export fewer frequencies.")
        # Only comments can hold other than ASCII.
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if "\0" in text:
        raise InputError(f"{path} is not plain text. Save it as ASCII or UTF-8.")
    for claim in _keyword(text, "number of ports"):
        if not re.fullmatch(r"[1-9]\d?", claim):
            raise InputError(f"{path} claims {claim[:20]} ports, and the limit is {_MOST_PORTS}.")
    return text


def _keyword(text: str, name: str) -> list[str]:
    return [value.lower() for value in re.findall(rf"\[{name}\]\S*[ \t]*(\S*)", text, re.IGNORECASE)]


def _inconsistency(file: "Touchstone", text: str) -> str:
    """What scikit-rf lets pass."""
    if not len(file.f) or not np.isfinite(file.s).all() or not np.isfinite(file.f).all():
        return "has no data, or values that are not finite numbers"
    layouts, ports = set(_keyword(text, "matrix format")) - {"full"}, file.s.shape[-1]
    if layouts - {"lower", "upper"} or file.s_flat.shape[1] != (ports * (ports + 1) // 2 if layouts else ports**2):
        return f"is cut short, or its values do not fill a matrix of {ports} ports"
    if re.fullmatch(r"[^![]*\S", text.rpartition("\n")[2]) and _ends_in_a_stub(text):
        return "is cut short in its last number"
    if file.frequency_nb not in (None, len(file.f)):
        return f"claims {file.frequency_nb} frequencies, but has {len(file.f)}"
    if len(np.unique(file.f)) < len(file.f):
        return "has a frequency twice, as if it held several sweeps: each needs a file of its own"
    if file.parameter != "s" or (file.port_modes != "S").any():
        return "does not hold single-ended S-parameters"
    return ""


def _ends_in_a_stub(text: str) -> bool:
    """Whether the last number has fewer decimals than any of its kind before it. Values come in pairs."""
    *before, last = (len(word.partition(".")[2]) for word in text[-1000:].split()[::-2][:9][::-1])
    return last < min(before, default=0)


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
