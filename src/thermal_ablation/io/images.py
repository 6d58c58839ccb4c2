"""Single images, from any file that ITK reads or from a DICOM folder."""

from pathlib import Path

from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.itk import to_itk
from thermal_ablation.io.itk_file import read_frames, write_image


def read_volume(path: Path | str) -> Volume:
    path = Path(path)
    if path.is_dir():
        from thermal_ablation.io.dicom.volume import read_dicom_scan

        return read_dicom_scan(path).volume
    return read_frames(path).only_frame()


def write_volume(path: Path | str, volume: Volume) -> None:
    write_image(Path(path), to_itk(volume))
