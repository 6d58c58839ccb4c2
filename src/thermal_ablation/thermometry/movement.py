"""Whether the anatomy still lies where it did in the baseline."""

import numpy as np
from scipy import ndimage

_MOST_EDGES = 4000
_FEWEST_EDGES = 20
# Of an edge's contrast: what a shift of about half a pixel changes.
_MOVED_SHARE = 0.2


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


def rim_of(known: np.ndarray) -> np.ndarray:
    """Flat indices of the layer just under the readable tissue's surface."""
    inner = ndimage.minimum_filter(known, (1, 3, 3))
    return np.flatnonzero(inner & ~ndimage.minimum_filter(inner, (1, 3, 3)))


def rim_was_lost(rim: np.ndarray, readable: np.ndarray) -> bool:
    """Without magnitude images, movement shows only where tissue has given way to air."""
    return len(rim) >= _FEWEST_EDGES and bool(np.mean(~readable.flat[rim]) > 0.05)
