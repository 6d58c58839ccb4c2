"""The set-up that MWIMonitor's store describes. A segment's tissue and limits are tags, so they travel with it."""

from collections.abc import Callable, Sequence

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.microwave.settings import MonitorSettings, SetupSettings
from thermal_ablation.microwave.setup import MIN_ANTENNAS, Region, Setup
from thermal_ablation.microwave.slicing import cropped, slice_setup
from thermal_ablation.microwave.tissues import match_tissue
from thermal_ablation.scene.fingerprint import fingerprint
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.segments import Segment, mask_from_segment
from thermal_ablation.scene.store import Store

MODULE = "MWIMonitor"
_TISSUE_TAG, _LIMITS_TAG = "ThermalAblation.Tissue", "ThermalAblation.RiseLimitsC"


def outputs_of(store: Store) -> Outputs:
    return Outputs(store.scene, MODULE, store.node("sweeps"))


def segments_of(store: Store) -> list[Segment]:
    node = store.node("segmentation")
    return [Segment(node, id) for id in node.GetSegmentation().GetSegmentIDs()] if node else []


def tissue_of(segment: Segment) -> str | None:
    return segment.tag(_TISSUE_TAG) or match_tissue(segment.name)


def set_tissue(segment: Segment, tissue: str | None) -> None:
    """None goes back to the segment's name, and "none" leaves the segment out."""
    segment.vtk.SetTag(_TISSUE_TAG, tissue or "")


def region_of(segment: Segment) -> Region | None:
    limits = segment.tag(_LIMITS_TAG)
    return Region.parse(segment.name, limits, "," in limits) if limits else None


def set_limits(segment: Segment, limits_c: tuple[float, ...]) -> None:
    """Two rises make it a target, one a structure to protect, and none stops monitoring it."""
    if limits_c:
        Region(segment.name, limits_c)
    segment.vtk.SetTag(_LIMITS_TAG, ", ".join(f"{limit:g}" for limit in limits_c))


def describe_segment(store: Store, name: str, tissue: str | None, limits_c: Sequence[float] | None) -> None:
    """Set either or both, by the segment's name."""
    if store.node("segmentation") is None:
        raise InputError(missing_for_setup(store))
    segment = Segment.named(store.node("segmentation"), name)
    if limits_c is not None:
        set_limits(segment, tuple(limits_c))
    if tissue is not None:
        set_tissue(segment, match_tissue(tissue) or tissue)


def missing_for_setup(store: Store) -> str:
    antennas, segments = store.node("antennas"), segments_of(store)
    if not segments:
        return "Choose a tissue segmentation, or load the simulated case."
    if antennas is None or antennas.GetNumberOfDefinedControlPoints() < MIN_ANTENNAS:
        return f"Choose or place the antennas, in port order: at least {MIN_ANTENNAS}."
    if not any(map(region_of, segments)):
        return "Under Tissues and regions, mark a segment as a target or to protect."
    return ""


def missing(store: Store) -> str:
    return missing_for_setup(store) or ("" if store.node("sweeps") else "Open the analyser's sweeps.")


def setup_maker(store: Store) -> Callable[[], Setup]:
    """Reads the nodes now. What it returns cuts the slice, and may run in the background."""
    if problem := missing_for_setup(store):
        raise InputError(problem)
    segments, settings = segments_of(store), store.settings(SetupSettings)
    masks, points_ras = [cropped(mask_from_segment(segment)) for segment in segments], antennas_ras(store)
    regions = sorted(filter(None, map(region_of, segments)), key=lambda region: not region.is_target)
    tissues = {segment.name: tissue for segment in segments if (tissue := tissue_of(segment))}
    return lambda: slice_setup(masks, points_ras, regions, settings, tissues)


def answer_fingerprint(store: Store) -> str:
    return fingerprint(
        [(segment, segment.name, tissue_of(segment), segment.tag(_LIMITS_TAG) or "") for segment in segments_of(store)],
        [store.node(role) for role in ("antennas", "sweeps")],
        [store.settings(group) for group in (SetupSettings, MonitorSettings)],
    )


def antennas_ras(store: Store) -> np.ndarray:
    """NaN for a point that is not placed."""
    markups = store.node("antennas")
    return np.array(
        [
            tuple(markups.GetNthControlPointPositionWorld(at))
            if markups.GetNthControlPointPositionStatus(at) == markups.PositionDefined
            else (np.nan,) * 3
            for at in range(markups.GetNumberOfControlPoints())
        ]
    )
