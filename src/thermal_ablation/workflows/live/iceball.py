"""Live iceball segmentation."""

import functools
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.probe_type import ProbeType
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.io.dicom import DAY_S
from thermal_ablation.io.dicom.frames import seconds_since
from thermal_ablation.io.dicom.images import DicomImage
from thermal_ablation.io.dicom.stacks import find_stacks
from thermal_ablation.io.dicom.volume import scan_from
from thermal_ablation.io.images import read_volume
from thermal_ablation.io.live.dicom_headers import PATIENT_CHECK_DIGITS, DicomHeaders, Place
from thermal_ablation.io.live.items import Item, is_image_file, number_and_time
from thermal_ablation.io.live.journal import Journal
from thermal_ablation.report import Answer, Number, Report, Status
from thermal_ablation.report.iceball import ice_outlines
from thermal_ablation.settings import Settings, setting
from thermal_ablation.workflows.iceball import IceballMonitor, Procedure, ScanResult
from thermal_ablation.workflows.iceball.procedure import write_procedure
from thermal_ablation.workflows.live.events import Events
from thermal_ablation.workflows.live.follower import Breaches, View


@dataclass(frozen=True)
class ScanTiming(Settings):
    minutes_per_scan: float = setting(
        3.0, "Minutes between scans", "For scans that record no time.", minimum=0.1, maximum=60, advanced=True
    )


def start_iceball(
    folder: Path,
    source: Path,
    settings: Sequence[Settings],
    monitor: IceballMonitor,
    baseline_s: float | None = None,
    patient_key: str = "",
) -> Journal:
    """Write a new procedure's journal, for `LiveSession` to open. The last two come from a DICOM baseline."""
    if monitor.baseline is None:
        raise InputError("Live following needs the baseline scan (--baseline), to know when a scan is whole.")
    values = {
        "probes": [(probe.tip_ras, probe.entry_ras, probe.name) for probe in monitor.probes],
        "probe_type": asdict(monitor.probe_type),
        "baseline_clock_s": None if baseline_s is None else baseline_s % DAY_S,
        "patient_check": patient_key[:PATIENT_CHECK_DIGITS],
    }
    volumes = {"baseline": [monitor.baseline], "tumor": monitor.tumors, "structure": monitor.structures}
    return Journal.create(folder, "iceball", source, [*settings, monitor.settings], volumes, values)


