"""A registration's quality in words, tables and pictures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from thermal_ablation.geometry import Volume
from thermal_ablation.registration import Quality
from thermal_ablation.registration.landmarks import LandmarkError
from thermal_ablation.registration.quality import UNKNOWN_ERROR_MM
from thermal_ablation.report import Answer, Number, Picture, Status, Table, slices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SQUARES = 8
_FEWEST_LANDMARKS = 5
_NO_LANDMARKS = "The registration's error is estimated from the images. To measure it, give at least five landmarks."
_REMEDY = "Check that both scans show the same patient and region; then add landmarks or a mask."


def quality_answer(quality: Quality) -> Answer:
    numbers = [
        Number("Registration error", quality.error_mm, "mm"),
        Number("Smallest Jacobian", quality.jacobian_range[0], decimals=2),
        Number("Largest Jacobian", quality.jacobian_range[1], decimals=2),
    ]
    if quality.landmarks:
        numbers.append(Number("Held-out landmark error", quality.landmarks.mean_mm, "mm"))
    if quality.failed:
        return Answer(
            f"The registration failed. {quality.failures[0]}", Status.BAD, numbers, [*quality.failures[1:], _REMEDY]
        )
    is_measured = quality.landmarks is not None and len(quality.landmarks.errors_mm) >= _FEWEST_LANDMARKS
    return Answer(
        f"The scans are aligned to about {quality.error_mm:.1f} mm.",
        Status.UNCERTAIN if quality.warnings else Status.INFO,
        numbers,
        [*quality.warnings, *([] if is_measured else [_NO_LANDMARKS])],
    )


def quality_tables(quality: Quality) -> list[Table]:
    change = quality.lesion_volume_change
    rows = [
        ("Likeness of the aligned scans (0 to 1)", quality.likeness),
        ("Overlap (% of the smaller scan)", 100 * quality.overlap),
        ("Mean difference from a second fit (mm)", quality.disagreement_mm),
        ("Smallest Jacobian determinant", quality.jacobian_range[0]),
        ("Largest Jacobian determinant", quality.jacobian_range[1]),
        *([] if change is None else [("Change of the lesion's volume (%)", 100 * change)]),
    ]
    tables = [Table("Registration quality", ("Measure", "Value"), _rounded(rows))]
    if quality.landmarks:
        errors_mm = quality.landmarks.errors_mm.round(2).tolist()
        tables += [
            Table("Held-out landmark errors", ("Landmark", "Error (mm)"), list(enumerate(errors_mm, start=1))),
            Table(
                "Landmark bootstrap",
                ("Subset size", "Mean (mm)", "Deviation (mm)"),
                _rounded(quality.landmarks.bootstrap()),
            ),
        ]
    return tables


def _rounded(rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    return [[round(cell, 2) if isinstance(cell, float) else cell for cell in row] for row in rows]


def checkerboard(fixed: Volume, aligned: Volume) -> Volume:
    """Alternate blocks of two images on one grid, each scaled to 0..255."""
    width_mm = np.sort(fixed.grid.spacing_mm * fixed.grid.shape)[1] / _SQUARES
    # Half a block's offset keeps the middle slices away from the seams.
    planes, rows, columns = (
        np.rint((np.arange(size) - size / 2) * mm / width_mm) % 2 == 1
        for size, mm in zip(fixed.grid.shape, fixed.grid.spacing_mm, strict=True)
    )
    is_other = planes[:, None, None] ^ rows[:, None] ^ columns
    return fixed.with_array(np.where(is_other, _grey(aligned), _grey(fixed)), "Checkerboard")


def quality_pictures(quality: Quality, board: Volume) -> list[Picture]:
    pictures = [slices.slice_picture("Squares of the two scans in turn. Edges should run on across them.", board)]
    if quality.error_mm:
        errors_mm = quality.error_map.array
        known = quality.error_map.with_array(np.where(errors_mm < UNKNOWN_ERROR_MM, errors_mm, np.nan))
        overlay = slices.Overlay("Error (mm)", known, 0, 3 * quality.error_mm, "viridis")
        pictures.append(slices.slice_picture("Estimated error. Without colour it is unknown.", board, overlay=overlay))
    if quality.landmarks and len(quality.landmarks.errors_mm) > 10:
        pictures.append(_bootstrap_picture(quality.landmarks))
    return pictures


def _bootstrap_picture(landmarks: LandmarkError) -> Picture:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        sizes, means_mm, deviations_mm = np.transpose(landmarks.bootstrap())
        axes.errorbar(sizes, means_mm, deviations_mm, fmt="o-", capsize=3)
        axes.set(xlabel="Landmarks drawn", ylabel="Mean error (mm)", ylim=(0, None))

    return Picture("Landmark error over 1,000 draws with replacement: mean and standard deviation.", draw, (9.0, 2.4))


def _grey(volume: Volume) -> np.ndarray:
    values = volume.array.ravel()[:: volume.array.size // 100_000 | 1]
    low, high = np.percentile(values[np.isfinite(values)] if np.isfinite(values).any() else [0], [0.5, 99.5])
    scaled = (volume.array - np.float32(low)) * np.float32(255 / max(high - low, 1e-12))
    return np.nan_to_num(scaled.clip(0, 255)).astype(np.uint8)
