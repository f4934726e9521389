"""The bars and frames that previews are padded with. Pictures share their edges, but they are no part of the mark."""

import numpy as np

_SAME_COLOUR = 16  # levels
_RINGING = 3  # rows next to a bar, which compression has mixed with it


def without_bars(pixels: np.ndarray) -> np.ndarray:
    """A copy in which the picture's outermost rows and columns go on over any bars, so that no edge is left."""
    result = pixels.copy()
    for turns in range(4):
        side = np.rot90(result, turns)
        lines = side[: len(side) // 2, :: side.shape[1] // 128 + 1].astype(np.int16)
        if len(lines) <= 2 * _RINGING:
            continue
        colour = np.median(lines[0], axis=0)
        is_bar = np.abs(lines - colour).max(axis=2) <= _SAME_COLOUR
        depth = int(np.argmax(is_bar.mean(axis=1) < 0.9))
        # A bar ends along a straight line. A plain sky, or the ground of a product shot, does not.
        if 0 < depth < len(lines) - _RINGING and is_bar[depth + _RINGING - 1].mean() < 0.6:
            side[: depth + _RINGING] = side[depth + _RINGING]
    return result
