"""Probes as line markups, tip first."""

from collections.abc import Sequence
from typing import Any

from thermal_ablation.iceball.detection.find import FoundProbe, find_probes
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.outputs import INPUT_ROLE, ROLE_ATTRIBUTE
from thermal_ablation.scene.segments import rgb
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import volume_from_node

LINE_CLASS = "vtkMRMLMarkupsLineNode"
PROBE_COLOR = "#3ddc84"
_DOUBT_COLOR = "#ff9f1a"
_FOUND_AT = "ThermalAblation.FoundAt"
_DOUBT = "ThermalAblation.Doubt"
_SAME_PROBE_MM = 4.0


def placed_lines(store: Store) -> list[Any]:
    return [line for line in store.nodes("probes") if line.GetNumberOfDefinedControlPoints() == 2]


def probe_from(line: Any) -> Probe:
    tip_ras, entry_ras = (tuple(line.GetNthControlPointPositionWorld(index)) for index in range(2))
    return Probe(tip_ras, entry_ras, line.GetName())  # type: ignore[arg-type]


def add_line(store: Store) -> Any:
    """A new probe with no points yet."""
    names = {line.GetName() for line in store.nodes("probes")}
    name = next(name for number in range(1, len(names) + 2) if (name := f"Probe {number}") not in names)
    line = store.scene.AddNewNodeByClass(LINE_CLASS, name)
    line.SetAttribute(ROLE_ATTRIBUTE, INPUT_ROLE)
    line.CreateDefaultDisplayNodes()
    display = line.GetDisplayNode()
    display.SetSelectedColor(*rgb(PROBE_COLOR))
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphScale(2.0)
    display.SetTextScale(2.5)
    display.SetPointLabelsVisibility(True)
    store.set_nodes("probes", [*store.nodes("probes"), line])
    return line


def find_job(store: Store, count: int) -> Job:
    """Its result is the list of `FoundProbe`. Lines that the user has drawn or moved stay."""
    node = store.node("baseline")
    baseline = volume_from_node(node)

    def publish(found: Sequence[FoundProbe]) -> None:
        if store.node("baseline") != node:
            return
        for line in filter(_is_as_found, store.nodes("probes")):
            store.scene.RemoveNode(line)
        kept = [probe_from(line) for line in placed_lines(store)]
        new = [
            each
            for each in found
            if all(each.probe.distance_mm(own.point_at(15), 100) > _SAME_PROBE_MM for own in kept)
        ]
        for each in new[: max(count - len(kept), 0)]:
            line = add_line(store)
            line.AddControlPoint(each.probe.tip_ras.tolist())
            line.AddControlPoint(each.probe.entry_ras.tolist())
            line.SetAttribute(_FOUND_AT, fingerprint(line))
            line.SetAttribute(_DOUBT, each.doubt)
        label_lines(store)

    return Job(lambda progress: find_probes(baseline, count, progress), publish)


def label_lines(store: Store) -> None:
    """Number each tip, and mark those that are still in doubt."""
    for line in placed_lines(store):
        label = line.GetName().removeprefix("Probe ") + (" ?" if _doubt(line) else "")
        if line.GetNthControlPointLabel(0) != label:
            line.SetNthControlPointLabel(0, label)
            line.SetNthControlPointLabel(1, "")
            line.GetDisplayNode().SetSelectedColor(*rgb(_DOUBT_COLOR if _doubt(line) else PROBE_COLOR))


def probe_doubts(store: Store, count: int) -> list[str]:
    lines = placed_lines(store)
    doubts = [f"{line.GetName()} is doubtful: {_doubt(line)}. Drag it into place." for line in lines if _doubt(line)]
    if are_missing(store, count):
        doubts.append(f"Only {len(lines)} of {count} probes are marked. Add the others.")
    return doubts


def are_missing(store: Store, count: int) -> bool:
    """Whether finding gave fewer than `count`. That number says nothing of probes that were all marked by hand."""
    lines = placed_lines(store)
    return len(lines) < count and any(map(_is_as_found, lines))


def _is_as_found(line: Any) -> bool:
    return line.GetAttribute(_FOUND_AT) == fingerprint(line)


def _doubt(line: Any) -> str:
    return line.GetAttribute(_DOUBT) if _is_as_found(line) else ""
