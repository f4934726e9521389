"""From a network's overlapping candidates to one box for each mark."""

import numpy as np

from watermark_lab.boxes import box_areas

LOWEST_SCORE = 0.02
_MOST_CANDIDATES = 3000
_MOST_BOXES = 50
# Marks do not nest, so a box that shares this much of the smaller area with a better one is a part of the same mark.
_SAME_MARK = 0.6


def suppress(boxes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The surviving boxes and their scores, best first."""
    left = np.flatnonzero((scores >= LOWEST_SCORE) & (box_areas(boxes) >= 1))
    left = left[np.argsort(-scores[left], kind="stable")][:_MOST_CANDIDATES]
    kept: list[int] = []
    while len(left) and len(kept) < _MOST_BOXES:
        kept.append(left[0])
        box, rivals = boxes[left[0]], boxes[left[1:]]
        left = left[1:][_shared(rivals, box) < _SAME_MARK * np.minimum(box_areas(rivals), box_areas(box))]
    return boxes[kept].astype(np.float32), scores[kept]


def _shared(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    across, down = (np.minimum(boxes[:, i + 2], box[i + 2]) - np.maximum(boxes[:, i], box[i]) for i in (0, 1))
    return np.maximum(across, 0) * np.maximum(down, 0)
