"""The scans of a cryoablation."""

from collections.abc import Sequence
from pathlib import Path

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.io.images import read_volume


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
