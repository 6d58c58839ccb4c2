"""Thermometry exports as each vendor writes them."""

import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

PATIENT_NAME = "Zzname^Zzgiven"


def write_image(path, grid, index, stored, **tags):
    matrix, spacing = grid.ijk_to_lps, grid.spacing_mm
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.SOPClassUID, image.SOPInstanceUID = MRImageStorage, generate_uid()
    image.PatientName, image.PatientID, image.PatientBirthDate = PATIENT_NAME, "ZZ-ID-1", "19510203"
    image.ImagePositionPatient = (matrix @ [0, 0, index, 1])[:3].round(5).tolist()
    image.ImageOrientationPatient = np.append(matrix[:3, 0] / spacing[2], matrix[:3, 1] / spacing[1]).round(8).tolist()
    image.PixelSpacing, image.SliceThickness = spacing[1:].round(6).tolist(), round(spacing[0], 6)
    image.set_pixel_data(stored, "MONOCHROME2", 16, generate_instance_uid=False)
    if (ge_component := tags.pop("ge_component", None)) is not None:
        image.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", ge_component)
    image.update({name: value for name, value in tags.items() if value is not None})
    image.save_as(path, enforce_file_format=True)
    return path


def clock(seconds):
    seconds %= 86400
    return f"{int(seconds // 3600):02}{int(seconds % 3600 // 60):02}{seconds % 60:09.6f}"


def _components(style, phase, magnitude):
    turns = phase / (2 * np.pi)
    unsigned = (np.rint(4096 * (turns + 0.5)) % 4096).astype(np.uint16)
    plain = magnitude.round().astype(np.uint16), {"ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"]}
    marked = {"ImageType": ["ORIGINAL", "PRIMARY", "P", "ND"]}
    other = {"ImageType": ["ORIGINAL", "PRIMARY", "OTHER"]}
    parts = [np.rint(magnitude * part(phase)).astype(np.int16) for part in (np.cos, np.sin)]
    return {
        "siemens": [(unsigned, {**marked, "RescaleSlope": 2, "RescaleIntercept": -4096}), plain],
        "siemens-bare": [(unsigned, marked), plain],
        "siemens-signed": [(np.rint(8192 * turns).astype(np.int16), marked), plain],
        "philips": [(unsigned, {**marked, "RescaleSlope": 1.533981, "RescaleIntercept": -3142}), plain],
        "ge": [
            (np.rint(1000 * phase).astype(np.int16), {**other, "ge_component": 1}),
            (plain[0], {**other, "ge_component": 0}),
        ],
        "ge-complex": [(parts[0], {**other, "ge_component": 2}), (parts[1], {**other, "ge_component": 3})],
        "unknown": [(unsigned, marked), plain],
    }[style]


def write_export(folder, phase, magnitude, style="siemens", start_s=36000.0, numbered=True, frames=None, **tags):
    """Returns the files of each frame. Their names say nothing of their order."""
    folder.mkdir(parents=True, exist_ok=True)
    written, count = [], phase.grid.shape[0]
    for frame in range(len(phase)) if frames is None else frames:
        written.append([])
        for series, (stored, own) in enumerate(_components(style, phase.frames[frame], magnitude.frames[frame])):
            for index in range(count):
                header = {
                    "Manufacturer": style.split("-")[0].upper(),
                    "SeriesNumber": 7 + series,
                    "SeriesInstanceUID": f"1.2.3.{series}",
                    "InstanceNumber": frame * count + index + 1,
                    "AcquisitionNumber": frame + 1 if numbered else None,
                    "AcquisitionTime": None if start_s is None else clock(start_s + phase.times_s[frame] + 0.1 * index),
                    "EchoTime": 12,
                    "MagneticFieldStrength": 3,
                }
                path = folder / generate_uid()[-20:]
                written[-1].append(write_image(path, phase.grid, index, stored[index], **{**header, **own, **tags}))
    return written
