"""A running procedure. Starting and resuming are the same: both open its journal and read the source from the start."""

import importlib
import itertools
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from thermal_ablation.errors import InputError
from thermal_ablation.io.live.folder_watch import FolderWatch
from thermal_ablation.io.live.items import Item, OtherPatient
from thermal_ablation.io.live.journal import Journal
from thermal_ablation.io.table import write_table
from thermal_ablation.progress import Progress, no_progress
from thermal_ablation.report import Answer, Report, Status
from thermal_ablation.settings import Settings, setting
from thermal_ablation.workflows.live.events import Events
from thermal_ablation.workflows.live.follower import Follower, View
from thermal_ablation.workflows.live.timeline import Timeline

KINDS = ("thermometry", "iceball", "microwave")

_LONGEST_POLL_S = 0.5
_LEAST_STALE_S = 10.0
_OTHER_PATIENT = "Images of another patient have arrived. Monitoring has stopped; they were not used."


@dataclass(frozen=True)
class LiveSettings(Settings):
    replay_speed: float | None = setting(
        None, "Replay speed", "Replays a finished case this many times as fast. Leave it out when live.", minimum=0.01
    )
    stale_after_s: float | None = setting(
        None,
        "Alarm after no data for (s)",
        "If not given, 2.5 times the usual interval, and at least 10 s.",
        minimum=0.1,
        advanced=True,
    )


