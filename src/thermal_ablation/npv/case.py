"""One ablation's images and outlines, each on its own grid."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from thermal_ablation.geometry import Volume


@dataclass(frozen=True, eq=False)
class Case:
    """`images` has any of `INPUTS`. The masks are boolean.

    Everything is in the frame of the scans taken just after ablation, except where a transform says otherwise.
    Transforms are ITK's, from that frame to the scans before (`pre_transform`) and to the follow-up on which
    `npv` and `second_reader` were drawn (`npv_transform`). `deformations` are transforms that were already
    applied to the images: they serve only as examples for augmentation.
    """

    subject: str
    images: Mapping[str, Volume]
    npv: Volume | None = None
    region: Volume | None = None
    tumor: Volume | None = None
    day0_npv: Volume | None = None
    second_reader: Volume | None = None
    pre_transform: sitk.Transform | None = None
    npv_transform: sitk.Transform | None = None
    deformations: tuple[sitk.Transform, ...] = ()
    simulated: bool = False

    def transform_of(self, input_name: str) -> sitk.Transform | None:
        return self.pre_transform if input_name.endswith("_pre") else None

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """A hash of each image's voxels: it recognises a scan under another name, and reveals nothing of it."""
        return {
            name: hashlib.sha256(np.ascontiguousarray(image.array, np.float32).data).hexdigest()[:16]
            for name, image in self.images.items()
        }
