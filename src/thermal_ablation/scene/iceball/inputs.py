"""What IceballSegmentation's store holds for one case, as engine values."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from thermal_ablation.errors import InputError
from thermal_ablation.iceball.probe import MAX_PROBES
from thermal_ablation.iceball.probe_type import ProbeType
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.scene.cases import CaseParts
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.iceball.probes import placed_lines, probe_from
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.registration.inherited_error import alignment_error_mm
from thermal_ablation.scene.segments import mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import series_from_node, volume_from_node
from thermal_ablation.settings import Settings, setting
from thermal_ablation.workflows.iceball import IceballMonitor
from thermal_ablation.workflows.iceball.times import minutes_since

MODULE = "IceballSegmentation"
TIME_ATTRIBUTE = "ThermalAblation.TimeS"
SEQUENCE_CLASS = "vtkMRMLSequenceNode"
CASE_NODES = ("scans", "probes")
CASE_SEGMENTS = ("tumors", "structures")
_MINUTES_ATTRIBUTE = "ThermalAblation.Minutes"


@dataclass(frozen=True)
class ProbeSettings(Settings):
    probe_count: int = setting(3, "Number of probes", "How many to look for.", minimum=1, maximum=MAX_PROBES)


def outputs_of(store: Store, part: str = "") -> Outputs:
    return Outputs(store.scene, MODULE + part, store.node("baseline"))


def missing(store: Store) -> str:
    if store.node("baseline") is None:
        return "Choose the baseline scan, or load the simulated case."
    if not store.nodes("scans"):
        return "Tick the scans taken during the freeze."
    untimed = [node.GetName() for node in store.nodes("scans") if minutes_of(store, node) is None]
    return f"Enter the minutes of freezing for {untimed[0]}." if untimed else ""


def typed_minutes(scan: Any) -> float | None:
    text = scan.GetAttribute(_MINUTES_ATTRIBUTE)
    return float(text) if text else None


def set_minutes(scan: Any, minutes: float | None) -> None:
    scan.SetAttribute(_MINUTES_ATTRIBUTE, "" if minutes is None else repr(float(minutes)))


def minutes_of(store: Store, scan: Any) -> float | None:
    """What the user typed, or else the time since the baseline by the DICOM headers."""
    if (minutes := typed_minutes(scan)) is not None:
        return minutes
    texts = [node and node.GetAttribute(TIME_ATTRIBUTE) for node in (store.node("baseline"), scan)]
    baseline_s, scan_s = (float(text) if text else None for text in texts)
    try:
        return minutes_since(baseline_s, [scan_s])[0]
    except InputError:
        return None


def ordered_scans(store: Store) -> list[Any]:
    return sorted(store.nodes("scans"), key=lambda scan: minutes_of(store, scan) or 0)


def probe_table(store: Store) -> ProbeType | None:
    stored = store.value("probe_table")
    return stored and ProbeType.from_dict(stored)


def set_probe_table(store: Store, table: ProbeType | None) -> None:
    store.set_value("probe_table", table and asdict(table))


def monitor_of(store: Store) -> IceballMonitor:
    tumors, structures = ([mask_from_segment(each) for each in store.segments(role)] for role in CASE_SEGMENTS)
    settings, drawn = store.settings(IceballSettings), (store.segments("tumors"), store.segments("structures"))
    error_mm = alignment_error_mm(store.node("baseline"), *drawn, settings.alignment_error_mm)
    return IceballMonitor(
        [probe_from(line) for line in placed_lines(store)],
        volume_from_node(store.node("baseline")),
        replace(settings, alignment_error_mm=error_mm),
        tumors=tumors,
        structures=structures,
        probe_table=probe_table(store),
    )


def monitor_fingerprint(store: Store) -> str:
    return fingerprint(
        store.node("baseline"),
        placed_lines(store),
        [[(segment, segment.name) for segment in store.segments(role)] for role in CASE_SEGMENTS],
        store.settings(IceballSettings),
        store.value("probe_table"),
    )


def choose_baseline(store: Store, baseline: Any) -> None:
    CaseParts("baseline", CASE_NODES, CASE_SEGMENTS, ("shown", "shown_answer")).switch(store, baseline)
    store.set_nodes("scans", [scan for scan in store.nodes("scans") if scan != baseline])


def unpack_sequence(store: Store, sequence: Any) -> list[Any]:
    """A volume for each frame, since each scan has its own ice and strokes. The first may become the baseline."""
    series, outputs = series_from_node(sequence), Outputs(store.scene, f"{MODULE}.Sequence", sequence)
    frames = [
        outputs.volume(str(index), replace(series.frame(index), name=f"{series.name} {index}"))
        for index in range(len(series))
    ]
    if store.node("baseline") is None:
        choose_baseline(store, frames[0])
    baseline = store.node("baseline")
    if series.times_s is not None:
        start_s = series.times_s[frames.index(baseline)] if baseline in frames else 0
        for frame, time_s in zip(frames, series.times_s, strict=True):
            set_minutes(frame, (time_s - start_s) / 60)
    return frames[frames.index(baseline) + 1 :] if baseline in frames else frames


def choose_scans(store: Store, scans: Sequence[Any], minutes: Sequence[float] | None) -> None:
    """`scans` are volumes, or sequences of them."""
    scans = [each for node in scans for each in (unpack_sequence(store, node) if node.IsA(SEQUENCE_CLASS) else [node])]
    if minutes is not None and len(minutes) != len(scans):
        raise InputError(f"There are {len(scans)} scans and {len(minutes)} times. Give the minutes for each scan.")
    store.set_nodes("scans", scans)
    for scan, value in zip(scans, () if minutes is None else minutes, strict=False):
        set_minutes(scan, value)
