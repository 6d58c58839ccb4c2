"""The error that a registration passes on to every tab that uses the outlines which it moved."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from thermal_ablation.measure.alignment import UNKNOWN_ALIGNMENT_MM
from thermal_ablation.registration import error_around
from thermal_ablation.scene.outputs import CASE_REFERENCE, Outputs
from thermal_ablation.scene.registration import visits
from thermal_ablation.scene.segments import Segment, mask_from_segment
from thermal_ablation.scene.store import Store
from thermal_ablation.scene.volumes import proxy_of, volume_from_node
from thermal_ablation.workflows.assessment import MarginSettings


def alignment_error_mm(image: Any, tumors: Sequence[Segment], structures: Sequence[Segment], given_mm: float) -> float:
    """`given_mm`, with the error of each registration that lies between `image` and an outline.

    It is taken over the tumours, where the treatment is; without any, over the structures.
    """
    shown = image and proxy_of(image)
    of_image = set(visits.alignments_above(shown) if shown else ())
    between = {
        each for segment in (*tumors, *structures) for each in of_image ^ {*visits.alignments_above(segment.node)}
    }
    places = [mask_from_segment(segment) for segment in tumors or structures] if between else []
    errors_mm = [given_mm]
    for transform in between:
        node = Outputs(transform.GetScene(), visits.MODULE, transform.GetNodeReference(CASE_REFERENCE)).find(
            "error map"
        )
        errors_mm.append(max(error_around(volume_from_node(node), place) for place in places) if node else math.inf)
    return min(math.hypot(*errors_mm), UNKNOWN_ALIGNMENT_MM)


def margin_settings(store: Store, image: Any) -> MarginSettings:
    """The store's, for its tumour and structures against a zone that was found on `image`."""
    settings, outlines = store.settings(MarginSettings), (store.segments("tumor"), store.segments("structures"))
    return replace(settings, alignment_error_mm=alignment_error_mm(image, *outlines, settings.alignment_error_mm))
