"""Alarms and the user's actions: what cannot be worked out again from the frames."""

import threading
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from thermal_ablation.errors import InputError
from thermal_ablation.io.live.journal import Journal
from thermal_ablation.report import Table


@dataclass(frozen=True)
class Alarm:
    """`time_s` and `acknowledged_s` are times in the data; `raised_at` and `acknowledged_at` are the clock's."""

    name: str
    message: str
    time_s: float
    raised_at: str
    acknowledged_s: float | None = None
    acknowledged_at: str | None = None


class Events:
    """Every change is saved at once. The panel and the working thread may both call it."""

    def __init__(self, journal: Journal) -> None:
        stored = journal.read_events()
        self.alarms = [Alarm(**alarm) for alarm in stored.get("alarms", [])]
        self.new_baselines_after_s: list[float] = stored.get("new_baselines_after_s", [])
        self._journal, self._lock, self._is_saved = journal, threading.RLock(), True

    @property
    def unacknowledged(self) -> list[Alarm]:
        return [alarm for alarm in self.alarms if alarm.acknowledged_at is None]

    @property
    def table(self) -> Table:
        rows = [(alarm.raised_at, alarm.time_s, alarm.message, alarm.acknowledged_at or "no") for alarm in self.alarms]
        return Table("Alarms", ("Raised", "In the data (s)", "Alarm", "Acknowledged"), rows)

    def alarm(self, name: str, message: str, time_s: float, *, from_data: bool = True) -> None:
        """Not while the same one is up, nor for replayed data that the user has already answered for."""
        with self._lock:
            for alarm in self.alarms:
                if alarm.name == name and (
                    alarm.acknowledged_s is None or (from_data and time_s <= alarm.acknowledged_s)
                ):
                    return
            self.alarms = [*self.alarms, Alarm(name, message, time_s, _now())]
            self.save(changed=True)

    def acknowledge(self, shown: list[Alarm], time_s: float) -> None:
        """Only those that the user was shown: another may have come since."""
        with self._lock:
            self.alarms = [
                replace(alarm, acknowledged_s=max(time_s, alarm.time_s), acknowledged_at=_now())
                if alarm in shown
                else alarm
                for alarm in self.alarms
            ]
            self.save(changed=True)

    def ask_for_new_baseline(self, after_s: float) -> None:
        with self._lock:
            self.new_baselines_after_s.append(after_s)
            self.save(changed=True)

    def save(self, *, changed: bool = False) -> None:
        """A failure is an alarm itself; the next call tries again."""
        with self._lock:
            if self._is_saved and not changed:
                return
            try:
                stored = {"alarms": list(map(asdict, self.alarms)), "new_baselines_after_s": self.new_baselines_after_s}
                self._journal.save_events(stored)
                self._is_saved = True
            except InputError as error:
                if self._is_saved:
                    message = f"{error} Monitoring goes on, but new alarms would not survive a crash."
                    self.alarms = [
                        *self.alarms,
                        Alarm("saving", message, max((each.time_s for each in self.alarms), default=0), _now()),
                    ]
                self._is_saved = False


def _now() -> str:
    return datetime.now().isoformat(" ", "seconds")
