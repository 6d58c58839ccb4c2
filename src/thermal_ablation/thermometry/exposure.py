"""Temperature since one baseline: unwrapping, drift correction and filtering of frames that are sound."""

import numpy as np

from thermal_ablation.errors import InputError
from thermal_ablation.thermometry.drift import Drift
from thermal_ablation.thermometry.fast_change import restore_turns
from thermal_ablation.thermometry.filters import smooth_adaptively, wiener_phase
from thermal_ablation.thermometry.movement import Edges, Rim
from thermal_ablation.thermometry.phase import PhaseFrame, wrap
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.thermometry.signal import Signal

_SAMPLE_VOXELS = 4000
_SCRAMBLED_RAD = 0.25


class Exposure:
    """`second` only shows the noise here; it still has to be given to `advance`."""

    def __init__(
        self,
        first: PhaseFrame,
        second: PhaseFrame,
        spacing_mm: np.ndarray,
        settings: ThermometrySettings,
        reference: np.ndarray | None,
        fat: np.ndarray | None,
    ) -> None:
        self._settings = settings
        self._celsius_per_radian = settings.celsius_per_radian
        self._signal = Signal(first, second)
        both_frames = abs(self._celsius_per_radian) * (1 + 1 / settings.baseline_frames) ** 0.5
        self._sd_c = np.minimum(self._signal.phase_sd_rad * np.float32(both_frames), 1e3)
        self._variance_c2 = self._sd_c**2
        self.known = self._signal.usable & (self._sd_c <= settings.max_uncertainty_c)
        if fat is not None:
            self.known &= ~fat
        if not self.known.any():
            raise InputError(
                "No voxel has usable signal: the phase is noise from one frame to the next. "
                "Check that phase and magnitude are not swapped, and the phase unit (--phase-unit)."
            )
        order = settings.drift_order
        self._weights = self.known / (self._variance_c2 + np.float32(0.01))
        self.drift = (
            None if order == "off" else Drift(self._weights, spacing_mm, reference, int(order) if order else None)
        )
        self._edges = None if first.magnitude is None else Edges(first.magnitude, self._signal.noise_sd)
        self._rim = Rim(self.known) if first.magnitude is None else None
        self._nan_where_unknown = np.where(self.known, np.float32(0), np.float32(np.nan))
        self._sample = np.flatnonzero(self.known)[:: np.count_nonzero(self.known) // _SAMPLE_VOXELS + 1]
        self._phase_rad = self._filtered(first)
        self._apparent_c = np.zeros_like(self._phase_rad)
        self._baseline_sum_c = np.zeros_like(self._phase_rad)
        self._frame_count = 1

    @property
    def uncertainty_c(self) -> np.ndarray:
        """The standard deviation of one reading before the noise filter; NaN where unknown."""
        return self._sd_c + self._nan_where_unknown

    @property
    def baseline_c(self) -> np.ndarray:
        return self._nan_where_unknown + np.float32(self._settings.baseline_c)

    @property
    def sees_movement(self) -> bool:
        return self._edges is None or self._edges.are_enough

    def change_rad(self, frame: PhaseFrame, since: PhaseFrame | None = None) -> np.ndarray:
        """The phase change since another frame, by default the last sound one."""
        change = self._filtered(frame) - (self._phase_rad if since is None else self._filtered(since))
        # A jump of the whole field is taken out first, so that it cannot wrap some voxels and not others.
        common = float(np.angle(np.exp(1j * change.flat[self._sample]).sum())) if self.drift else 0.0
        change -= common
        restore_turns(wrap(change), self.known)
        change += common
        return change

    def has_moved(self, frame: PhaseFrame, change_rad: np.ndarray) -> bool:
        if self._edges and frame.magnitude is not None and self._edges.have_moved(frame.magnitude):
            return True
        if self._rim is not None and self._rim.has_moved(self._signal.still_readable(frame, change_rad)):
            return True
        steps_rad = wrap(change_rad.flat[self._sample] - change_rad.flat[self._sample - 1])
        expected_rad = 2 * np.median(self._signal.phase_sd_rad.flat[self._sample])
        return bool(np.median(np.abs(steps_rad)) > max(_SCRAMBLED_RAD, 3 * expected_rad))

    def field_shift_c(self, change_rad: np.ndarray) -> float:
        """How far a change over much of the image goes beyond what drift correction removes."""
        return self.drift.unexplained_c(change_rad * self._celsius_per_radian) if self.drift else 0.0

    def advance(self, frame: PhaseFrame, change_rad: np.ndarray) -> np.ndarray:
        """The temperature at `frame`, given its change since the last sound one."""
        self._forget(np.flatnonzero(self.known & ~self._signal.still_readable(frame, change_rad)))
        self._phase_rad = self._filtered(frame)
        self._apparent_c += change_rad * self._celsius_per_radian
        rise_c = self._apparent_c - (self.drift.follow(self._apparent_c) if self.drift else 0)
        self._frame_count += 1
        if self._frame_count <= self._settings.baseline_frames:
            self._baseline_sum_c += rise_c
            if self._frame_count == self._settings.baseline_frames:
                self._apparent_c -= self._baseline_sum_c / self._frame_count
            return self.baseline_c
        if self._settings.noise_filter == "adaptive":
            rise_c *= self.known
            smooth_adaptively(rise_c, self._variance_c2)
        rise_c += self._nan_where_unknown
        rise_c += self._settings.baseline_c
        return rise_c

    def _filtered(self, frame: PhaseFrame) -> np.ndarray:
        is_paper = self._settings.noise_filter == "wiener"
        return wiener_phase(frame.phase_rad, frame.magnitude) if is_paper else frame.phase_rad

    def _forget(self, lost: np.ndarray) -> None:
        """A voxel that loses its signal stays unknown: the turns of phase that it missed cannot be counted."""
        if not lost.size:
            return
        self.known.flat[lost], self._nan_where_unknown.flat[lost], self._weights.flat[lost] = False, np.nan, 0
        if self.drift:
            self.drift.reweigh(self._weights)
