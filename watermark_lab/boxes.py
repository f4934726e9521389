"""Geometry of xyxy boxes. It works alike on arrays and tensors, and pairs boxes by broadcasting."""

from typing import TYPE_CHECKING, TypeVar

import cv2
import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

Boxes = TypeVar("Boxes", np.ndarray, "Tensor")
_LEAST_SIDE = 1e-3  # so that even an empty box has an IoU


def box_area(boxes: Boxes) -> Boxes:
    """Column by column, since NumPy is slow along an axis of length 2."""
    return (boxes[..., 2] - boxes[..., 0]).clip(min=_LEAST_SIDE) * (boxes[..., 3] - boxes[..., 1]).clip(min=_LEAST_SIDE)


def box_intersection(first: Boxes, second: Boxes) -> Boxes:
    """The area that they share."""
    across, down = (
        first[..., i + 2].clip(max=second[..., i + 2]) - first[..., i].clip(min=second[..., i]) for i in (0, 1)
    )
    return across.clip(min=_LEAST_SIDE) * down.clip(min=_LEAST_SIDE)


def box_iou(first: Boxes, second: Boxes) -> Boxes:
    shared = box_intersection(first, second)
    return shared / (box_area(first) + box_area(second) - shared)


def suppress(boxes: np.ndarray, scores: np.ndarray, overlap: float, most: int) -> list[int]:
    """Non-maximum suppression: the indices of the survivors, best first.

    `overlap` is a share of the smaller box, not of the union, so that a part is suppressed by its whole.
    """
    left, areas, kept = np.argsort(-scores, kind="stable"), box_area(boxes), list[int]()
    while len(left) and len(kept) < most:
        best, left = left[0], left[1:]
        kept.append(best)
        left = left[box_intersection(boxes[left], boxes[best]) < overlap * np.minimum(areas[left], areas[best])]
    return kept


def box_around(mask: np.ndarray) -> np.ndarray:
    """A 1×4 array with the box of a boolean mask; 0×4 if the mask is empty."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([[x, y, x + width, y + height]], np.float32)[: int(width > 0)]


def window_around(box: np.ndarray, margin: float) -> tuple[slice, slice]:
    """The rows and columns of a picture that lie within `margin` of one box."""
    left, top, right, bottom = (box + np.array([-margin, -margin, margin, margin])).clip(min=0).astype(int).tolist()
    return np.s_[top:bottom, left:right]
