"""One scan at a time, as they arrive or afterwards."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume, bounding_box
from thermal_ablation.geometry.mask import as_mask
from thermal_ablation.iceball.coverage import Coverage, depth_in, measure_coverage
from thermal_ablation.iceball.local_cut import cut_ice
from thermal_ablation.iceball.model import model_box
from thermal_ablation.iceball.movement import SEARCH_MM, UNKNOWN_MOVEMENT, Movement, follow_movement
from thermal_ablation.iceball.paper.segment import segment_as_paper
from thermal_ablation.iceball.probe import MAX_PROBES, Probe
from thermal_ablation.iceball.probe_type import PROBE_TYPES, IceSize, ProbeType
from thermal_ablation.iceball.scan_check import check_scan
from thermal_ablation.iceball.settings import IceballSettings
from thermal_ablation.iceball.strays import stray_voids
from thermal_ablation.iceball.strokes import NO_STROKES, Strokes
from thermal_ablation.measure.agreement import volume_ml
from thermal_ablation.measure.alignment import with_alignment
from thermal_ablation.measure.margin import Clearance, measure_clearance
from thermal_ablation.report import Answer
from thermal_ablation.workflows.iceball.verdict import Finding, answer_from, judge_clearance, judge_coverage

MAX_MINUTES = 600.0
_LEAST_EDGE_ERROR_MM = 1.0
_NOTABLE_ML = 0.3
_NOTABLE_MOVEMENT_MM = 3.0


@dataclass(frozen=True)
class ScanResult:
    """Everything lies where it is in this scan, and `ice` on its grid.

    `depth` is in mm inside the ice, on a finer grid, and `lethal` is the estimate cut from it.
    `coverages` and `clearances` are empty where the patient's movement could not be followed.
    """

    number: int
    minutes: float
    scan: Volume
    ice: Volume
    ice_ml: float
    depth: Volume
    lethal: Volume
    movement: Movement
    probes: Sequence[Probe]
    structures: Sequence[Volume]
    coverages: Sequence[Coverage]
    clearances: Sequence[Clearance]
    clearance_findings: Sequence[Finding]
    answer: Answer
    compute_s: float


class _Found(NamedTuple):
    ice: Volume
    possible_ice: list[Volume]
    error_mm: float
    doubts: list[str]


class IceballMonitor:
    """Follows one procedure. The probes, tumours and structures at risk are given where they lie in the baseline.

    It keeps only the latest result.
    """

    def __init__(
        self,
        probes: Sequence[Probe],
        baseline: Volume | None,
        settings: IceballSettings | None = None,
        *,
        tumors: Sequence[Volume] = (),
        structures: Sequence[Volume] = (),
        probe_table: ProbeType | None = None,
    ) -> None:
        if not 1 <= len(probes) <= MAX_PROBES:
            raise InputError(f"Mark from 1 to {MAX_PROBES} probes, not {len(probes)}.")
        self.probes, self.baseline, self.settings = probes, baseline, settings or IceballSettings()
        self.probe_type = probe_table or PROBE_TYPES[self.settings.probe_type]
        self.tumors = [_cropped(tumor, "tumour") for tumor in tumors]
        self.structures = [_cropped(structure, "structure at risk") for structure in structures]
        self.latest: ScanResult | None = None
        if baseline is not None:
            self._check(baseline)

    def add_scan(self, scan: Volume, minutes: float, strokes: Strokes = NO_STROKES) -> ScanResult:
        """`minutes` count from the start of freezing. A scan that is refused leaves the monitor as it was."""
        self.latest = self.result_after(self.latest, scan, minutes, strokes)
        return self.latest

    def result_after(
        self, previous: ScanResult | None, scan: Volume, minutes: float, strokes: Strokes = NO_STROKES
    ) -> ScanResult:
        """What `add_scan` would give after `previous`. It changes nothing, and so serves to redo an earlier scan."""
        if not 0 <= minutes <= MAX_MINUTES:
            raise InputError(
                f"{scan.name}: the minutes of freezing must be from 0 to {MAX_MINUTES:g}, not {minutes:g}."
            )
        started_s = time.perf_counter()
        self._check(scan)
        size = self.probe_type.size_at(max(minutes, min(self.probe_type.minutes)))
        movement = follow_movement(self.baseline, scan, self.probes, size) if self.baseline else UNKNOWN_MOVEMENT
        probes = [probe.moved(movement.ras_to_ras) for probe in self.probes]
        if self.settings.method == "default":
            ice, possible_ice, error_mm, doubts = self._default_ice(scan, probes, size, movement, previous, strokes)
        else:
            ice, possible_ice, error_mm, doubts = self._published_ice(scan, minutes, movement, strokes)
        compute_s = time.perf_counter() - started_s
        error_mm = with_alignment(error_mm, self.settings.alignment_error_mm)

        is_lost = self.baseline is not None and not movement.followed
        if self.baseline is None:
            doubts.append("Without a baseline scan, dark tissue may pass for ice, and movement is not followed.")
        elif is_lost:
            doubts.append(
                f"This scan does not match the baseline: the patient moved more than {SEARCH_MM:g} mm, or the sequence "
                "differs. Margins and distances are unknown. Take a new baseline, or check the scan."
            )
        structures = [] if is_lost else [movement.carry(structure) for structure in self.structures]
        depth, lethal_depth_mm = depth_in(ice), self.settings.lethal_depth_mm
        tumors = [] if is_lost else [movement.carry(tumor) for tumor in self.tumors]
        coverages = [measure_coverage(tumor, ice, depth, lethal_depth_mm) for tumor in tumors]
        clearances = [measure_clearance(ice, structure) for structure in structures]
        clearance_findings = [
            judge_clearance(clearance, structure, possible_ice, self.settings.safe_distance_mm, error_mm)
            for clearance, structure in zip(clearances, structures, strict=True)
        ]
        findings = [
            *(judge_coverage(coverage, lethal_depth_mm, error_mm) for coverage in coverages),
            *clearance_findings,
        ]
        return ScanResult(
            number=previous.number + 1 if previous else 1,
            minutes=float(minutes),
            scan=scan,
            ice=ice,
            ice_ml=volume_ml(ice),
            depth=depth,
            lethal=depth.with_array(
                depth.array >= lethal_depth_mm, f"Lethal ice (estimate, {lethal_depth_mm:g} mm in)"
            ),
            movement=movement,
            probes=probes,
            structures=structures,
            coverages=coverages,
            clearances=clearances,
            clearance_findings=clearance_findings,
            answer=answer_from(ice, findings, coverages, clearances, doubts),
            compute_s=compute_s,
        )

    def _default_ice(
        self,
        scan: Volume,
        probes: Sequence[Probe],
        size: IceSize,
        movement: Movement,
        previous: ScanResult | None,
        strokes: Strokes,
    ) -> _Found:
        previous_ice = None
        if (
            previous
            and previous.movement.followed == movement.followed
            and (box := bounding_box(previous.ice.array, 1))
        ):
            previous_ice = movement.carry(previous.movement.carry_back(previous.ice.crop(box)))
        baseline = movement.carry(self.baseline) if self.baseline and movement.followed else None
        cut = cut_ice(scan, probes, size, baseline=baseline, previous_ice=previous_ice, strokes=strokes)
        ice, doubts = np.zeros(scan.grid.shape, bool), []
        ice[cut.box] = cut.ice
        if (left_out_ml := cut.left_out.sum() * scan.grid.voxel_ml) > _NOTABLE_ML:
            doubts.append(
                f"{left_out_ml:.1f} mL near the probes has gone dark, but is not shaped like their ice, and is not "
                "counted. It may be gas, or the ice of a probe that is unmarked or misplaced."
            )
        if (lit_ml := cut.lit.sum() * scan.grid.voxel_ml) > _NOTABLE_ML:
            doubts.append(
                f"{lit_ml:.1f} mL inside the outline has darkened, but still gives signal, which ice does not. "
                "Check the outline, and paint what is not ice."
            )
        found, possible = scan.with_array(ice, "Ice"), [Volume(cut.hidden | cut.left_out, scan.grid.crop(cut.box))]
        if baseline and self.structures:
            possible.append(stray_voids(scan, baseline, probes, found, [*map(movement.carry, self.structures)]))
        # The tumours and structures move rigidly, so any bending of the tissue adds to their error.
        error_mm = float(np.hypot(_edge_error_mm(scan), cut.bend_mm))
        return _Found(found, [each for each in possible if each.array.any()], error_mm, doubts)

    def _published_ice(self, scan: Volume, minutes: float, movement: Movement, strokes: Strokes) -> _Found:
        size, adapt = self.probe_type.size_at(minutes), self.settings.method == "paper"
        doubts = ["The published method leaks into dark tissue, and so can report a margin that is not there."]
        if movement.distance_mm > _NOTABLE_MOVEMENT_MM:
            doubts.append(
                f"The patient moved {movement.distance_mm:.0f} mm, which its model of the ice does not follow."
            )
        ice = segment_as_paper(scan, self.probes, size, adapt=adapt, strokes=strokes)
        return _Found(ice, [], _edge_error_mm(scan), doubts)

    def _check(self, scan: Volume) -> None:
        check_scan(scan)
        if not scan.array[model_box(scan.grid, self.probes, self.probe_type.size_at(MAX_MINUTES), 0)].size:
            raise InputError(
                f"The probes' tips lie outside {scan.name}. Check that they belong to this patient, "
                "and that each is marked tip first."
            )


def _edge_error_mm(scan: Volume) -> float:
    """Across the slices, the edge is known to half of one."""
    return max(float(scan.grid.spacing_mm.max()) / 2, _LEAST_EDGE_ERROR_MM)


def _cropped(volume: Volume, role: str) -> Volume:
    mask = as_mask(volume)
    box = bounding_box(mask.array, 2)
    if box is None:
        raise InputError(f"The {role} {volume.name} is empty. Segment it, or leave it out.")
    return mask.crop(box)
