"""Geometry of xyxy boxes."""

import cv2
import numpy as np


def box_around(mask: np.ndarray) -> np.ndarray:
    """A 1×4 array with the box of a boolean mask; 0×4 if the mask is empty."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([[x, y, x + width, y + height]], np.float32)[: int(width > 0)]


def box_areas(boxes: np.ndarray) -> np.ndarray:
    """Column by column, since NumPy is slow along an axis of length 2."""
    return np.maximum(boxes[..., 2] - boxes[..., 0], 0) * np.maximum(boxes[..., 3] - boxes[..., 1], 0)
