"""What is needed to resume a procedure: its set-up, the user's actions and the alarms. The frames are replayed."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.json_file import check_stamp, read_json, stamp, write_json
from thermal_ablation.io.staging import staged_file, staged_folder
from thermal_ablation.settings import Settings

PLAN_FILE, EVENTS_FILE, INPUTS_FOLDER = "procedure.json", "events.json", "inputs"

SettingsType = TypeVar("SettingsType", bound=Settings)


class Journal:
    """A procedure's folder."""

    def __init__(self, folder: Path) -> None:
        if not (folder / PLAN_FILE).is_file():
            raise InputError(f"{folder} holds no procedure to resume.")
        self.folder, self.plan = folder, read_json(folder / PLAN_FILE)
        check_stamp(self.plan, "procedure", 1, str(folder / PLAN_FILE))

    @classmethod
    def create(
        cls,
        folder: Path,
        kind: str,
        source: Path,
        settings: Sequence[Settings],
        volumes: Mapping[str, Sequence[Volume | None]] = {},
        values: Mapping[str, Any] = {},
        write_more: Callable[[Path], None] | None = None,
    ) -> "Journal":
        """`write_more` puts other inputs into the folder that it is given."""
        if (folder / PLAN_FILE).exists():
            raise InputError(f"{folder} holds a procedure already. Resume that one, or choose another folder.")
        if not source.is_dir():
            raise InputError(f"{source} is not a folder. Give the one that the images or sweeps are exported into.")
        if source.resolve() == folder.resolve():
            raise InputError(f"{folder} is the folder that is being watched. Choose another for the results.")
        listed: dict[str, list[dict[str, Any]]] = {}
        with staged_folder(folder / INPUTS_FOLDER) as scratch:
            for role, given in volumes.items():
                for index, volume in enumerate(filter(None, given)):
                    file = f"{role}_{index + 1}.nrrd"
                    write_volume(scratch / file, volume)
                    listed.setdefault(role, []).append(
                        {"file": file, "name": volume.name, "mask": volume.array.dtype == bool}
                    )
            if write_more:
                write_more(scratch)
        plan = {
            **stamp("procedure", 1),
            "kind": kind,
            "source": str(source.resolve()),
            "settings": {type(group).__name__: group.to_dict() for group in settings},
            "volumes": listed,
            "values": values,
        }
        _save(folder / PLAN_FILE, plan)
        return cls(folder)

    @property
    def inputs(self) -> Path:
        return self.folder / INPUTS_FOLDER

    def settings(self, settings_type: type[SettingsType]) -> SettingsType:
        return settings_type.from_dict(self.plan["settings"].get(settings_type.__name__, {}))

    def volumes(self, role: str) -> list[Volume]:
        stored = [(entry, read_volume(self.inputs / entry["file"])) for entry in self.plan["volumes"].get(role, [])]
        return [
            volume.with_array(volume.array > 0 if entry["mask"] else volume.array, entry["name"])
            for entry, volume in stored
        ]

    def volume(self, role: str) -> Volume | None:
        return next(iter(self.volumes(role)), None)

    def read_events(self) -> dict[str, Any]:
        if not (self.folder / EVENTS_FILE).exists():
            return {}
        events = read_json(self.folder / EVENTS_FILE)
        check_stamp(events, "procedure-events", 1, str(self.folder / EVENTS_FILE))
        return events

    def save_events(self, events: Mapping[str, Any]) -> None:
        """On a full disk it raises InputError, and the last saved events stay whole."""
        _save(self.folder / EVENTS_FILE, {**stamp("procedure-events", 1), **events})


def _save(path: Path, values: Mapping[str, Any]) -> None:
    with staged_file(path) as scratch:
        write_json(scratch, values)
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
