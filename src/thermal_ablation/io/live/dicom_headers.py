"""DICOM files of one patient, remembered without their pixels."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.io.dicom.images import DamagedFile, DicomImage, read_file
from thermal_ablation.io.live.items import OtherPatient

# Enough of the patient's key to tell two patients apart 4,095 times in 4,096, and far too little to find out who.
PATIENT_CHECK_DIGITS = 3
_CACHED_BYTES = 2**25

Place = tuple[str, int]
"""A file, and the `fingerprint` of one image in it."""


class DicomHeaders:
    def __init__(self, patient_check: str = "") -> None:
        self._patient_key = patient_check
        self._newest: dict[str, list[DicomImage]] = {}
        self._cached_bytes = 0

    def read(self, path: Path) -> list[DicomImage]:
        """The file's images with blank pixels. InputError if it is not whole."""
        images = self._read(str(path))
        for image in images:
            if not image.patient_key.startswith(self._patient_key):
                raise OtherPatient
            self._patient_key = image.patient_key
        return [
            dataclasses.replace(image, stored=np.broadcast_to(image.stored.dtype.type(0), image.stored.shape))
            for image in images
        ]

    def load(self, places: Sequence[Place]) -> tuple[DicomImage, ...]:
        files = {path: self._newest.get(path) or self._read(path) for path in {path for path, _ in places}}
        found = {image.fingerprint: image for images in files.values() for image in images}
        if not all(wanted in found for _, wanted in places):
            raise InputError("A DICOM file has changed since it was first read.")
        return tuple(found[wanted] for _, wanted in places)

    def _read(self, path: str) -> list[DicomImage]:
        try:
            images = read_file(Path(path))
        except DamagedFile as error:
            raise InputError(f"A DICOM file is damaged or gone: {error}") from error
        self._cached_bytes += _size_bytes(images) - _size_bytes(self._newest.pop(path, []))
        self._newest[path] = images
        while self._cached_bytes > _CACHED_BYTES and len(self._newest) > 1:
            self._cached_bytes -= _size_bytes(self._newest.pop(next(iter(self._newest))))
        return images


def _size_bytes(images: list[DicomImage]) -> int:
    return sum(image.stored.nbytes + 2000 for image in images)
