"""A height map, and the shapes that can be raised on it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from watermark_lab.prints.simulator.draws import blur


@dataclass(frozen=True)
class BumpShape:
    """The shape that the bumps of one scene share."""

    radius: float
    height: float
    square: bool = False
    shoulder: float = 2.0  # the profile is (1 - r ** shoulder) ** foot
    foot: float = 0.5
    crater: float = 0.0  # a nozzle leaves a dimple in the top, and a stylus a hole
    scatter: float = 0.0  # how much one bump differs from the next
    angle: float = 0.0


class HeightMap:
    """Heights over a rectangle of the sheet, at `density` texels per unit."""

    def __init__(self, low: np.ndarray, high: np.ndarray, density: float) -> None:
        self.low, self.high, self.density = low, high, density
        columns, rows = np.ceil((high - low) * density).astype(int)
        self.shape = (int(rows), int(columns))
        self.u = (np.arange(columns, dtype="f4") / density + float(low[0]))[None, :]
        self.v = (np.arange(rows, dtype="f4") / density + float(low[1]))[:, None]
        self.height = np.zeros(self.shape, "f4")

    def along(self, angle: float, origin: np.ndarray) -> np.ndarray:
        """Each texel's coordinate on the axis through `origin` at `angle`."""
        u, v = self.u - float(origin[0]), self.v - float(origin[1])
        return u * math.cos(angle) + v * math.sin(angle)

    def within(self, points: np.ndarray) -> np.ndarray:
        return points[((points > self.low) & (points < self.high)).all(1)]

    def random_points(self, rng: Generator, per_area: float) -> np.ndarray:
        count = rng.poisson(per_area * np.prod(self.high - self.low))
        return rng.uniform(self.low, self.high, (count, 2))

    def draw_bumps(self, rng: Generator, points: np.ndarray, bump_shape: BumpShape) -> np.ndarray:
        """A map with one bump of this shape at each point, no two quite alike."""
        texels = (self.within(points) - self.low) * self.density
        reach = math.ceil(bump_shape.radius * self.density * (1.5 if bump_shape.square else 1.25)) + 1
        whole = texels.astype(int)
        part = (texels - whole).astype("f4")
        offsets = np.arange(-reach, reach + 1, dtype="f4") / (bump_shape.radius * self.density)
        x = offsets[None, None, :] - part[:, 0, None, None] / (bump_shape.radius * self.density)
        y = offsets[None, :, None] - part[:, 1, None, None] / (bump_shape.radius * self.density)
        wobble = rng.standard_normal((7, len(texels), 1, 1), dtype=np.float32) * bump_shape.scatter
        size = 1 + wobble[0] * 0.6
        cos, sin = math.cos(bump_shape.angle), math.sin(bump_shape.angle)
        a = x * (cos * size + wobble[1] / 2) + y * (sin * size + wobble[2] / 2)
        b = y * (cos * size + wobble[3] / 2) - x * (sin * size)
        squared = np.sqrt((a * a) ** 2 + (b * b) ** 2) if bump_shape.square else a * a + b * b
        squared = np.minimum(squared, 1) + 1e-6
        profile = np.maximum(1 - squared ** (bump_shape.shoulder / 2), 0) ** bump_shape.foot
        profile *= np.maximum(1 + wobble[4] + a * wobble[5] + b * wobble[6], 0.4) * bump_shape.height
        if bump_shape.crater:
            depth = rng.random((len(texels), 1, 1), dtype=np.float32) * bump_shape.crater
            profile *= 1 - depth * np.maximum(1 - squared * 4, 0)
        canvas = np.zeros((self.shape[0] + 2 * reach, self.shape[1] + 2 * reach), "f4")
        for (left, top), bump in zip(whole.tolist(), profile, strict=True):
            window = canvas[top : top + 2 * reach + 1, left : left + 2 * reach + 1]
            np.maximum(window, bump, out=window)
        return canvas[reach:-reach, reach:-reach]

    def draw_lines(self, lines: np.ndarray, width: float) -> np.ndarray:
        """A map that is 1 along polylines (count, points, 2), and fainter if they are thin."""
        canvas = np.zeros(self.shape, np.uint8)
        texels = ((lines - self.low) * self.density * 16).astype(np.int32)
        thickness = width * self.density
        cv2.polylines(canvas, list(texels), False, 255, max(1, round(thickness)), cv2.LINE_AA, 4)
        return blur(canvas.astype("f4") * (min(thickness, 1) / 255), 0.4 + thickness / 5)
