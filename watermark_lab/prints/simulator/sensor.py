"""What a phone does to the light: exposure, blur, noise, tone curve, sharpening and JPEG."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from watermark_lab.prints.simulator.draws import blur
from watermark_lab.sampling import log_uniform


def develop(rng: Generator, light: np.ndarray, pitch: float, subject: np.ndarray | None = None) -> np.ndarray:
    """8-bit RGB from linear light. Blur and noise are bounded so that bumps mostly survive where `subject` is true."""
    level = float(light[::4, ::4].mean()) + 1e-4
    gain = log_uniform(rng, 0.08, 0.75) * (level / 0.3) ** 0.3 / level
    light = light * min(gain, 0.9 / (float(np.median(light[::8, ::8].max(-1))) + 1e-4))
    light = blur(np.minimum(light, 4), log_uniform(rng, 0.35, 0.45 + pitch * 0.055))
    if rng.random() < 0.12:
        light = cv2.filter2D(light, -1, _motion_blur_kernel(rng, pitch * rng.uniform(0.05, 0.17)))
    shoulder = rng.uniform(0.1, 0.9)
    tones = np.sqrt(np.maximum(light * (1 + shoulder / 2) / (1 + light * shoulder), 0))

    grey = tones[..., 1]
    details = np.abs(grey - blur(grey, pitch / 3))
    detail = float(details[subject].mean() if subject is not None and subject.any() else details.mean())
    strength = min(0.05, 0.002 + detail * log_uniform(rng, 0.08, 1.3) * min(pitch / 16, 1.3))
    grain = rng.standard_normal(grey.shape, dtype=np.float32)
    speckle = cv2.merge([grain] * 3)
    if rng.random() < 0.4:  # colour noise
        speckle = (speckle + cv2.merge([grain[::-1], grain[:, ::-1], grain[::-1, ::-1]])) * 0.7
    spread = rng.uniform(0.3, 1.1)
    tones += blur(speckle, spread) * (strength * (0.5 + 1.6 * spread))
    if rng.random() < 0.6:
        tones += (tones - blur(tones, rng.uniform(0.8, 1.9))) * rng.uniform(0.2, 1.2)
    picture = cv2.convertScaleAbs(np.maximum(tones, 0), alpha=255)
    if rng.random() < 0.1:  # noise reduction
        picture = cv2.medianBlur(picture, 3)
    if rng.random() < 0.6:
        _, data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])
        picture = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return picture


def enhance(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """A phone's vivid look: flat areas are smoothed, and colours are made strong enough to clip."""
    if rng.random() < 0.3:
        picture = cv2.bilateralFilter(picture, 5, rng.uniform(5, 25), 2)
    saturation = rng.uniform(0.9, 1.35)
    return cv2.transform(picture, (np.eye(3) * saturation + (1 - saturation) / 3) * rng.uniform(0.95, 1.2))


def _motion_blur_kernel(rng: Generator, reach: float) -> np.ndarray:
    """The kernel of a straight camera movement."""
    middle = int(reach) + 1
    angle = rng.uniform(0, np.pi)
    path = np.linspace(-reach, reach, 16)[:, None] * [np.cos(angle), np.sin(angle)]
    kernel = np.zeros((2 * middle + 1,) * 2, "f4")
    np.add.at(kernel, tuple(np.round(path + middle).astype(int).T), 1 / len(path))
    return kernel
