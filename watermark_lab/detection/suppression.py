"""From a network's overlapping candidates to one box for each mark."""

import numpy as np

from watermark_lab.marks.sample import box_areas

LOWEST_SCORE = 0.02
_MOST_CANDIDATES = 3000
_MOST_BOXES = 50
_VOTING_IOU = 0.25
_VOTING_ROUNDS = 2  # The best candidate may hold only a part of its mark, so the voted box gathers voters again.
# Marks do not nest, so a box that shares this much of the smaller area with a better one is a part of the same mark.
_SAME_MARK = 0.6


def suppress(boxes: np.ndarray, scores: np.ndarray, certainty: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The surviving boxes and their scores, best first."""
    left = np.flatnonzero((scores >= LOWEST_SCORE) & (box_areas(boxes) >= 1))
    left = left[np.argsort(-scores[left], kind="stable")][:_MOST_CANDIDATES]
    kept: list[np.ndarray] = []
    winners = []
    while len(left) and len(kept) < _MOST_BOXES:
        rivals = boxes[left]
        box = rivals[0] if certainty is None else _voted(rivals, certainty[left] * scores[left, None] ** 4)
        kept.append(box)
        winners.append(left[0])
        apart = _shared(rivals, box) < _SAME_MARK * np.minimum(box_areas(rivals), box_areas(box))
        left = left[1:][apart[1:]]
    return np.array(kept, np.float32).reshape(-1, 4), scores[winners]


def _voted(boxes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The first box, with each edge moved to the weighted mean of those that overlap it."""
    box = boxes[0]
    for _ in range(_VOTING_ROUNDS):
        shared = _shared(boxes, box)
        voters = shared > _VOTING_IOU * (box_areas(boxes) + box_areas(box) - shared)
        voters[0] = True
        box = np.average(boxes[voters], axis=0, weights=weights[voters])
    return box


def _shared(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    across, down = (np.minimum(boxes[:, i + 2], box[i + 2]) - np.maximum(boxes[:, i], box[i]) for i in (0, 1))
    return np.maximum(across, 0) * np.maximum(down, 0)
