"""New scenes from old photos.

A detector learns a few thousand photos by heart, and then takes what is unfamiliar for a mark. Each change here is
one that brings its false alarms back on the photos that it was trained on.
"""

import cv2
import numpy as np

from watermark_lab.marks.placing import scaled
from watermark_lab.sampling import log_uniform

_GREY_AXIS = np.full(3, 3**-0.5)


def restaged(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A uint8 RGB picture of the same size."""
    for change, share in ((_tilted, 0.25), (_from_further, 0.7), (_recoloured, 0.4), (_sharpened, 0.35)):
        if rng.random() < share:
            photo = change(photo, rng)
    return 255 - photo if rng.random() < 0.15 else photo


def _tilted(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = photo.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-35, 35), 1)
    return cv2.warpAffine(photo, turn, (width, height), borderMode=cv2.BORDER_REFLECT)


def _from_further(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Small objects look most like emblems. Mirror images fill the frame, and bring other things to its corners."""
    small = scaled(photo, log_uniform(rng, 0.42, 0.9))
    room = np.subtract(photo.shape[:2], small.shape[:2])
    (top, left), (down, across) = rng.integers(room + 1).tolist(), room.tolist()
    return cv2.copyMakeBorder(small, top, down - top, left, across - left, cv2.BORDER_REFLECT)


def _recoloured(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hue, _ = cv2.Rodrigues(_GREY_AXIS * rng.uniform(-np.pi, np.pi))
    grey = np.outer(_GREY_AXIS, _GREY_AXIS)
    return cv2.transform(photo, grey + log_uniform(rng, 0.6, 2) * (hue - grey))


def _sharpened(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    amount = rng.uniform(0.3, 1.3)
    return cv2.addWeighted(photo, 1 + amount, cv2.GaussianBlur(photo, (7, 7), rng.uniform(0.7, 1.8)), -amount, 0)
