"""From a network's overlapping candidates to one box for each mark."""

import numpy as np

LOWEST_SCORE = 0.02
_MOST_CANDIDATES = 3000
_MOST_BOXES = 50
_VOTING_IOU = 0.5
# Marks do not nest, so a box that shares this much of the smaller area with a better one is a part of the same mark.
_SAME_MARK = 0.6


def suppress(boxes: np.ndarray, scores: np.ndarray, certainty: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The surviving boxes and their scores, best first."""
    areas = (boxes[:, 2:] - boxes[:, :2]).clip(min=0).prod(axis=1)
    left = np.flatnonzero((scores >= LOWEST_SCORE) & (areas >= 1))
    left = left[np.argsort(-scores[left], kind="stable")][:_MOST_CANDIDATES]
    kept: list[np.ndarray] = []
    winners = []
    while len(left) and len(kept) < _MOST_BOXES:
        best, others = left[0], boxes[left]
        sides = np.minimum(others[:, 2:], boxes[best, 2:]) - np.maximum(others[:, :2], boxes[best, :2])
        shared = sides.clip(min=0).prod(axis=1)
        if certainty is None:
            kept.append(boxes[best])
        else:
            voters = left[shared > _VOTING_IOU * (areas[left] + areas[best] - shared)]
            kept.append(np.average(boxes[voters], axis=0, weights=certainty[voters] * scores[voters, None] ** 2))
        winners.append(best)
        left = left[shared < _SAME_MARK * np.minimum(areas[left], areas[best])]
    return np.array(kept, np.float32).reshape(-1, 4), scores[winners]