class LiveSession:
    """Call `poll` often. `answer` and `views` are then current, and `events` holds the alarms."""

    def __init__(self, folder: Path) -> None:
        self.journal = Journal(folder)
        if self.journal.plan["kind"] not in KINDS:
            raise InputError(f"{folder} holds a kind of procedure that this release does not know.")
        self.events, self.settings = Events(self.journal), self.journal.settings(LiveSettings)
        module = importlib.import_module(f"{__package__}.{self.journal.plan['kind']}")
        self._follower: Follower = module.make_follower(self.journal, self.events)
        source = Path(self.journal.plan["source"])
        self._watch = FolderWatch(source, None if source.is_relative_to(folder.resolve()) else folder)
        self._timelines: list[Timeline] = []
        self._channels: list[list[Item]] = []
        self._unread: list[Path] = []
        self._problems: dict[str, str] = {}
        self._measured = Answer("Waiting for data.", Status.UNCERTAIN)
        self._needs_grouping = self._was_stale = False
        self._replay_started_s: float | None = None
        self.views: list[View] = []
        self.time_s = 0.0
        self.is_stopped = False

    @property
    def item_count(self) -> int:
        return sum(len(timeline.keys) for timeline in self._timelines)

    @property
    def is_caught_up(self) -> bool:
        """Whether all that has arrived has been dealt with."""
        is_reading = self._watch.is_settling or self._unread or self._needs_grouping
        return not is_reading and ("loading" in self._problems or self.item_count == sum(map(len, self._channels)))

    @property
    def answer(self) -> Answer:
        """Never a picture that looks current when it is not."""
        count = self._watch.unreadable_count
        warnings = [*self._measured.warnings, *([f"{count} file(s) cannot be read yet."] if count else [])]
        doubts = [
            *self._problems.values(),
            *(line.breaches["refused"] for line in self._timelines if "refused" in line.breaches),
        ]
        if self.is_stopped:
            doubts = [_OTHER_PATIENT]
        elif self._is_stale():
            doubts.insert(0, f"No new data for {self._quiet_s:.0f} s.")
        elif any(
            len(self._due(items)) > len(line.keys) + 1
            for line, items in zip(self._timelines, self._channels, strict=False)
        ):
            doubts.append("Catching up with the data.")
        if self.settings.replay_speed:
            warnings.insert(0, "This is a replay. It does not show the present, and has no alarm for missing data.")
        if not doubts:
            return replace(self._measured, warnings=warnings)
        last = [f"Last result, at {self.time_s:g} s: {self._measured.headline}"] if self.views else []
        return Answer(" ".join(doubts), Status.UNCERTAIN, warnings=[*last, *warnings])

    def poll(self, progress: Progress = no_progress) -> bool:
        """Do up to about half a second of work, and say whether there are new results."""
        deadline_s = time.monotonic() + _LONGEST_POLL_S
        self.events.save()
        if not self.is_stopped:
            self._read_files(deadline_s)
        if self._needs_grouping and not self._unread:
            self._group()
        has_changed = self._process(deadline_s, progress)
        states = [timeline.state for timeline in self._timelines if timeline.state is not None]
        if has_changed and states:
            self._problem("measuring", None)
            try:
                self._measured, self.views = self._follower.status(states)
            except InputError as error:
                self._problem("measuring", str(error))
        if self._is_stale() and not self._was_stale:
            self.events.alarm("stale", "Data has stopped arriving.", self.time_s, from_data=False)
        self._was_stale = self._is_stale()
        return has_changed

    def finish(self, folder: Path) -> Report:
        """Write the results so far into `folder`. The procedure can still go on."""
        states = [self._follower.copy(timeline.state) for timeline in self._timelines if timeline.state is not None]
        report = (
            self._follower.finish(states, folder)
            if states
            else Report("Live", Answer("No data arrived.", Status.UNCERTAIN))
        )
        answer, table = report.answer, self.events.table
        doubts = [*([_OTHER_PATIENT] if self.is_stopped else []), *self._problems.values()]
        doubts += [] if self.is_caught_up else ["It was ended before all the data had been used."]
        doubts += [alarm.message for alarm in self.events.alarms if alarm.name == "refused"]
        if alarms := [alarm.message for alarm in self.events.alarms]:
            answer = replace(
                answer, warnings=[*answer.warnings, *(f"Alarm: {message}" for message in dict.fromkeys(alarms))]
            )
        if doubts:
            answer = replace(answer, headline=" ".join([*doubts, answer.headline]), status=Status.UNCERTAIN)
        elif answer.status == Status.GOOD and any(alarm.name.startswith("limit") for alarm in self.events.alarms):
            answer = replace(answer, headline=f"{answer.headline} But a limit was passed.", status=Status.BAD)
        write_table(folder / "alarm_log.csv", table.columns, table.rows)
        values = {**report.values, "items": self.item_count, "alarm_log": list(map(asdict, self.events.alarms))}
        return replace(
            report,
            answer=answer,
            values=values,
            tables=[table, *(each for each in report.tables if each.title != table.title)],
        )

    def _read_files(self, deadline_s: float) -> None:
        if not self._unread:
            try:
                self._unread = self._watch.poll()[::-1]
                self._problem("folder", None)
            except OSError as error:
                self._problem("folder", f"The watched folder cannot be read: {error.strerror}.")
        while self._unread and time.monotonic() < deadline_s:
            path, self._needs_grouping = self._unread.pop(), True
            try:
                self._follower.take(path)
            except InputError:
                self._watch.mark_unfinished(path)
            except OtherPatient:
                self._unread, self.is_stopped = [], True
                self.events.alarm("patient", _OTHER_PATIENT, self.time_s, from_data=False)

    def _group(self) -> None:
        self._needs_grouping = False
        try:
            self._channels = self._follower.channels()
            self._problem("grouping", None)
        except InputError as error:
            self._problem("grouping", str(error))
        count = len(self._channels)
        self._timelines = self._timelines[:count] + [
            Timeline(self._follower) for _ in range(count - len(self._timelines))
        ]

    def _process(self, deadline_s: float, progress: Progress) -> bool:
        has_changed = False
        for timeline, items in zip(self._timelines, self._channels, strict=True):
            has_changed |= timeline.rewind_to(items)
        while True:
            waiting = [
                (due[len(timeline.keys)], timeline)
                for timeline, due in zip(self._timelines, map(self._due, self._channels), strict=True)
                if len(due) > len(timeline.keys)
            ]
            if not waiting or (has_changed and time.monotonic() > deadline_s):
                return has_changed
            item, timeline = min(waiting, key=lambda pair: pair[0].time_s)
            progress(self.item_count / sum(map(len, self._channels)), "Following")
            try:
                breaches = timeline.advance(item)
            except InputError as error:
                self._problem("loading", str(error))
                return has_changed
            self._problem("loading", None)
            for name, message in breaches.items():
                self.events.alarm(name, message, item.time_s)
            has_changed, self.time_s = True, item.time_s

    def _due(self, items: list[Item]) -> list[Item]:
        if not self.settings.replay_speed or not items:
            return items
        self._replay_started_s = self._replay_started_s or time.monotonic()
        until_s = items[0].time_s + (time.monotonic() - self._replay_started_s) * self.settings.replay_speed
        return [item for item in items if item.time_s <= until_s]

    @property
    def _quiet_s(self) -> float:
        """Of the plane that has waited longest: one may stop while the others go on."""
        return time.monotonic() - min(timeline.advanced_at_s for timeline in self._timelines)

    def _is_stale(self) -> bool:
        if self.settings.replay_speed or not self.item_count:
            return False
        newest = max(self._channels, key=len)[-3:]
        intervals_s = [after.time_s - before.time_s for before, after in itertools.pairwise(newest)]
        usual_s = min(intervals_s, default=self._follower.usual_interval_s)
        return self._quiet_s > (self.settings.stale_after_s or max(2.5 * usual_s, _LEAST_STALE_S))

    def _problem(self, name: str, message: str | None) -> None:
        if message is None:
            self._problems.pop(name, None)
            return
        if name not in self._problems:
            self.events.alarm(name, message, self.time_s, from_data=False)
        self._problems[name] = message
