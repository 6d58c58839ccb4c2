"""One stream of items, processed in order, even when an earlier one turns up late."""

import time
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.io.live.items import Item
from thermal_ablation.workflows.live.follower import Breaches, Follower

_CHECKPOINT_EVERY = 10


class Timeline:
    """It keeps two recent copies of the state to go back to. For anything earlier, it starts again."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self.state: Any = None
        self.breaches: Breaches = {}
        self.advanced_at_s = time.monotonic()
        self.keys: list[Hashable] = []
        self._checkpoints: deque[tuple[int, Any, Breaches]] = deque(maxlen=2)

    def rewind_to(self, items: Sequence[Item]) -> bool:
        """Undo whatever `items` no longer begin with, and say whether there was any."""
        same = next((at for at, (key, item) in enumerate(zip(self.keys, items, strict=False)) if key != item.key), None)
        same = min(len(self.keys), len(items)) if same is None else same
        if same == len(self.keys):
            return False
        while self._checkpoints and self._checkpoints[-1][0] > same:
            self._checkpoints.pop()
        count, state, self.breaches = self._checkpoints[-1] if self._checkpoints else (0, None, {})
        self.state = None if state is None else self._follower.copy(state)
        del self.keys[count:]
        return True

    def advance(self, item: Item) -> Breaches:
        """The limits that this item is the first to break. If it cannot be loaded, nothing changes."""
        content, before = item.load(), self.breaches
        try:
            self.state, self.breaches = self._follower.advance(self.state, item, content)
        except InputError as error:
            self.breaches = {**before, "refused": f"The data at {item.time_s:g} s cannot be used. {error}"}
        self.keys.append(item.key)
        self.advanced_at_s = time.monotonic()
        if len(self.keys) % _CHECKPOINT_EVERY == 0 and self.state is not None:
            self._checkpoints.append((len(self.keys), self._follower.copy(self.state), self.breaches))
        return {name: message for name, message in self.breaches.items() if name not in before}
