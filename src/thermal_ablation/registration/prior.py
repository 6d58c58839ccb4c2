"""What is expected of a deformation: smooth, and nearly without change of volume.

How smooth, and how nearly, is learnt from each pair by MacKay's evidence updates: a band of waves keeps as much
freedom as its fitted size justifies, given how many of its waves the images determine.
"""

import numpy as np

from thermal_ablation.registration.basis import Basis

_BAND_WIDTH = 0.35  # In the logarithm of the wave number.
_BANDS = 12
_USUAL_MOTION, _USUAL_REACH = 0.03, 0.15  # Shares of the scan's size.
_TIGHTEST_VOLUME_SIGMA, _LOOSEST_VOLUME_SIGMA = 0.02, 0.15


class Prior:
    def __init__(self, is_flat: bool) -> None:
        self._log_gains = np.zeros(_BANDS)
        # Tissue leaves and enters a single slice, so its area is held only loosely.
        self._loosest = _LOOSEST_VOLUME_SIGMA * (4 if is_flat else 1)
        self.volume_sigma = self._loosest * 0.7
        """Of the logarithm of volume change, in a cube a sixteenth of the scan wide."""

    def variances(self, basis: Basis) -> np.ndarray:
        """Of each wave's coefficient: a Matern spectrum, times the learnt gain of its band."""
        bands = _bands(basis)
        spectrum = np.exp(-7 * _BAND_WIDTH * bands)
        spectrum *= (_USUAL_MOTION * basis.size_mm) ** 2 / spectrum.sum()
        return (spectrum * np.exp(np.interp(bands, np.arange(_BANDS), self._log_gains))).astype(np.float32)

    def learn(
        self, basis: Basis, coefficients: np.ndarray, information: np.ndarray, cubes: float, volume_energy: float
    ) -> None:
        """`information` is each cell's precision. `volume_energy` sums the squared log volume change over `cubes`."""
        variances = self.variances(basis)
        # Each part of the scan is treated as if the whole box were as informative as it is.
        levels = np.quantile(information, (np.arange(8) + 0.5) / 8) * information.size / basis.scan_share
        data, smoothness = levels.astype(np.float32), 1 / variances[..., None]
        volume = (cubes / self.volume_sigma**2 * basis.wave_numbers**2)[..., None]

        components = basis.free_axes.sum() - 0.5  # The compressive one is partly held by the volume term.
        determined = (data / (data + smoothness)).mean(axis=-1) * basis.scan_share * components
        band = np.rint(_bands(basis)).astype(int).clip(max=_BANDS - 1).ravel()
        energy = np.bincount(band, ((coefficients**2).sum(axis=0) / variances).ravel(), _BANDS)
        ratio = (energy + 5) / (np.bincount(band, determined.ravel(), _BANDS) + 5)
        self._log_gains = np.clip(self._log_gains + np.log(ratio), -3.5, 4)

        held = volume / (volume + smoothness) * data / (data + volume + smoothness)
        count = 1.15 * float(held.mean(axis=-1).sum()) * basis.scan_share
        change = np.sqrt((volume_energy / self.volume_sigma**2 + 3) / (count + 3))
        self.volume_sigma = float(np.clip(self.volume_sigma * change, _TIGHTEST_VOLUME_SIGMA, self._loosest))


def _bands(basis: Basis) -> np.ndarray:
    return np.log1p((basis.wave_numbers * _USUAL_REACH * basis.size_mm) ** 2) / 2 / _BAND_WIDTH
