"""Where a mark hides the scene, so that what is put there is a guess."""

import numpy as np

OPAQUE = 0.82
_FAINT = 0.05
_LEAST_OPAQUE_SHARE = 0.05


def is_guess(alpha: np.ndarray) -> bool:
    """Whether more than a few specks of a mark with this opacity, from 0 to 1, are opaque."""
    return bool(np.count_nonzero(alpha > OPAQUE) > _LEAST_OPAQUE_SHARE * np.count_nonzero(alpha > _FAINT))
