"""The chosen nodes as a case, where the views show them.

Non-linear transforms go to the engine, as a cohort table's do. Slicer's own resampling would interpolate twice, and
let gaps and a dose's peaks bleed. Each reader takes what it needs from the scene at once, and warps when called.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.npv import INPUTS, Case
from thermal_ablation.npv.inputs import T1W, T2W
from thermal_ablation.registration.carry import carry_mask
from thermal_ablation.scene.segments import Segment, mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.transform import grid_in_world, read_below_warp, transform_from_world
from thermal_ablation.scene.volumes import volume_from_node

SIMULATED_ATTRIBUTE = "ThermalAblation.SimulatedNpvCase"
_VISITS = {
    "pre_transform": [name for name in INPUTS if name.endswith("_pre")],
    "npv_transform": ["npv", "second_reader"],
}


def case_reader(store: Store, subject: str, names: Iterable[str], masks: Iterable[str]) -> Callable[[], Case]:
    nodes = {name: node for name in names if (node := store.node(name))}
    simulated = all(node.GetAttribute(SIMULATED_ATTRIBUTE) for node in nodes.values())
    read = {name: read_below_warp(node, partial(volume_from_node, node)) for name, node in nodes.items()}
    read |= {role: _read_segment(segment) for role in masks if (segment := store.segment(role))}
    volumes = {name: volume for name, (volume, _) in read.items()}
    warps = {name: warp for name, (_, warp) in read.items() if warp}
    transforms = {
        warp: transform_from_world(warp, [volumes[name].grid for name in warps if warps[name] == warp])
        for warp in dict.fromkeys(warps.values())
    }
    of_visits: dict[str, Any] = {}
    for field, visit in _VISITS.items():
        given = [name for name in visit if name in volumes]
        if given and given[0] in warps and all(warps.get(name) == warps[given[0]] for name in given):
            of_visits[field] = transforms[warps[given[0]]]
            warps = {name: warp for name, warp in warps.items() if name not in given}
    # A case has no place for any other transform, so those are applied.
    targets = {name: (grid_in_world(warp, volumes[name].grid), transforms[warp]) for name, warp in warps.items()}
    applied = tuple(each for each in transforms.values() if each not in of_visits.values())

    def case() -> Case:
        placed: dict[str, Any] = volumes | {name: _carried(name, volumes[name], *targets[name]) for name in targets}
        images = {name: placed.pop(name) for name in nodes}
        return Case(subject, images, deformations=applied, simulated=simulated, **placed, **of_visits)

    return case


def outline_reader(segment: Segment, reference: Grid) -> Callable[[], Volume]:
    """A tumour or a structure, warped as for the margin across visits."""
    mask, warp = _read_segment(segment)
    return partial(carry_mask, mask, transform_from_world(warp, [mask.grid]), reference) if warp else lambda: mask


def _read_segment(segment: Segment) -> tuple[Volume, Any]:
    return read_below_warp(segment.node, partial(mask_from_segment, segment))


def _carried(name: str, volume: Volume, grid: Grid, transform: Any) -> Volume:
    """As `register` carries images, maps and masks."""
    if name == "tumor":
        return carry_mask(volume, transform, grid)
    if name not in INPUTS:
        return resample(volume, grid, transform=transform)
    values = volume.with_array(volume.array.astype(np.float32))
    return resample(values, grid, transform=transform, nearest=name not in T1W + T2W, fill=np.nan)
