"""The default method: calibrated once on a baseline, it turns each later sweep into a status for each region."""

from dataclasses import dataclass

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Volume
from thermal_ablation.microwave.calibration import WORST_MISFIT, calibrate, noise_rms
from thermal_ablation.microwave.estimator import Estimate, JointEstimator
from thermal_ablation.microwave.explanations import explanations
from thermal_ablation.microwave.model import Fields, Model, channels, pairs_of
from thermal_ablation.microwave.settings import MonitorSettings
from thermal_ablation.microwave.setup import MIN_ANTENNAS, Heat, Setup
from thermal_ablation.microwave.status import RegionStatus, Rise, judge
from thermal_ablation.microwave.tsvd import TruncatedSvd
from thermal_ablation.progress import Progress, no_progress, part_of

# Beyond these, a sweep is too far from its baseline for a model that is linear about it.
_MOST_MOTION_MM, _MOST_GAIN_CHANGE = 0.75, 0.05
# The unexplained part of a sweep may be as large as this much heating of a region, or as the noise.
_MOST_UNEXPLAINED_C = 25.0
# Of a region's signal, with the best of models.
_SCALE_ERROR = 0.02


@dataclass(frozen=True, eq=False)
class Reading:
    """`contrast` is each region's truncated SVD image, with other causes removed; None if the sweep is unusable."""

    regions: tuple[RegionStatus, ...]
    motion_mm: float | None = None
    contrast: list[np.ndarray] | None = None


