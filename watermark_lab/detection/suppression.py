"""From a network's overlapping candidates to one box for each mark."""

import numpy as np

from watermark_lab.marks.sample import box_areas

LOWEST_SCORE = 0.02
_MOST_CANDIDATES = 3000
_MOST_BOXES = 50
# Marks do not nest, so a box that shares this much of the smaller area with a better one is a part of the same mark.
_SAME_MARK = 0.6
_LEAST_PART = 0.7  # score
_PART_GAP = 1.0  # in units of the thinner part
_IN_LINE = 0.95  # of the shorter part, that runs alongside the other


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


def with_parts_joined(boxes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of `suppress`'s result. Likely boxes that stand in a row or a stack are one mark's lines and emblem."""
    parts = boxes[scores >= _LEAST_PART]
    low, high = np.maximum(parts[:, None, :2], parts[:, :2]), np.minimum(parts[:, None, 2:], parts[:, 2:])
    sides = np.minimum(*np.broadcast_arrays((parts[:, 2:] - parts[:, :2])[:, None], parts[:, 2:] - parts[:, :2]))
    near = (low - high).max(axis=2) < _PART_GAP * sides.min(axis=2)
    pairs = np.argwhere(np.triu(near & (high - low > _IN_LINE * sides).any(axis=2), 1))
    if not len(pairs):
        return boxes, scores
    boxes, both = boxes.copy(), parts[pairs[0]]
    boxes[pairs[0, 0]] = *both[:, :2].min(axis=0), *both[:, 2:].max(axis=0)
    return with_parts_joined(*suppress(boxes, scores))


def _shared(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    across, down = (np.minimum(boxes[:, i + 2], box[i + 2]) - np.maximum(boxes[:, i], box[i]) for i in (0, 1))
    return np.maximum(across, 0) * np.maximum(down, 0)
