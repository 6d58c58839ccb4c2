"""Whether the anatomy still lies where it did in the baseline."""

import numpy as np
from scipy import ndimage

_MOST_EDGES = 4000
_FEWEST_EDGES = 20
# Of an edge's contrast: what a shift of about half a pixel changes.
_MOVED_SHARE = 0.2
_MOVED_RIM_SHARE = 0.04


class Edges:
    """The baseline magnitude's strongest in-plane edges. Heating dims a spot; movement changes edges everywhere."""

    def __init__(self, magnitude: np.ndarray, noise_sd: float) -> None:
        contrast = np.zeros_like(magnitude)
        contrast[:, 1:-1, 1:-1] = np.hypot(
            magnitude[:, 2:, 1:-1] - magnitude[:, :-2, 1:-1], magnitude[:, 1:-1, 2:] - magnitude[:, 1:-1, :-2]
        )
        level = float(np.median(magnitude[magnitude >= min(magnitude.mean(), magnitude.max())]))
        edges = np.flatnonzero(contrast > max(7 * noise_sd, 0.2 * level))
        self._edges = edges[:: len(edges) // _MOST_EDGES + 1]
        self._contrast = contrast.flat[self._edges]
        self._baseline = magnitude.flat[self._edges]
        self._noise_sd, self.are_enough = noise_sd, len(self._edges) >= _FEWEST_EDGES
        bright = np.flatnonzero(magnitude >= level)
        self._bright = bright[:: len(bright) // _MOST_EDGES + 1]
        self._level = np.median(magnitude.flat[self._bright])

    def have_moved(self, magnitude: np.ndarray) -> bool:
        gain = np.median(magnitude.flat[self._bright]) / self._level
        if not gain > 0.3:
            return True
        if not self.are_enough:
            return False
        change = np.abs(magnitude.flat[self._edges] / gain - self._baseline)
        return bool(np.mean(change > _MOVED_SHARE * self._contrast + 3 * self._noise_sd) > 0.2)


class Rim:
    """The layer just under the readable tissue's surface, for when there are no magnitude images.

    Weak signal flickers all round it. Movement loses it on one side, where tissue gives way to air.
    """

    def __init__(self, known: np.ndarray) -> None:
        inner = ndimage.minimum_filter(known, (1, 3, 3))
        self._voxels = np.flatnonzero(inner & ~ndimage.minimum_filter(inner, (1, 3, 3)))
        inward = np.array(
            [
                ndimage.gaussian_filter(known.astype(np.float32), (0, 2, 2), order).flat[self._voxels]
                for order in ((0, 1, 0), (0, 0, 1))
            ]
        )
        self._inward = inward / (np.hypot(*inward) + 1e-9)

    def lost_on_one_side(self, readable: np.ndarray) -> float:
        """As a share of the whole rim."""
        lost = ~readable.flat[self._voxels]
        return float(np.hypot(*self._inward[:, lost].sum(axis=1))) / max(len(lost), 10 * _FEWEST_EDGES)

    def has_moved(self, readable: np.ndarray) -> bool:
        return self.lost_on_one_side(readable) > _MOVED_RIM_SHARE
