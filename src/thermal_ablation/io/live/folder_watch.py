"""New and changed files in a folder. It polls, because network shares send no notifications."""

import os
import time
from pathlib import Path

_SETTLED_S = 0.05
# A copy may reserve a file's size and fill it later, so a file is still watched for a while after it was read.
_WATCHED_S = 30.0
_MOST_WATCHED = 500
_MANY_FILES = 2000
_UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload")


class FolderWatch:
    """It only ever reads. `ignored` is a folder to stay out of."""

    def __init__(self, folder: Path, ignored: Path | None = None) -> None:
        self._ignored = str(ignored.resolve()) if ignored else None
        self._listed: dict[str, set[str]] = {str(folder.resolve()): set()}
        self._listings: dict[str, tuple[tuple[int, int] | None, float]] = {}
        self._name_count = 0
        self._root = next(iter(self._listed))
        self._waiting: dict[str, tuple[tuple[int, int], float]] = {}
        self._watched: dict[str, tuple[tuple[int, int], float]] = {}
        self._unfinished: dict[str, tuple[int, int]] = {}

    @property
    def is_settling(self) -> bool:
        return bool(self._waiting)

    @property
    def unreadable_count(self) -> int:
        return len(self._unfinished)

    def poll(self) -> list[Path]:
        """Files that have stopped changing since they were last given, oldest first. OSError if the folder is gone."""
        now_s = time.monotonic()
        given = {**{path: state for path, (state, _) in self._watched.items()}, **self._unfinished}
        for path in [*self._new_files(), *(path for path, state in given.items() if _state(path) != state)]:
            self._watched.pop(path, None)
            self._unfinished.pop(path, None)
            self._waiting[path] = (-1, -1), now_s
        settled = []
        for path, (before, since_s) in list(self._waiting.items()):
            state = _state(path)
            if state is None:
                del self._waiting[path]
                self._listed.get(str(Path(path).parent), set()).discard(Path(path).name)
            elif state != before:
                self._waiting[path] = state, time.monotonic()
            elif now_s - since_s >= _SETTLED_S:
                del self._waiting[path]
                settled.append((state, path))
        recent = [item for item in self._watched.items() if now_s - item[1][1] < _WATCHED_S][-_MOST_WATCHED:]
        self._watched = {**dict(recent), **{path: (state, now_s) for state, path in sorted(settled)}}
        return [Path(path) for _, path in sorted(settled)]

    def mark_unfinished(self, path: Path) -> None:
        """A file that could not be read is watched for as long as it stays so."""
        self._unfinished[str(path)] = self._watched.pop(str(path))[0]

    def _needs_listing(self, folder: str) -> bool:
        """Many files are slow to list, so wait for a folder's time to change, or a second: times are coarse."""
        state, (before, listed_s) = _state(folder), self._listings.get(folder, (None, 0.0))
        if self._name_count > _MANY_FILES and state == before and time.monotonic() - listed_s < 1:
            return False
        self._listings[folder] = state, time.monotonic()
        return True

    def _new_files(self) -> list[str]:
        found, folders = [], list(self._listed)
        for folder in folders:
            try:
                if not self._needs_listing(folder):
                    continue
                # Plain names, since Path objects cost ten times as much.
                names = [name for name in os.listdir(folder) if name not in self._listed[folder]]  # noqa: PTH208
            except OSError:
                if folder == self._root:
                    raise
                continue
            self._listed[folder].update(names)
            self._name_count += len(names)
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                if not path.is_dir():
                    found += [] if path.suffix.lower() in _UNFINISHED_SUFFIXES else [str(path)]
                elif str(path) != self._ignored and not path.is_symlink():
                    self._listed[str(path)] = set()
                    folders.append(str(path))
        return found


def _state(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
