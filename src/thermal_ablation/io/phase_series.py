"""Thermometry input from image files or a DICOM folder."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Series
from thermal_ablation.io.json_file import read_json
from thermal_ablation.io.limits import check_image_size
from thermal_ablation.io.series import read_series, sidecar_of
from thermal_ablation.progress import Progress, no_progress
from thermal_ablation.thermometry.settings import ThermometrySettings


@dataclass(frozen=True)
class PhaseSeries:
    """One plane or volume. `settings` has the header's values filled in, and gives the unit of `phase`."""

    phase: Series
    magnitude: Series | None
    settings: ThermometrySettings
    warnings: tuple[str, ...] = ()


def read_phase(
    path: Path | str,
    magnitude: Path | str | None = None,
    settings: ThermometrySettings | None = None,
    progress: Progress = no_progress,
) -> list[PhaseSeries]:
    """One series for each plane. A NIfTI file's BIDS sidecar supplies the echo time and field."""
    path, settings = Path(path), settings or ThermometrySettings()
    if path.is_dir():
        return _read_dicom(path, Path(magnitude) if magnitude else None, settings, progress)
    phase = read_series(path)
    sidecar = read_json(sidecar_of(path)) if sidecar_of(path).is_file() else {}
    echo_s = sidecar.get("EchoTime")
    settings = dataclasses.replace(
        settings,
        te_ms=settings.te_ms or (1000 * echo_s if isinstance(echo_s, float) else None),
        field_t=settings.field_t or sidecar.get("MagneticFieldStrength"),
    )
    return [PhaseSeries(phase, read_series(magnitude) if magnitude else None, settings)]


def _read_dicom(
    folder: Path, magnitude_folder: Path | None, settings: ThermometrySettings, progress: Progress
) -> list[PhaseSeries]:
    from thermal_ablation.io.dicom.images import read_folder
    from thermal_ablation.io.dicom.phase import find_protocol

    images, warnings = read_folder(folder, progress)
    if magnitude_folder:
        if not magnitude_folder.is_dir():
            raise InputError(f"With DICOM phase, the magnitude must be a DICOM folder too, not {magnitude_folder}.")
        more, more_warnings = read_folder(magnitude_folder, progress)
        if more[0].patient_key != images[0].patient_key:
            raise InputError(f"{folder} and {magnitude_folder} hold different patients.")
        images, warnings = images + more, warnings + more_warnings
    protocol = find_protocol(images, settings, str(folder))
    planes = []
    for stack in protocol.stacks:
        frames, grid = protocol.frames(stack, images), stack.grid
        if not frames:
            raise InputError(f"{folder} holds no complete frame: each needs all {grid.shape[0]} slices.")
        check_image_size(str(folder), grid.shape, len(frames))
        used = {image.uid for frame in frames for image in frame.first}
        left_out = sum(
            image.component == protocol.components[0]
            and image.uid not in used
            and protocol.uses(image)
            and stack.slice_of(image) is not None
            for image in images
        )
        notes = [f"{left_out} image(s) of incomplete or repeated frames were left out."] if left_out else []
        phase = np.empty((len(frames), *grid.shape), np.float32)
        magnitude = np.empty_like(phase) if frames[0].second else None
        for index, frame in enumerate(frames):
            phase[index], strength = frame.phase_and_magnitude(settings.phase_unit)
            if magnitude is not None:
                magnitude[index] = strength
        times_s = None if frames[0].time_s is None else np.array([frame.time_s for frame in frames])
        times_s = None if times_s is None else (times_s - times_s[0]).round(6)
        planes.append(
            PhaseSeries(
                Series(phase, grid, times_s, folder.name),
                None if magnitude is None else Series(magnitude, grid, times_s, folder.name),
                dataclasses.replace(protocol.settings, phase_unit="rad"),
                (*warnings, *protocol.notes, *notes),
            )
        )
    return planes
