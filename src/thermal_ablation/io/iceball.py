"""The scans of a cryoablation."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.images import read_volume
from thermal_ablation.progress import Progress, no_progress

if TYPE_CHECKING:
    from thermal_ablation.io.dicom.volume import DicomScan


def read_scans(paths: Sequence[Path]) -> tuple[list[Volume], list[float | None]]:
    """Images or DICOM folders of one patient, and the time of each in seconds where its header has one."""
    volumes, times_s, patients = [], [], set()
    for path in paths:
        volume, time_s = None, None
        if path.is_dir():
            from thermal_ablation.io.dicom.volume import read_dicom_scan

            scan = read_dicom_scan(path)
            volume, time_s = scan.volume, scan.time_s
            patients.add(scan.patient_key)
        if len(patients) > 1:
            raise InputError(f"{path} is of another patient than the scans before it. Give one patient's scans.")
        volumes.append(volume or read_volume(path))
        times_s.append(time_s)
    return volumes, times_s


def read_export(folder: Path, progress: Progress = no_progress) -> list["DicomScan"]:
    """Each series of a DICOM export that is one stack of slices, by series number. Localisers are left out."""
    from thermal_ablation.io.dicom.images import read_folder
    from thermal_ablation.io.dicom.volume import scan_from

    images, damage = read_folder(folder, progress)
    if damage:
        raise InputError(f"{folder} holds a damaged DICOM file, so a scan may be incomplete. Export it again.")
    scans = []
    for number, uid in sorted({(image.series_number, image.series_uid) for image in images}):
        with contextlib.suppress(InputError):
            scans.append(scan_from([image for image in images if image.series_uid == uid], f"Series {number}"))
    if not scans:
        raise InputError(f"{folder} holds no series that is one stack of parallel, evenly spaced slices.")
    return scans


def seconds_from_midnight(dicom_time: str) -> float | None:
    from pydicom.valuerep import TM

    try:
        clock = TM(dicom_time.strip())
    except ValueError:
        return None
    return None if clock is None else 3600 * clock.hour + 60 * clock.minute + clock.second + clock.microsecond / 1e6
