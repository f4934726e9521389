"""Text that belongs to the scene, which must be left alone."""

import cv2
import numpy as np

from watermark_lab.datasets import styles
from watermark_lab.datasets.patterns import Lettering, joined
from watermark_lab.marks.blending import blend, over, painted
from watermark_lab.marks.placing import bordered


def with_sign(photo: np.ndarray, lettering: Lettering, rng: np.random.Generator) -> np.ndarray:
    """A copy of `photo` with an opaque sign, seen at an angle in uneven light through the same lens."""
    size = int(rng.integers(12, 36))
    text = lettering.text(rng, size)
    for _ in range(rng.integers(3)):
        text = joined(text, lettering.text(rng, size), size // 3, axis=0)
    text = bordered(text, int(size * rng.uniform(0.3, 1.5)))
    board = styles.ink(rng) * rng.uniform(0.6, 0.85) + 0.08
    letters = styles.contrasting(board, rng) * 0.7 + 0.12
    sign = over(painted(text, letters), painted(np.full_like(text, 255), board))

    height, width = text.shape
    light = cv2.resize(rng.uniform(0.7, 1.05, (2, 3)).astype(np.float32), (width, height))
    sign[..., :3] *= (light + rng.standard_normal(text.shape, np.float32) * rng.uniform(0.01, 0.06))[..., None]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    seen = corners * [rng.uniform(0.5, 1), 1] + rng.uniform(-0.25, 0.25, (4, 2)) * min(height, width)
    seen[:, 1] += seen[:, 0] * rng.normal(0, 0.12)
    seen -= seen.min(axis=0) - 2
    view = cv2.getPerspectiveTransform(corners, seen.astype(np.float32))
    sign = cv2.warpPerspective(sign, view, (seen.max(axis=0) + 3).astype(int).tolist())
    sign = cv2.GaussianBlur(sign, (5, 5), rng.uniform(0.4, 1.0)).clip(0, 1)

    photo = photo.copy()
    y, x = (int(rng.integers(side) - part // 2) for side, part in zip(photo.shape[:2], sign.shape[:2], strict=True))
    blend(photo, sign, x, y)
    return photo
