"""A simulated cohort whose lesions follow the paper's two models."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy import ndimage

from thermal_ablation.dose.fit.cases import FitCase
from thermal_ablation.dose.heating import laser_rise_c
from thermal_ablation.dose.models import MODELS
from thermal_ablation.geometry import Grid, Series, Volume

SIMILAR_BURNS_S, VARIED_BURNS_S = (90.0, 180.0), (60.0, 480.0)

_FRAME_S = 6.0
_COOLING_S = 90.0
_WIDTH_MM = 41
_ERROR_SMOOTHING_MM = 4.0


def simulate_cohort(
    seed: int = 0,
    subject_count: int = 5,
    burns_s: tuple[float, float] = VARIED_BURNS_S,
    boundary_error_mm: float = 1.0,
    labels: Literal["contour", "drawn"] = "contour",
    noise_c: float = 0.5,
) -> Iterator[FitCase]:
    """Two planes through the fibre for each subject.

    "contour" labels are the true isodose surfaces, displaced by a smooth random field with `boundary_error_mm` as its
    standard deviation along each axis. "drawn" labels are independent draws from the logistic model.
    """
    rng = np.random.default_rng(seed)
    block = Grid.regular((_WIDTH_MM,) * 3, center_ras=(0, 0, 0))
    middle = _WIDTH_MM // 2
    cuts = [
        (slice(None), slice(middle, middle + 1), slice(None)),
        (slice(None), slice(None), slice(middle, middle + 1)),
    ]
    shares = (rng.permutation(subject_count) + rng.uniform(size=subject_count)) / subject_count
    for number, burn_s in enumerate(burns_s[0] * (burns_s[1] / burns_s[0]) ** shares, start=1):
        times_s, peak_rise_c = np.arange(0, burn_s + _COOLING_S, _FRAME_S), rng.uniform(50, 63)
        points_ras = (block.points_ras() - rng.uniform(-0.5, 0.5, 3)) / rng.uniform(1.0, 1.3)
        warp_mm = ndimage.gaussian_filter(
            rng.normal(size=points_ras.shape), _ERROR_SMOOTHING_MM, mode="wrap", axes=(0, 1, 2)
        )
        warp_mm *= (labels == "contour") * boundary_error_mm / warp_mm.std()
        scale = np.linalg.norm(points_ras[0, 0, 1] - points_ras[0, 0, 0])
        planes: list[Series] = []
        core, lesion = np.zeros((2, *block.shape), bool)
        for cut in cuts:
            true_c, seen_c = (
                37 + laser_rise_c(points[cut], times_s, burn_s, peak_rise_c)
                for points in (points_ras, points_ras + scale * warp_mm)
            )
            noisy_c = true_c + rng.normal(0, noise_c, true_c.shape).astype(np.float32)
            planes.append(Series(noisy_c, block.crop(cut), times_s, f"plane {len(planes) + 1}"))
            luck = rng.uniform(size=true_c.shape[1:])
            for mask, model in ((core, MODELS["inner"]), (lesion, MODELS["outer"])):
                rates = np.exp(
                    model.log_a - 1000 * model.activation_energy_kj_mol / 8.314 / (seen_c.astype(float) + 273.15)
                )
                omega = _FRAME_S * rates.sum(axis=0)
                mask[cut] = omega >= model.threshold if labels == "contour" else luck < model.damage_probability(omega)
        yield FitCase(f"Simulated {number}", planes, Volume(core, block, "core"), Volume(lesion & ~core, block, "ring"))
