"""Groups of arrays with a stamped JSON record, in one safetensors file. Reading one runs no code."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from thermal_ablation import __version__
from thermal_ablation.errors import InputError
from thermal_ablation.io.json_file import check_stamp, plain, stamp
from thermal_ablation.io.staging import staged_file
from thermal_ablation.npv.state import Arrays

MAX_FILE_BYTES = 2**33
_RECORD_KEY = "thermal_ablation"


def write_tensors(path: Path, kind: str, version: int, record: Mapping[str, Any], groups: Mapping[str, Arrays]) -> None:
    from safetensors.numpy import save

    text = json.dumps(plain({**stamp(kind, version), "version": __version__, **record}))
    arrays = {f"{group}/{name}": array for group, named in groups.items() for name, array in named.items()}
    with staged_file(path) as scratch:
        scratch.write_bytes(save(arrays, {_RECORD_KEY: text}))


@contextmanager
def read_tensors(path: Path, kind: str, version: int) -> Iterator[tuple[dict[str, Any], dict[str, Arrays]]]:
    """The record and the groups. A record that the block cannot make sense of is reported as damaged."""
    from safetensors import SafetensorError, safe_open

    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB.")
    try:
        groups: dict[str, Arrays] = defaultdict(dict)
        with safe_open(path, "numpy") as file:
            record = json.loads((file.metadata() or {}).get(_RECORD_KEY, "{}"))
            check_stamp(record, kind, version, str(path))
            for key in file.keys():  # noqa: SIM118
                group, name = key.split("/", 1)
                groups[group][name] = file.get_tensor(key)
        yield record, groups
    except (SafetensorError, OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a whole {kind} file ({error}). Only safetensors files that this program wrote are read."
        ) from error
