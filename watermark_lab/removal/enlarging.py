"""Carrying a restoration that was made at a reduced scale over to the full picture."""

import itertools

import cv2
import numpy as np

_TILE = 1024


def apply_at_full_size(
    pixels: np.ndarray, small: np.ndarray, restored: np.ndarray, alpha: np.ndarray, contrast: np.ndarray
) -> None:
    """Change `pixels` in place as `small`, their reduced copy, was changed into `restored`.

    Coarse content comes from `restored`. Finer detail comes from the picture, times the `contrast` that the mark had
    taken from it. At the mark's edges that detail is the mark's own, so it is dropped.
    """
    changed = cv2.dilate((restored != small).any(axis=2).view(np.uint8), np.ones((3, 3)))
    step = cv2.morphologyEx(alpha, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    edge = np.clip(step / max(0.5 * float(alpha.max()), 0.05) * 1.5 - 0.25, 0, 1)
    gain = np.where(changed, contrast * (1 - edge), 1).astype(np.float32)
    coarse = (restored.astype(np.float32) - small, small.astype(np.float32), gain - 1)

    down, across = np.divide(small.shape[:2], pixels.shape[:2])
    for top, left in itertools.product(*(range(0, side, _TILE) for side in pixels.shape[:2])):
        tile = pixels[top : top + _TILE, left : left + _TILE]
        to_small = np.array([[across, 0, (left + 0.5) * across - 0.5], [0, down, (top + 0.5) * down - 0.5]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        change, base, extra = (
            cv2.warpAffine(x, to_small, tile.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE) for x in coarse
        )
        change += (tile - base) * cv2.merge([extra] * 3)
        tile[:] = cv2.add(tile, change, dtype=cv2.CV_8U)