class Thermometer:
    """Sweeps are complex arrays of (frequency, receiving port, sending port), in the analyser's own scale."""

    def __init__(
        self,
        setup: Setup,
        baseline: np.ndarray,
        settings: MonitorSettings | None = None,
        progress: Progress = no_progress,
        planned: Fields | None = None,
    ) -> None:
        """`planned` saves solving the set-up again."""
        self.setup, self.settings, self.baseline = setup, settings or MonitorSettings(), baseline
        self._used = _working_antennas(len(setup.antennas_ras), self.settings.skip_antennas)
        self.check(baseline, "The baseline")
        if not baseline[:, self._used][:, :, self._used][:, ~np.eye(self._used.sum(), dtype=bool)].any(axis=1).all():
            raise InputError("The baseline has no transmission between its ports. Export the full matrix.")
        progress(0, "Solving the planned model")
        planned = planned or Model.planned(setup).solve()
        self.calibration = calibrate(planned, baseline, self._used, part_of(progress, 0.1, 0.7))
        progress(0.7, "Preparing the estimate")
        causes = explanations(setup, self.calibration, baseline)
        self._kept = np.tile(pairs_of(self._used), (len(baseline), 1))
        self._estimator = JointEstimator(causes, self._kept)
        self._shapes = causes.shapes
        self._images = TruncatedSvd(setup, self.calibration.fields, self.calibration.channel_gains * self._kept)
        self._links = baseline * np.outer(self._used, self._used) * (1 - np.eye(len(self._used)))

    @property
    def warnings(self) -> list[str]:
        gains = np.abs(self.calibration.gains).mean(axis=0)
        weak = np.flatnonzero(self._used & (gains < 0.1 * np.median(gains[self._used]))) + 1
        if self.calibration.misfit >= WORST_MISFIT:
            return [self._baseline_fault]
        return [f"Antenna {port} is over 20 dB weaker than the others in the baseline." for port in weak]

    def check(self, sweep: np.ndarray, name: str) -> None:
        expected = len(self.setup.settings.frequencies_ghz), len(self._used), len(self._used)
        if sweep.shape != expected:
            raise InputError(f"{name} has the shape {sweep.shape}; the set-up has {expected} frequencies and ports.")
        if not np.isfinite(sweep).all() or np.abs(sweep).max() > 1e12:
            raise InputError(f"{name} has values that are not finite numbers. Measure it again.")

    def read(self, sweep: np.ndarray, *, whole_degrees: bool = False) -> Reading:
        """`whole_degrees` is for scoring against a truth that comes in whole degrees."""
        self.check(sweep, "The sweep")
        change = sweep - self.baseline
        if self.calibration.misfit >= WORST_MISFIT:
            return self.unusable(self._baseline_fault)
        if not change.any():
            return self.unusable("This sweep is a copy of the baseline, not a new measurement.")
        if fault := self._antenna_fault(change):
            return self.unusable(fault)
        estimate = self._estimator.estimate(channels(change))
        if estimate.motion_mm > _MOST_MOTION_MM:
            return self.unusable(f"The body has moved by about {estimate.motion_mm:.1f} mm since the baseline.")
        # Files that store only half of the matrix hide their noise, so the fitted level stands in.
        noise = noise_rms(change[:, self._used][:, :, self._used]) or estimate.noise_rms
        noise_energy = noise**2 * self._kept.sum()
        unexplained = np.linalg.norm(estimate.residual) ** 2 - noise_energy
        statuses = tuple(
            RegionStatus(region, Heat.UNRELIABLE, reason="The model cannot explain this sweep.")
            if unexplained > max(noise_energy, (_MOST_UNEXPLAINED_C * self._estimator.signal_per_c[index]) ** 2)
            else judge(region, self._rise(index, estimate), self.settings, whole_degrees=whole_degrees)
            for index, region in enumerate(self.setup.regions)
        )
        images = self._images.images(estimate.regional)
        images = [image * (status.rise_c is not None) for image, status in zip(images, statuses, strict=True)]
        return Reading(statuses, estimate.motion_mm, images)

    def unusable(self, reason: str) -> Reading:
        return Reading(tuple(RegionStatus(region, Heat.UNRELIABLE, reason=reason) for region in self.setup.regions))

    def resolution(self, sweep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each region: its standard error in this sweep, in °C, and the norm of one degree's signal."""
        regions = self._estimator.estimate(channels(sweep - self.baseline)).regions
        return np.sqrt([covariance[0, 0] for _, covariance in regions]), self._estimator.signal_per_c

    def contrast_image(self, reading: Reading) -> Volume:
        """The size of the change of contrast in the regions, on the solver's cells."""
        return self._images.volume(reading.contrast or [])

    @property
    def _baseline_fault(self) -> str:
        return (
            f"The set-up does not explain the baseline sweep: it is off by {self.calibration.misfit:.0%}. "
            "Check the analyser's calibration, the order of the ports, the coupling medium and the segmentation."
        )

    def _antenna_fault(self, change: np.ndarray) -> str:
        """A lost antenna looks like gain drift to the linear model, which would then read every region too cool."""
        for along in (1, 2):
            power = (np.abs(self._links) ** 2).sum(axis=(0, along))
            drift = np.abs((change * self._links.conj()).sum(axis=(0, along)))
            # An antenna that was already silent in the baseline has nothing to lose.
            drift /= power + 1e-3 * np.median(power[self._used])
            if drift.max() > _MOST_GAIN_CHANGE:
                if drift.max() < 0.5 or np.median(drift[self._used]) > 0.25 * drift.max():
                    return "The sweep has changed far more than heat can cause. The body or a cable may have moved."
                port = drift.argmax() + 1
                return f"Antenna {port} has changed by {drift.max():.0%}. Check its cable, or leave it out."
        return ""

    def _rise(self, index: int, estimate: Estimate) -> Rise:
        mean, covariance = estimate.regions[index]
        conductivity_error = self.calibration.conductivity_errors[self.setup.region_segments[index]]
        scale_error = float(np.hypot(conductivity_error, _SCALE_ERROR + self.calibration.misfit))
        parts = self._shapes[index].parts(mean, covariance)
        return Rise(float(mean[0]), float(np.sqrt(covariance[0, 0])), scale_error, parts)


def _working_antennas(count: int, skipped: tuple[float, ...]) -> np.ndarray:
    ports = np.arange(1, count + 1)
    used = ~np.isin(ports, skipped)
    if not np.isin(skipped, ports).all() or used.sum() < MIN_ANTENNAS:
        raise InputError(
            f"Antennas to leave out (--skip-antennas) must be port numbers from 1 to {count}, "
            f"and leave at least {MIN_ANTENNAS}."
        )
    return used
