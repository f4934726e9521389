"""Where the bumps of a scene stand: printed grids, small parts, braille, and studs or tread."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from watermark_lab.prints import paper_layout
from watermark_lab.prints.simulator.draws import rotation


def _no_points() -> np.ndarray:
    return np.zeros((0, 2))


@dataclass(frozen=True)
class Face:
    """A rectangle of material on the sheet."""

    middle: np.ndarray
    angle: float
    half_size: np.ndarray | float
    corner_radius: float = 0.0


@dataclass(frozen=True)
class BumpLayout:
    """Points on the sheet, and the faces that carry them. Lines of filament follow the first face."""

    bumps: np.ndarray
    faces: Sequence[Face]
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
        return BumpLayout(bumps, [Face(middle, angle, half + rng.choice([1.3, 2, 4, 30]))])
    dots = np.vstack(paper_layout.landmark_dots(reach, rng.uniform(0.9, 1.3))) @ turn + middle
    return BumpLayout(bumps, [Face(middle, angle, reach + rng.uniform(1.3, 2.5))], dots)


def part_of_plate(rng: Generator, landmarks: bool) -> BumpLayout:
    fill = 0.5 if rng.random() < 0.75 else rng.uniform(0.05, 1)
    aim = rng.uniform(-1.05, 1.05, 2)
    if landmarks:
        aim = np.sign(aim) * rng.uniform(0.95, 1.25, 2)
    return plate(rng, rng.random((24, 24)) < fill, landmarks, aim)


def parts(rng: Generator, grids: Sequence[np.ndarray], margin: float) -> BumpLayout:
    """One small face for each grid of bits, in rows about the origin. Each reaches `margin` or more past its cells."""
    halves = [(np.array(bits.shape[::-1]) - 1) / 2 for bits in grids]
    spare = rng.uniform(0, 1, 2) ** 3 * 3
    slot = (2 * (np.max(halves, 0) + margin + spare) + rng.uniform(0.2, 2)) * 1.1
    across = math.ceil(math.sqrt(len(grids) * slot[1] / slot[0]))
    places = np.array([divmod(index, across)[::-1] for index in range(len(grids))]) * slot
    heading, roundness = rng.uniform(0, 2 * np.pi), rng.random() ** 2
    bumps, faces = [], []
    for bits, half, place in zip(grids, halves, places - places.max(0) / 2, strict=True):
        middle, angle = place @ rotation(heading).T, heading + rng.normal(0, 0.03)
        cells = np.argwhere(bits)[:, ::-1] - half + rng.uniform(-spare, spare)
        bumps.append(cells @ rotation(angle).T + middle)
        faces.append(Face(middle, angle, half + margin + spare, roundness * min(2 * margin, half.min() + margin)))
    return BumpLayout(np.vstack(bumps), faces)


def some_parts(rng: Generator, sparse: bool, view: float) -> BumpLayout:
    """Parts with small codes, or labels with a few bumps each. One bump lies within `view` of the origin."""
    shape = (rng.integers(1, 5), rng.integers(2, 5)) if sparse else (rng.integers(5, 14), rng.integers(8, 18))
    fill = rng.uniform(0.15, 0.6) if sparse else 0.5
    grids = rng.random((rng.choice([1, 4, 9] if sparse else [1, 4]), *shape)) < fill
    grids[0, 0, 0] = True
    layout = parts(rng, list(grids), rng.uniform(0.65, 2.6 if sparse else 1.6))
    aim = rng.choice(layout.bumps) + rng.uniform(-view, view, 2)
    return BumpLayout(layout.bumps - aim, [replace(face, middle=face.middle - aim) for face in layout.faces])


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
    return BumpLayout(side(np.zeros(2)), [Face(middle, angle, rng.uniform(27.5, 36))], dents=dents)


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
    return BumpLayout(points[kept] @ rotation(angle).T + middle, [Face(middle, angle, 21)])
