"""Where the bumps of a scene stand: printed grids, braille, and studs or tread."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from watermark_lab.prints import paper_layout
from watermark_lab.prints.simulator.draws import rotation


def _no_points() -> np.ndarray:
    return np.zeros((0, 2))


@dataclass(frozen=True)
class BumpLayout:
    """Points on the sheet, and the square piece of material that carries them."""

    bumps: np.ndarray
    middle: np.ndarray
    angle: float
    half_width: float
    dots: np.ndarray = field(default_factory=_no_points)  # in a second colour
    dents: np.ndarray = field(default_factory=_no_points)


def plate(rng: Generator, bits: np.ndarray, landmarks: bool, aim: np.ndarray) -> BumpLayout:
    """A grid of bits, turned at random. `aim` is the spot looked at: ±1 at its corners."""
    half = (len(bits) - 1) / 2
    reach = half + rng.uniform(1.7, 3.2)
    angle = rng.uniform(0, 2 * np.pi)
    turn = rotation(angle).T
    middle = -(aim * half) @ turn
    bumps = paper_layout.bump_offsets(bits) @ turn + middle
    if not landmarks:
        return BumpLayout(bumps, middle, angle, half + rng.choice([1.3, 2, 4, 30]))
    dots = np.vstack(paper_layout.landmark_dots(reach, rng.uniform(0.9, 1.3))) @ turn + middle
    return BumpLayout(bumps, middle, angle, reach + rng.uniform(1.3, 2.5), dots)


def part_of_plate(rng: Generator, landmarks: bool) -> BumpLayout:
    fill = 0.5 if rng.random() < 0.75 else rng.uniform(0.05, 1)
    aim = rng.uniform(-1.05, 1.05, 2)
    if landmarks:
        aim = np.sign(aim) * rng.uniform(0.95, 1.25, 2)
    return plate(rng, rng.random((24, 24)) < fill, landmarks, aim)


def braille(rng: Generator, two_sided: bool) -> BumpLayout:
    """Lines of six-dot cells. A two-sided page shows the dots of its back as dents."""
    advance, leading = rng.uniform(2.3, 2.9), rng.uniform(3.8, 5)
    angle = rng.normal(0, 0.06) if rng.random() < 0.8 else rng.uniform(0, 2 * np.pi)
    middle = rng.uniform(-24, 24, 2)

    def side(shift: np.ndarray) -> np.ndarray:
        written = (rng.random((15, 1, 1, 1)) < 0.92) & (rng.random((15, 25, 1, 1)) < 0.85)
        line, cell, row, column = np.nonzero(written & (rng.random((15, 25, 3, 2)) < 0.5))
        points = np.stack([(cell - 12) * advance + column, (line - 7) * leading + row], 1) + shift
        return points[np.abs(points).max(1) < 26] @ rotation(angle).T + middle

    dents = side(rng.uniform(0.4, 0.6, 2)) if two_sided else _no_points()
    return BumpLayout(side(np.zeros(2)), middle, angle, rng.uniform(27.5, 36), dents=dents)


def studs(rng: Generator) -> BumpLayout:
    """Dots in staggered rows, in rings, or scattered."""
    column, row = (axis.ravel() for axis in np.mgrid[-20:21, -20:21].astype(float))
    kind = rng.integers(3)
    if kind == 0:
        points = np.stack([column + row % 2 / 2, row * rng.uniform(0.87, 1.4)], 1)
    elif kind == 1:
        radius = row + 21
        turn = column / radius
        points = (np.stack([np.cos(turn), np.sin(turn)], 1) * radius[:, None])[np.abs(turn) < 2.7]
        points[:, 0] -= 12
    else:
        points = np.stack([column, row], 1) * 1.4 + rng.uniform(-0.3, 0.3, (len(row), 2))
    kept = (rng.random(len(points)) < rng.choice([0.3, 0.7, 1, 1])) & (np.abs(points).max(1) < 19)
    angle, middle = rng.uniform(0, 2 * np.pi), rng.uniform(-15, 15, 2)
    return BumpLayout(points[kept] @ rotation(angle).T + middle, middle, angle, 21)
