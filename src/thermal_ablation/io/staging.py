"""Writing results so that a failed or interrupted run leaves earlier ones whole."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thermal_ablation.errors import InputError

RESULT_FILE = "result.json"


@contextmanager
def staged_folder(destination: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `destination` if the block ends well. Other files there stay."""
    # Not tempfile's: on Windows, files from its folders stay closed to colleagues after they have moved.
    scratch = destination / f".unfinished-{secrets.token_hex(4)}"
    try:
        scratch.mkdir(parents=True)
        yield scratch
        files = [path for path in scratch.rglob("*") if path.is_file()]
        for path in sorted(files, key=lambda path: path.name == RESULT_FILE):
            target = destination / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write to {destination}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def staged_file(destination: Path) -> Iterator[Path]:
    """A scratch path that replaces `destination` if the block ends well."""
    with staged_folder(destination.parent) as scratch:
        yield scratch / destination.name
