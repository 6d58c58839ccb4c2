"""Changes of more than half a turn between two frames, as at the start of a strong burn or across a bridged gap."""

import numpy as np

from thermal_ablation.geometry import bounding_box

_NEAR_HALF_TURN_RAD = 2.3
_AROUND_VOXELS = (0, 8, 8)


def restore_turns(change_rad: np.ndarray, known: np.ndarray) -> None:
    """In place: add the whole turns that make the change smooth, where three of four in-plane approaches agree."""
    box = bounding_box((np.abs(change_rad) > _NEAR_HALF_TURN_RAD) & known, _AROUND_VOXELS)
    if box is None:
        return
    votes = np.empty((4, *change_rad[box].shape))
    for vote, (axis, step) in zip(votes, ((1, 1), (1, -1), (2, 1), (2, -1)), strict=True):
        lines, usable, turns = (
            np.moveaxis(array, axis, -1)[..., ::step] for array in (change_rad[box], known[box], vote)
        )
        # Unknown voxels repeat the last known one, so that a line passes through a fibre unharmed.
        last_known = np.maximum.accumulate(usable * np.arange(lines.shape[-1]), axis=-1)
        filled = np.take_along_axis(lines * usable, last_known, axis=-1)
        turns[:] = np.rint((np.unwrap(filled) - filled) / (2 * np.pi))
    votes.sort(axis=0)
    is_agreed = (votes[1] == votes[2]) & ((votes[0] == votes[1]) | (votes[3] == votes[1])) & known[box]
    change_rad[box] += 2 * np.pi * votes[1] * is_agreed
