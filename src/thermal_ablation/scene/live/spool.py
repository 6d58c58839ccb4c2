"""A volume node that something else updates, as a folder of files. The folder is what makes it recoverable."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from thermal_ablation.io.images import write_volume
from thermal_ablation.io.live.items import number_and_time
from thermal_ablation.io.staging import staged_folder
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.volumes import volume_from_node

SPOOL_FOLDER = "frames"


class Spool:
    """`nodes` are by the word that their files begin with. Times count from `started_s`."""

    def __init__(self, folder: Path, nodes: Mapping[str, Any], started_s: float) -> None:
        self._folder, self._nodes, self._started_s = folder, nodes, started_s
        self._count = max((number_and_time(path)[0] or 0 for path in folder.glob("*.nrrd")), default=0)
        # What the node holds now is of unknown age.
        self._seen = self._written = self._states()

    def poll(self) -> None:
        """Call it often. A frame is written once every node has changed, and then been still for one call."""
        states = self._states()
        is_whole = all(now != before for now, before in zip(states, self._written, strict=True))
        if is_whole and states == self._seen:
            self._written = states
            self._count += 1
            with staged_folder(self._folder) as scratch:
                for word, node in self._nodes.items():
                    name = f"{word}_{self._count:06d}_t{time.time() - self._started_s:.3f}s.nrrd"
                    write_volume(scratch / name, volume_from_node(node))
        self._seen = states

    def _states(self) -> list[str]:
        return [fingerprint(node) for node in self._nodes.values()]
