"""Running the monitor on the scene's scans, and redoing only what an edit has changed."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.iceball.strokes import Strokes
from thermal_ablation.progress import Progress
from thermal_ablation.report import Answer, Report, Status
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.iceball import corrections, display, inputs, probes
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import volume_from_node
from thermal_ablation.workflows.iceball import IceballMonitor, Procedure, ScanResult
from thermal_ablation.workflows.iceball.times import COUNTED_FROM_BASELINE


@dataclass(frozen=True)
class _Step:
    """One scan's inputs. Its `key` also covers the scans before it."""

    node: Any
    key: str
    scan: Volume
    minutes: float
    strokes: Strokes


class Session:
    """It only remembers results. Without them, as in a reopened scene, the same ones are computed again."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.forget()

    def forget(self) -> None:
        self._results: dict[str, ScanResult] = {}
        self._by_scan: dict[str, ScanResult] = {}
        self._drawn: ScanResult | None = None

    def fingerprint(self) -> str:
        return self._keys(with_edits=True)[-1]

    def shown_key(self) -> str:
        """What the answer for the scan in the views must have come from."""
        keys = self._keys(with_edits=True)
        return keys[min(self.store.value("shown", 0), len(keys) - 1)]

    def main_job(self) -> Job:
        """Find the probes if none is marked, and segment every scan afresh. Its result is the `Procedure`."""
        if problem := inputs.missing(self.store):
            raise InputError(problem)
        if probes.placed_lines(self.store):
            return self.procedure_job(afresh=True)
        finding = probes.find_job(self.store, self.store.settings(inputs.ProbeSettings).probe_count)

        def publish(found: Any) -> Job:
            finding.publish(found)
            if not probes.placed_lines(self.store):
                raise InputError("No probe shows in the baseline scan. Add each one with two clicks: tip, then entry.")
            return self.procedure_job(afresh=True)

        return Job(finding.compute, publish)

    def procedure_job(self, *, afresh: bool = False) -> Job:
        """With `afresh`, edited ice is set aside as a copy, and the decisive scan is shown."""
        store, baseline = self.store, self.store.node("baseline")
        monitor, steps = inputs.monitor_of(store), self._steps(with_edits=not afresh)
        remembered = dict(self._results)

        def publish(procedure: Procedure) -> None:
            if store.node("baseline") != baseline or any(step.node.GetScene() is None for step in steps):
                return
            self._results = {step.key: result for step, result in zip(steps, procedure.scans, strict=True)}
            self._by_scan = {step.node.GetID(): self._results[step.key] for step in steps}
            for step in steps:
                display.publish_ice(store, step.node, self._results[step.key], step.key, replace_edits=afresh)
            display.publish_course(store, procedure)
            if afresh or store.value("shown", 0) > len(steps):
                store.set_value("shown", procedure.decisive.number)
            if shown := store.value("shown", 0):
                self._show(steps[shown - 1], procedure.scans[shown - 1], redraw=afresh)
            store.set_answer(self._with_notes(procedure.answer), steps[-1].key)

        return Job(lambda progress: _procedure(monitor, steps, remembered, progress), publish)

    def shown_scan_job(self) -> Job:
        """The scan in the views alone, which an edit must update at once."""
        store, number = self.store, self.store.value("shown", 0)
        scans = inputs.ordered_scans(store)
        if not 1 <= number <= len(scans):
            return Job(lambda progress: None, lambda _: None)
        monitor, baseline, step = inputs.monitor_of(store), store.node("baseline"), self._steps(only=number)[0]
        known = self._results.get(step.key)
        previous = self._by_scan.get(scans[number - 2].GetID()) if number > 1 else None
        is_final = known or number == 1 or self._keys(with_edits=True)[number - 1] in self._results

        def publish(result: ScanResult) -> None:
            if store.node("baseline") != baseline or display.shown_scan(store) != step.node:
                return
            if is_final:
                self._results[step.key] = result
            key = step.key if is_final else "provisional"
            display.publish_ice(store, step.node, result, key, replace_edits=False)
            self._show(step, result)

        def compute(progress: Progress) -> ScanResult:
            return known or replace(
                monitor.result_after(previous, step.scan, step.minutes, step.strokes), number=number
            )

        return Job(compute, publish)

    def show(self, number: int) -> Job | None:
        """Show a scan by its number, or the baseline for 0."""
        self.store.set_value("shown", number)
        display.set_visibilities(self.store)
        if not number or inputs.missing(self.store) or not probes.placed_lines(self.store):
            return None
        return self.shown_scan_job() if self.fingerprint() in self._results else self.procedure_job()

    def report_maker(self) -> Callable[[Progress], Report]:
        if (answer := self.store.answer) is None or not self.store.is_answer_current(self.fingerprint()):
            raise InputError("There is no up-to-date result. Segment the ice first.")
        given = inputs.monitor_of(self.store), self._steps(), dict(self._results)
        return lambda progress: replace(_procedure(*given, progress).report(), answer=answer)

    def _show(self, step: _Step, result: ScanResult, *, redraw: bool = True) -> None:
        if redraw or result is not self._drawn:
            display.publish_scan(self.store, result)
            self._drawn = result
        self.store.set_value("shown_answer", {"key": step.key, **asdict(result.answer)})

    def _with_notes(self, answer: Answer) -> Answer:
        store, scans = self.store, inputs.ordered_scans(self.store)
        count = store.settings(inputs.ProbeSettings).probe_count
        notes = probes.probe_doubts(store, count)
        if probes.are_missing(store, count) and store.segments("structures") and answer.status != Status.BAD:
            answer = answer.doubted("Uncertain: a probe is not marked, and its ice may lie near a structure.")
        if any(inputs.typed_minutes(scan) is None for scan in scans):
            notes.append(COUNTED_FROM_BASELINE)
        notes += [
            f"Scan {number}: the ice was edited by hand, and is taken as it is."
            for number, scan in enumerate(scans, 1)
            if corrections.edited_ice(scan)
        ]
        return replace(answer, warnings=[*answer.warnings, *notes])

    def _keys(self, *, with_edits: bool) -> list[str]:
        """The monitor's, then each scan's."""
        keys = [inputs.monitor_fingerprint(self.store)]
        for scan in inputs.ordered_scans(self.store):
            segments = corrections.correcting_segments(scan, with_edits=with_edits)
            keys.append(fingerprint(keys[-1], scan, inputs.minutes_of(self.store, scan), segments))
        return keys

    def _steps(self, *, with_edits: bool = True, only: int | None = None) -> list[_Step]:
        steps, keys = [], self._keys(with_edits=with_edits)
        for number, node in enumerate(inputs.ordered_scans(self.store), 1):
            if only in (None, number):
                scan = volume_from_node(node)
                segments = corrections.correcting_segments(node, with_edits=with_edits)
                minutes = inputs.minutes_of(self.store, node) or 0.0
                steps.append(_Step(node, keys[number], scan, minutes, corrections.strokes_from(segments, scan.grid)))
        return steps


def _procedure(
    monitor: IceballMonitor, steps: list[_Step], remembered: dict[str, ScanResult], progress: Progress
) -> Procedure:
    results: list[ScanResult] = []
    for index, step in enumerate(steps):
        progress(index / len(steps), f"Scan {index + 1} of {len(steps)}")
        previous = results[-1] if results else None
        results.append(
            remembered.get(step.key) or monitor.result_after(previous, step.scan, step.minutes, step.strokes)
        )
    return Procedure(monitor, results)
