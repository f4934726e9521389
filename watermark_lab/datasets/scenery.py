"""Text that belongs to the scene, such as signs and documents, which must be left alone."""

import cv2
import numpy as np

from watermark_lab.datasets import styles, wording
from watermark_lab.datasets.patterns import Typecase, joined
from watermark_lab.marks.blending import blend, over, overlap, painted
from watermark_lab.marks.fonts import packaged_fonts
from watermark_lab.marks.placing import bordered, scaled
from watermark_lab.sampling import log_uniform, pick


def with_sign(photo: np.ndarray, typecase: Typecase, rng: np.random.Generator) -> np.ndarray:
    """A copy of `photo` with an opaque sign, seen at an angle in uneven light through the same lens."""
    size = int(rng.integers(12, 36))
    text = typecase.text(rng, size)
    for _ in range(rng.integers(3)):
        text = joined(text, typecase.text(rng, size), size // 3, axis=0)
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


def as_document(photo: np.ndarray, typecase: Typecase, rng: np.random.Generator) -> np.ndarray:
    """A scanned or photographed page of the photo's size. The photo gives it only uneven light."""
    height, width = photo.shape[:2]
    size = int(log_uniform(rng, 9, 27))
    font = pick(rng, typecase.fonts["latin"] or packaged_fonts())
    words = [
        font.draw(f"{wording.name(rng)} {wording.name(rng).lower()[: rng.integers(2, 6)]}", size) for _ in range(6)
    ]
    page, margin = np.zeros((height, width), np.uint8), int(rng.integers(30))
    y, leading = int(rng.integers(30)), rng.uniform(1.1, 1.9)
    while y < height:
        # A heading stands apart like a signature, but belongs to the page.
        heading = rng.random() < (0.6 if y < 30 else 0.1)
        zoom = rng.uniform(1.1, 1.9) if heading else 1
        x, end = margin, width * (0.7 * rng.random() if heading or rng.random() < 0.25 else 1)
        while x < end:
            word = scaled(pick(rng, words), zoom)
            in_page, in_word = overlap(page.shape, word.shape, x, y)
            page[in_page], x = np.maximum(page[in_page], word[in_word]), x + word.shape[1] + size // 3
        y += round(size * (leading * zoom + heading * rng.random()))
    tilt = cv2.getRotationMatrix2D((width / 2, height / 2), pick(rng, [0, rng.normal(0, 2)]), 1)
    text = cv2.GaussianBlur(cv2.warpAffine(page, tilt, (width, height)), (3, 3), rng.uniform(0.2, 0.8))

    light = cv2.resize(cv2.resize(photo, (3, 2)).mean(axis=2, dtype=np.float32) / 255, (width, height))
    paper = rng.uniform(190, 255) * (1 - rng.uniform(0, 0.7) * light) * (1 - rng.uniform(0.55, 1) / 255 * text)
    paper += rng.standard_normal(paper.shape) * rng.uniform(0, 5)
    if rng.random() < 0.15:
        paper = 255 - paper
    return (paper[..., None] * (1 - rng.uniform(0, 0.15, 3) * rng.integers(2))).clip(0, 255).astype(np.uint8)
