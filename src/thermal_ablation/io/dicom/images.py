"""Each 2D image in a DICOM file, with the few header facts that we use. No name or ID leaves this file."""

import functools
import hashlib
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.misc import is_dicom
from pydicom.pixels import pixel_array
from pydicom.valuerep import DA, DT, TM

from thermal_ablation.errors import InputError
from thermal_ablation.io.limits import check_image_size
from thermal_ablation.progress import Progress, no_progress

MAX_FILES = 500_000

_GE_COMPONENT_TAG = (0x0043, 0x102F)
_GE_COMPONENTS = ("magnitude", "phase", "real", "imaginary")
_COMPONENTS = {
    **dict.fromkeys(("P", "PHASE", "PHASE MAP"), "phase"),
    **dict.fromkeys(("R", "REAL"), "real"),
    **dict.fromkeys(("I", "IMAGINARY"), "imaginary"),
    **dict.fromkeys(("M", "MAGNITUDE"), "magnitude"),
}
# Enhanced files keep in these groups what classic files keep at the top.
_FRAME_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
    "MREchoSequence",
    "MRImageFrameTypeSequence",
    "MRImagingModifierSequence",
)
_tag = functools.cache(pydicom.tag.Tag)


class DamagedFile(Exception):
    """A DICOM file that is cut short or cannot be decoded."""


@dataclass(frozen=True, eq=False)
class DicomImage:
    uid: str
    patient_key: str
    series_uid: str
    series_number: int
    vendor: str
    sequence_name: str
    component: str
    echo_ms: float | None
    field_t: float | None
    position_lps: np.ndarray
    orientation_lps: np.ndarray  # Along a row, then down a column.
    pixel_mm: tuple[float, ...]  # Between rows, then between columns.
    thickness_mm: float
    day: int | None
    clock_s: float | None
    trigger_s: float | None
    temporal_index: int | None
    acquisition_number: int | None
    instance: tuple[int, int]
    stored: np.ndarray
    checksum: int
    slope: float
    intercept: float
    rescale_type: str

    @property
    def fingerprint(self) -> int:
        return hash((self.uid, self.checksum))

    @property
    def values(self) -> np.ndarray:
        return self.stored * np.float32(self.slope) + np.float32(self.intercept)