class IceballFollower:
    """A scan is a DICOM series or an image file with the baseline's size and spacing. Other series are passed over."""

    usual_interval_s = 180.0

    def __init__(self, journal: Journal, events: Events) -> None:
        values = journal.plan["values"]
        self._baseline = journal.volumes("baseline")[0]
        self._monitor = IceballMonitor(
            [Probe(np.array(tip), np.array(entry), name) for tip, entry, name in values["probes"]],
            self._baseline,
            journal.settings(IceballSettings),
            tumors=journal.volumes("tumor"),
            structures=journal.volumes("structure"),
            probe_table=ProbeType.from_dict(values["probe_type"]),
        )
        self._baseline_s, self._scan_s = values["baseline_clock_s"], 60 * journal.settings(ScanTiming).minutes_per_scan
        self._headers = DicomHeaders(values["patient_check"])
        self._series: dict[tuple[int, str], dict[str, tuple[Place, DicomImage]]] = {}
        self._files: dict[int, tuple[Path, int, float | None]] = {}
        self._passed_over: set[str] = set()

    def take(self, path: Path) -> None:
        if not is_image_file(path):
            for image in self._headers.read(path):
                if image.component == "magnitude":
                    self._series.setdefault((image.series_number, image.series_uid), {})[image.uid] = (
                        (str(path), image.fingerprint),
                        image,
                    )
            return
        scan, (number, time_s) = read_volume(path), number_and_time(path)
        if (
            number is None
            or not self._is_like_baseline(scan.grid)
            or (scan.array.max() <= 1 and scan.array.dtype.kind != "f")
        ):
            self._passed_over.add(path.name)
        elif not np.array_equal(scan.array, self._baseline.array):
            self._files[number] = path, zlib.crc32(scan.array.tobytes()), time_s

    def channels(self) -> list[list[Item]]:
        found = [
            (time_s, key, functools.partial(read_volume, path))
            for _, (path, key, time_s) in sorted(self._files.items())
        ]
        for (number, _), images in sorted(self._series.items()):
            places, headers = zip(*images.values(), strict=True)
            stacks = find_stacks(headers)
            if len(stacks) > 1 or len(headers) != stacks[0].grid.shape[0] or not self._is_like_baseline(stacks[0].grid):
                self._passed_over.add(f"series {number}")
                continue
            self._passed_over.discard(f"series {number}")
            time_s = self._since_baseline_s(headers)
            if time_s is None or time_s > 0:
                found.append(
                    (time_s, hash(frozenset(key for _, key in places)), functools.partial(self._load, places, number))
                )
        once = list({key: (time_s, key, load) for time_s, key, load in found[::-1]}.values())[::-1]
        if any(time_s is None for time_s, _, _ in once):
            once = [(self._scan_s * count, key, load) for count, (_, key, load) in enumerate(once, start=1)]
        items = [Item((time_s, key), time_s or 0, load) for time_s, key, load in once]
        return [sorted(items, key=lambda item: item.time_s)] if items else []

    def advance(self, state: list[ScanResult] | None, item: Item, content: Volume) -> tuple[list[ScanResult], Breaches]:
        result = self._monitor.result_after(state[-1] if state else None, content, item.time_s / 60)
        breaches = {}
        if not result.movement.followed:
            breaches["spoiled"] = "This scan does not match the baseline. Margins and distances are unknown."
        for clearance, finding in zip(result.clearances, result.clearance_findings, strict=True):
            if finding.status in (Status.BAD, Status.UNCERTAIN):
                # Each scan is minutes of growth, so each is announced.
                kind = "limit" if finding.status == Status.BAD else "unseen"
                breaches[f"{kind} {clearance.name}, scan {result.number}"] = finding.words
        return [*(state or []), result], breaches

    def copy(self, state: list[ScanResult]) -> list[ScanResult]:
        return list(state)

    def status(self, states: Sequence[list[ScanResult]]) -> tuple[Answer, list[View]]:
        newest = states[0][-1]
        notes = [f"Not used, being incomplete or unlike the baseline: {', '.join(sorted(self._passed_over)[:5])}."]
        answer = replace(
            newest.answer,
            numbers=[*newest.answer.numbers, Number("Freezing for", newest.minutes, "min")],
            warnings=[*newest.answer.warnings, *(notes if self._passed_over else [])],
        )
        outlines = ice_outlines(newest.ice, newest.lethal, newest.coverages, newest.structures)
        return answer, [View(newest.scan.with_array(newest.scan.array, "Live scan"), None, outlines)]

    def finish(self, states: Sequence[list[ScanResult]], folder: Path) -> Report:
        return write_procedure(Procedure(self._monitor, states[0]), folder)

    def _is_like_baseline(self, grid: Grid) -> bool:
        """In any order of the axes, and with at least as many slices."""
        ours, theirs = (
            sorted(zip(each.spacing_mm.round(1), each.shape, strict=True)) for each in (self._baseline.grid, grid)
        )
        return all(one[0] == other[0] and one[1] <= other[1] for one, other in zip(ours, theirs, strict=True))

    def _since_baseline_s(self, images: Sequence[DicomImage]) -> float | None:
        if self._baseline_s is None or any(image.clock_s is None for image in images):
            return None
        return round(min(seconds_since(self._baseline_s, image) or 0 for image in images), 3)

    def _load(self, places: Sequence[Place], number: int) -> Volume:
        return scan_from(list(self._headers.load(places)), f"Series {number}").volume


make_follower = IceballFollower
