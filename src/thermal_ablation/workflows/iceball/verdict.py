"""One scan's measurements in words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thermal_ablation.geometry import Volume, bounding_box
from thermal_ablation.iceball.coverage import Coverage
from thermal_ablation.measure.agreement import volume_ml
from thermal_ablation.measure.margin import Clearance, measure_clearance
from thermal_ablation.report import Answer, Number, Status
from thermal_ablation.report.content import WORST_FIRST


class Finding(NamedTuple):
    status: Status
    words: str


def judge_coverage(coverage: Coverage, lethal_depth_mm: float, error_mm: float) -> Finding:
    margin, name = coverage.margin, coverage.tumor.name
    margin_mm = margin.at_least_mm if margin.minimal_margin_mm is None else margin.minimal_margin_mm
    if not margin.zone_ml:
        return Finding(Status.BAD, f"{name} is not covered.")
    if margin_mm is None or (margin.minimal_margin_mm is None and margin_mm < lethal_depth_mm):
        return Finding(Status.UNCERTAIN, f"The margin around {name} is unknown.")
    if margin_mm < 0:
        return Finding(Status.BAD, f"{name} is not covered: it reaches {-margin_mm:.1f} mm beyond the ice.")
    depth = f"it lies {'at least ' * (margin.minimal_margin_mm is None)}{margin_mm:.1f} mm inside the ice"
    if margin_mm < lethal_depth_mm:
        return Finding(Status.BAD, f"{name} is not covered: {depth}, where {lethal_depth_mm:g} mm is needed.")
    if margin.in_plane:
        return Finding(Status.UNCERTAIN, f"{name} is seen in one slice only, where {depth}.")
    if margin_mm < lethal_depth_mm + error_mm:
        size = f"{error_mm:.1f} mm" if np.isfinite(error_mm) else "unknown"
        error = f"which is within the {size} error of the {lethal_depth_mm:g} mm needed"
        return Finding(Status.UNCERTAIN, f"{name} may be covered: {depth}, {error}.")
    return Finding(Status.GOOD, f"{name} is covered: {depth}.")


def judge_clearance(
    clearance: Clearance, structure: Volume, possible_ice: Sequence[Volume], safe_mm: float, error_mm: float
) -> Finding:
    """`possible_ice` is dark, and not counted as ice, but could be."""
    name, distance_mm = clearance.name, clearance.visible_mm
    if distance_mm is not None and distance_mm <= 0:
        return Finding(Status.BAD, f"The ice reaches {name}.")
    if distance_mm is not None and distance_mm < safe_mm:
        return Finding(Status.BAD, f"The ice is only {distance_mm:.1f} mm from {name}.")
    if any((measure_clearance(each, structure).visible_mm or 0) < safe_mm for each in possible_ice):
        return Finding(Status.UNCERTAIN, f"A dark region near {name} could hide ice.")
    if clearance.doubts:
        return Finding(Status.UNCERTAIN, f"The distance to {name} is unknown.")
    if distance_mm is not None and distance_mm < safe_mm + error_mm:
        return Finding(Status.UNCERTAIN, f"The ice is {distance_mm:.1f} mm from {name}, at the safe distance.")
    return Finding(Status.INFO, "")


def answer_from(
    ice: Volume,
    findings: Sequence[Finding],
    coverages: Sequence[Coverage],
    clearances: Sequence[Clearance],
    doubts: Sequence[str],
) -> Answer:
    """`doubts` are about the segmentation itself. With any of them, no answer is a yes."""
    findings = sorted(findings, key=lambda finding: WORST_FIRST.index(finding.status))
    status = findings[0].status if findings else Status.INFO
    sentences, warnings, ice_ml = [finding.words for finding in findings], list(doubts), volume_ml(ice)
    if not ice_ml:
        sentences.insert(0, "No ice is seen.")
        status = min(status, Status.UNCERTAIN, key=WORST_FIRST.index)  # Ice that the baseline holds too is not seen.
        warnings.append(
            "No ice is seen at the probes. If they are freezing, check that each is marked tip first, "
            "and that the baseline was taken before the freeze."
        )
    elif not coverages:
        sentences.append(f"The ice measures {ice_ml:.1f} mL.")
    if doubts and status != Status.BAD:
        status = Status.UNCERTAIN
        sentences.insert(0, "Uncertain: see the warnings.")
    if leaves_slab(ice):
        warnings.append("The ice reaches the edge of the scanned slab, so there may be more. Scan a wider slab.")
    numbers = []
    for coverage in coverages:
        of = f", {coverage.tumor.name}" * (len(coverages) > 1)
        percent = None if coverage.share is None else np.floor(1000 * coverage.share + 1e-6) / 10
        numbers += [
            Number(f"Margin to the ice edge{of}", coverage.margin.minimal_margin_mm, "mm"),
            Number(f"Covered (estimate){of}", percent, "%"),
        ]
        warnings += coverage.margin.doubts
    numbers.append(Number("Ice", ice_ml, "mL"))
    for clearance in clearances:
        numbers.append(Number(f"To {clearance.name}", clearance.distance_mm, "mm"))
        warnings += clearance.doubts
    return Answer(" ".join(filter(None, sentences)), status, numbers, list(dict.fromkeys(warnings)))


def leaves_slab(ice: Volume) -> bool:
    box = bounding_box(ice.array)
    return box is not None and any(
        along.start == 0 or along.stop == size for along, size in zip(box, ice.grid.shape, strict=True)
    )