def read_folder(folder: Path, progress: Progress = no_progress) -> tuple[list[DicomImage], list[str]]:
    """One patient's images from a folder and those below it, each once, and warnings."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    if len(files) > MAX_FILES:
        raise InputError(f"{folder} holds {len(files):,} files; the limit is {MAX_FILES:,}. Give one series' folder.")
    images: dict[str, DicomImage] = {}
    damage = []
    for count, path in enumerate(files):
        progress(count / len(files), "Reading DICOM")
        try:
            images |= {image.uid: image for image in read_file(path)}
        except DamagedFile as error:
            damage.append(str(error))
    if not images:
        raise InputError(f"{folder} holds no readable DICOM image." + (f" Cause: {damage[0]}" if damage else ""))
    if len({image.patient_key for image in images.values()}) > 1:
        raise InputError(f"{folder} holds images of more than one patient. Give each patient a folder.")
    return list(images.values()), [f"{len(damage)} damaged DICOM file(s) were left out."] if damage else []


def read_file(path: Path) -> list[DicomImage]:
    """Nothing for a file that is not a DICOM image of a slice."""
    try:
        if not is_dicom(path):
            return []
        with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote header values.
            return _images(pydicom.dcmread(path), path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A cut file fails in pydicom with whatever type the cut happens to cause.
        raise DamagedFile(" ".join(str(error).split())[:200]) from error


def _images(file: Any, path: Path) -> list[DicomImage]:
    if "PixelData" not in file:
        if "Image Storage" in file.file_meta.MediaStorageSOPClassUID.name:
            raise EOFError("the file ends before its pixels")
        return []
    if file.get("SamplesPerPixel", 1) != 1:
        return []
    if "MOSAIC" in file.get("ImageType", ()):
        raise InputError(f"{path.parent} holds mosaic images. Export them as single slices or as enhanced DICOM.")
    count = int(file.get("NumberOfFrames") or 1)
    check_image_size(f"A file in {path.parent}", (file.Rows, file.Columns), count)
    pixels = pixel_array(file).reshape(count, file.Rows, file.Columns)
    if "PerFrameFunctionalGroupsSequence" not in file:
        return [_image([file], 0, pixels[0])] if "ImagePositionPatient" in file and count == 1 else []
    shared = [*_groups(file.get("SharedFunctionalGroupsSequence") or []), file]
    return [
        _image([*_groups([frame]), *shared], number, stored)
        for number, (frame, stored) in enumerate(zip(file.PerFrameFunctionalGroupsSequence, pixels, strict=True))
    ]


def _groups(items: Any) -> list[Any]:
    return [group[0] for item in items for keyword in _FRAME_GROUPS if (group := item.get(keyword))]


def _image(sources: list[Any], number: int, stored: np.ndarray) -> DicomImage:
    def value(*keywords: str, kind: Any = str, default: Any = None) -> Any:
        for keyword in keywords:
            tag = _tag(keyword)
            for source in sources:
                if (element := source.get_item(tag)) is not None and (found := _decoded(element)) not in (None, ""):
                    return kind(found)
        return default

    def numbers(found: Any) -> np.ndarray:
        return np.array([float(part) for part in found])

    moment = value("FrameAcquisitionDateTime", "AcquisitionDateTime", kind=DT)
    date = moment.date() if moment else value("AcquisitionDate", kind=DA)
    time = value("AcquisitionTime", kind=TM) if len(sources) == 1 else None
    time = time or (moment and moment.time())
    identity = f"{sources[-1].get('PatientID')}|{str(sources[-1].get('PatientName', '')).casefold().strip('^ ')}"
    trigger_ms = value("TriggerTime", kind=float)
    return DicomImage(
        uid=f"{sources[-1].SOPInstanceUID}/{number}",
        patient_key=hashlib.sha256(identity.encode()).hexdigest(),
        series_uid=value("SeriesInstanceUID", default=""),
        series_number=value("SeriesNumber", kind=int, default=0),
        vendor=value("Manufacturer", default="").upper(),
        sequence_name=value("SequenceName", "PulseSequenceName", default=""),
        component=_component(sources[-1], value("ComplexImageComponent"), value("ImageType", kind=list, default=[])),
        echo_ms=value("EffectiveEchoTime", "EchoTime", kind=float),
        field_t=_field_t(
            value("MagneticFieldStrength", kind=float), value("ImagingFrequency", "TransmitterFrequency", kind=float)
        ),
        position_lps=value("ImagePositionPatient", kind=numbers).reshape(3),
        orientation_lps=value("ImageOrientationPatient", kind=numbers).reshape(2, 3),
        pixel_mm=tuple(value("PixelSpacing", kind=numbers).reshape(2)),
        thickness_mm=value("SliceThickness", kind=float) or 1.0,
        day=date and date.toordinal(),
        clock_s=time and 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6,
        trigger_s=None if trigger_ms is None else trigger_ms / 1000,
        temporal_index=value("TemporalPositionIndex", "TemporalPositionIdentifier", kind=int),
        acquisition_number=value("FrameAcquisitionNumber", "AcquisitionNumber", kind=int),
        instance=(value("InstanceNumber", kind=int, default=0), number),
        stored=stored,
        checksum=zlib.crc32(stored.tobytes()),
        slope=value("RescaleSlope", kind=float, default=1.0),
        intercept=value("RescaleIntercept", kind=float, default=0.0),
        rescale_type=value("RescaleType", default="").lower(),
    )


def _decoded(element: Any) -> Any:
    """Decoding is most of the time that a file takes, and a series repeats nearly all of its values."""
    return _decoded_raw(element._replace(value_tell=0)) if isinstance(element, RawDataElement) else element.value


@functools.lru_cache(maxsize=256)
def _decoded_raw(element: RawDataElement) -> Any:
    return convert_raw_data_element(element).value


def _component(file: Any, declared: str | None, image_type: list[str]) -> str:
    if str(file.get("Manufacturer")).upper().startswith("GE") and _GE_COMPONENT_TAG in file:
        code = file[_GE_COMPONENT_TAG].value
        code = int.from_bytes(code[:2], "little") if isinstance(code, bytes) else int(code)
        return _GE_COMPONENTS[code] if code in range(4) else "other"
    return next((_COMPONENTS[word] for word in (declared, *image_type[2:]) if word in _COMPONENTS), "magnitude")


def _field_t(nominal_t: float | None, frequency_mhz: float | None) -> float | None:
    """The resonance frequency is the exact figure: some "3 T" magnets run at 2.89 T."""
    exact_t = (frequency_mhz or 0) / 42.577
    if nominal_t and nominal_t > 1000:  # Older GE software writes gauss.
        nominal_t /= 10_000
    return exact_t if 0.05 < exact_t < 12 and abs(exact_t / (nominal_t or exact_t) - 1) < 0.1 else nominal_t
