"""What is embossed: filament prints with their faults, paper, and moulded or pressed goods."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from watermark_lab.prints.simulator import clutter
from watermark_lab.prints.simulator.draws import blur, colour, mix, noise, shifted, tinted
from watermark_lab.prints.simulator.height_map import BumpShape, HeightMap
from watermark_lab.prints.simulator.layouts import BumpLayout, Face
from watermark_lab.sampling import log_uniform


@dataclass(frozen=True)
class Surface:
    """The material of a height map."""

    albedo: np.ndarray  # (H, W, 3) linear RGB
    cover: np.ndarray  # (H, W) 1 where there is material
    bump_height: float
    gloss: float
    shininess: float
    metallic: float
    translucency: float
    mean_free_path: float = 0.0  # how far light of the plastic's own colour travels in it


@dataclass(frozen=True)
class PrintStyle:
    """The ranges that a print's measures are drawn from. The finer its pitch, the coarser its lines seem."""

    radius: tuple[float, float] = (0.2, 0.38)
    layer: tuple[float, float] = (0.05, 0.14)
    line: tuple[float, float] = (0.12, 0.3)
    cubic_share: float = 0.35
    sliced_share: float = 0.0  # of walls whose bumps fall apart into their layers


def filament(rng: Generator, height_map: HeightMap, layout: BumpLayout, face: str, style: PrintStyle) -> Surface:
    """A print's "top", "wall" or "slope"."""
    radius = rng.uniform(*style.radius)
    cubic = rng.random() < style.cubic_share
    bump_shape = BumpShape(
        radius * (0.9 if cubic else 1),
        radius * rng.uniform(0.55, 2 if cubic else 1.6),
        square=cubic,
        shoulder=rng.uniform(5, 10) if cubic else rng.uniform(1.5, 4),
        foot=rng.uniform(0.45, 1),
        crater=rng.uniform(0, 0.6) if face != "wall" and rng.random() < 0.5 else 0,
        scatter=rng.uniform(0.02, 0.16),
        angle=layout.faces[0].angle,
    )
    bumps = height_map.draw_bumps(rng, layout.bumps + rng.normal(0, 0.02, layout.bumps.shape), bump_shape)
    height_map.height += bumps
    albedo = _colouring(rng, height_map, colour(rng), bumps / bump_shape.height)
    if len(height_map.within(layout.dots)):
        albedo = _add_landmarks(rng, height_map, layout.dots, albedo)
    inset = edge_distance(height_map, layout)
    layer = rng.uniform(*style.layer)
    if face == "top":
        height_map.height += _infill(rng, height_map, layout.faces[0], inset, style) * (height_map.height < layer)
        height_map.height += _steps(height_map.height / layer) * (layer * rng.random())
    else:
        up = rng.uniform(0, 2 * math.pi)
        if face == "wall" and style.sliced_share and rng.random() < style.sliced_share:
            albedo *= _slice_bumps(rng, height_map, up, layer * 1.2)[..., None]
        height_map.height += _layer_lines(rng, height_map, up, layer, upright=face == "wall")
    _add_print_faults(rng, height_map, layout.bumps, radius)
    _add_features(rng, height_map, layout)
    height_map.height += noise(rng, height_map.shape, rng.uniform(1.5, 4)) * (
        (0.15 + np.minimum(bumps * 8, 1)) * log_uniform(rng, 0.003, 0.03)
    )
    return Surface(
        albedo,
        np.clip(inset * height_map.density, 0, 1),
        bump_shape.height,
        gloss=log_uniform(rng, 0.01, 0.09),
        shininess=log_uniform(rng, 4, 150),
        metallic=rng.uniform(0.3, 0.9) if rng.random() < 0.15 else 0,
        translucency=rng.random() ** 2 * 0.85,
    )


def pressed(rng: Generator, height_map: HeightMap, layout: BumpLayout, paper: bool) -> Surface:
    """Paper or card, or else smooth plastic, rubber or metal."""
    radius = rng.uniform(0.24, 0.42)
    bump_shape = BumpShape(
        radius,
        radius * (rng.uniform(0.3, 0.9) if paper else rng.uniform(0.25, 1.1)),
        shoulder=rng.uniform(1.6, 3.5 if paper else 10),
        foot=rng.uniform(0.6, 1.8),
        crater=rng.uniform(0, 0.9) if rng.random() < 0.25 else 0,
        scatter=rng.uniform(0, 0.16 if paper else 0.05),
    )
    bumps = height_map.draw_bumps(rng, layout.bumps + rng.normal(0, 0.025, layout.bumps.shape), bump_shape)
    height_map.height += bumps
    if len(layout.dents):
        height_map.height -= height_map.draw_bumps(rng, layout.dents, bump_shape) * rng.uniform(0.4, 1)
    if rng.random() < 0.3:  # a slate or a die leaves the outline of its cells
        height_map.height += blur(height_map.height, height_map.density * 0.5) * rng.uniform(-0.7, 0.7)
    base = colour(rng)
    if paper and rng.random() < 0.8:
        base = (0.8 * np.array([1, 0.85, 0.6]) ** rng.uniform(-0.3, 1.3)).astype("f4")
    albedo = _colouring(rng, height_map, base, bumps / bump_shape.height)
    if rng.random() < 0.15:
        ink = clutter.lettering(rng, height_map.shape, height_map.density * rng.uniform(0.7, 4))
        albedo = mix(albedo, tinted(np.ones_like(ink), colour(rng) / 2), ink * rng.uniform(0.1, 0.8))
    height_map.height += noise(rng, height_map.shape, rng.uniform(1.5, 4)) * log_uniform(rng, 5e-4, 6e-3)
    height_map.height += noise(rng, height_map.shape, height_map.density * 2.5) * rng.uniform(0, 0.04)
    if rng.random() < 0.3:  # creases and rules
        creases = rng.uniform(height_map.low - 5, height_map.high + 5, (3, 2, 2))
        height_map.height += height_map.draw_lines(creases, rng.uniform(0.05, 0.3)) * rng.uniform(-0.07, 0.07)
    _add_features(rng, height_map, layout)
    return Surface(
        albedo,
        np.clip(edge_distance(height_map, layout) * height_map.density, 0, 1),
        bump_shape.height,
        gloss=log_uniform(rng, 0.002, 0.03 if paper else 0.12),
        shininess=log_uniform(rng, 3, 20 if paper else 300),
        metallic=rng.uniform(0.5, 1) if not paper and rng.random() < 0.35 else 0,
        translucency=rng.uniform(0, 0.4),
    )


def edge_distance(height_map: HeightMap, layout: BumpLayout) -> np.ndarray:
    """Each texel's distance from the material's edge, negative outside."""
    inset = np.full(height_map.shape, -50, "f4")
    for face in layout.faces:
        nearest = np.clip(face.middle, height_map.low, height_map.high)
        half_size = np.broadcast_to(face.half_size, 2)
        if np.linalg.norm(nearest - face.middle) < np.linalg.norm(half_size):
            x, y = (
                np.abs(height_map.along(face.angle + turn, face.middle)) - float(half - face.corner_radius)
                for turn, half in zip((0, math.pi / 2), half_size, strict=True)
            )
            outside = cv2.magnitude(np.maximum(x, 0), np.maximum(y, 0)) + np.minimum(np.maximum(x, y), 0)
            inset = np.maximum(inset, float(face.corner_radius) - outside)
    return inset


def _colouring(rng: Generator, height_map: HeightMap, base: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """One colour, mottled and speckled, with the tops worn, dirty or glowing."""
    shade = 1 + noise(rng, height_map.shape, log_uniform(rng, 2, 40)) * log_uniform(rng, 0.003, 0.06)
    shade += tops * (tops if rng.random() < 0.5 else 1) * rng.normal(0, 0.1)
    if rng.random() < 0.25:
        speck = BumpShape(rng.uniform(0.05, 0.16), rng.uniform(0.2, 0.8), scatter=0.2)
        shade += height_map.draw_bumps(rng, height_map.random_points(rng, 0.2), speck) * float(rng.choice([-1, 2]))
    return tinted(np.maximum(shade, 0.05), base)


def _add_landmarks(rng: Generator, height_map: HeightMap, dots: np.ndarray, albedo: np.ndarray) -> np.ndarray:
    base, accent = albedo[0, 0], np.full(3, 0.85, "f4")
    while np.abs(np.sqrt(accent) - np.sqrt(base)).max() < 0.25 or rng.random() < 0.6:
        accent = colour(rng)
    bump_shape = BumpShape(rng.uniform(0.28, 0.46), 1, shoulder=rng.uniform(2, 12), crater=0.3, scatter=0.05)
    draw_bumps = height_map.draw_bumps(rng, dots, bump_shape)
    height_map.height += draw_bumps * rng.uniform(0, 0.45)
    return mix(albedo, tinted(np.ones_like(draw_bumps), accent), np.minimum(draw_bumps * 3, 1))


def _steps(layers: np.ndarray) -> np.ndarray:
    """What turns a smooth rise, counted in layers, into rounded stairs."""
    turn = layers * (2 * math.pi)
    return (np.sin(turn) * -0.27 + np.sin(2 * turn) * 0.07).astype("f4")


def _beads(rng: Generator, height_map: HeightMap, across: np.ndarray, width: float) -> np.ndarray:
    """Extrusions side by side, of uneven flow. `across` runs across them."""
    lanes = across / width
    flow = rng.standard_normal(256, dtype=np.float32)[lanes.astype(np.int32) & 255]
    resolved = min(1.0, (width * height_map.density / 3) ** 2)  # finer lines would only alias
    ridges = np.abs(np.sin(lanes * math.pi)) * resolved + flow * rng.uniform(0, 0.35)
    ridges *= 1 + noise(rng, height_map.shape, height_map.density * rng.uniform(0.4, 2)) * rng.uniform(0, 0.4)
    return ridges * (width * log_uniform(rng, 0.03, 0.4))


def _infill(rng: Generator, height_map: HeightMap, face: Face, inset: np.ndarray, style: PrintStyle) -> np.ndarray:
    width = rng.uniform(*style.line)
    across = inset
    if rng.random() < 0.7:
        straight = height_map.along(rng.uniform(0, math.pi), face.middle)
        across = np.where(inset < 2 * width, inset, straight)
    elif rng.random() < 0.6:  # concentric lines meet along the diagonals
        corner = rng.uniform(height_map.low, height_map.high)
        sides = [height_map.along(face.angle + turn, corner) for turn in (0, math.pi / 2)]
        across = np.maximum(np.abs(sides[0]), np.abs(sides[1]))
    beads = _beads(rng, height_map, across, width)
    if inset.min() < 1:  # lines turn round at the perimeter, leaving a row of pits
        pits = np.sin(height_map.along(face.angle + math.pi / 4, face.middle) * (3 / width))
        beads -= (np.abs(inset - 2.5 * width) < width / 2) * pits * rng.uniform(0, 0.05)
    return beads


def _slice_bumps(rng: Generator, height_map: HeightMap, up: float, layer: float) -> np.ndarray:
    """A small bump on a wall is a few swerves of the nozzle, one above the other. Returns the shade of their gaps."""
    layers = height_map.along(up, height_map.low) / layer
    lanes = np.floor(layers)
    slip, swell, bulge = rng.standard_normal((3, 256), dtype=np.float32)[:, lanes.astype(np.int32) & 255]
    to_middle, aside = (lanes + 0.5 - layers) * layer, slip * rng.uniform(0, 0.07)
    x = height_map.u - float(height_map.low[0]) + to_middle * math.cos(up) - aside * math.sin(up)
    y = height_map.v - float(height_map.low[1]) + to_middle * math.sin(up) + aside * math.cos(up)
    swerves = cv2.remap(height_map.height, x * height_map.density, y * height_map.density, cv2.INTER_LINEAR)
    run_up = np.array([-math.sin(up), math.cos(up)]) * height_map.density * rng.uniform(0.03, 0.2)
    swerves = np.maximum(
        swerves, np.maximum(shifted(swerves, run_up), shifted(swerves, -run_up)) * rng.uniform(0.3, 0.8)
    )
    gaps = 1 - np.abs(np.sin(layers * math.pi))
    shade = 1 - np.minimum(swerves * 6, 1) * np.sqrt(gaps) * rng.uniform(0, 0.7)
    swerves *= (1 - gaps * rng.uniform(0.1, 0.7)) * (1 + swell * rng.uniform(0, 0.2))
    height_map.height = blur(swerves + bulge * rng.uniform(0, 0.05), 0.45)
    return shade


def _layer_lines(rng: Generator, height_map: HeightMap, up: float, layer: float, upright: bool) -> np.ndarray:
    origin = rng.uniform(height_map.low - 4, height_map.high + 4)
    rise = height_map.along(up, origin)
    if upright:  # each layer of a bump sticks out a little more or less than it should
        lanes = (rise / (layer * 1.2)).astype(np.int32) & 255
        ragged = height_map.height * rng.standard_normal(256, dtype=np.float32)[lanes] * rng.uniform(0, 0.2)
        seam = np.maximum(1 - (height_map.along(up + math.pi / 2, origin) * 5) ** 2, 0) * rng.normal(0, 0.08)
        return ragged + seam + _beads(rng, height_map, rise + height_map.height * rng.uniform(0, 0.3), layer * 1.2)
    if rng.random() < 0.75:  # a dome's terraces are rings, widest at the summit
        rise = (rise**2 + height_map.along(up + math.pi / 2, origin) ** 2) / rng.uniform(30, 130)
    else:
        rise = rise * log_uniform(rng, 0.05, 0.6)
    layers = (height_map.height - rise) / layer
    stairs = blur((np.round(layers) - layers) * layer, 0.6) * rng.uniform(0.5, 1.1)
    return stairs + _beads(rng, height_map, height_map.along(up, origin), rng.uniform(0.15, 0.3)) / 2


def _add_print_faults(rng: Generator, height_map: HeightMap, bumps: np.ndarray, radius: float) -> None:
    bumps = height_map.within(bumps)
    if rng.random() < 0.6:
        seams = bumps[rng.random(len(bumps)) < rng.uniform(0, 0.4)]
        seams = seams + rng.normal(0, radius * 0.6, seams.shape)
        blobs = np.vstack([seams, height_map.random_points(rng, rng.uniform(0, 0.08))])
        size = radius * rng.uniform(0.25, 0.5)
        height_map.height += height_map.draw_bumps(rng, blobs, BumpShape(size, size * 0.9, scatter=0.2))
    if rng.random() < 0.6 and len(bumps):
        starts, ends = bumps[rng.integers(len(bumps), size=(2, 1 + rng.integers(len(bumps)) // 2))]
        ends = starts + (ends - starts) * rng.uniform(0.1, 1, (len(starts), 1))
        strings = height_map.draw_lines(np.stack([starts, ends], 1), rng.uniform(0.02, 0.09))
        height_map.height = np.maximum(height_map.height, strings * rng.uniform(0.05, 0.2) - 0.02)


def _add_features(rng: Generator, height_map: HeightMap, layout: BumpLayout) -> None:
    """Lettering, ribs and holes where there are no bumps."""
    if len(height_map.within(layout.bumps)) or len(height_map.within(layout.dots)):
        return
    marks = clutter.lettering(rng, height_map.shape, height_map.density * rng.uniform(1.5, 5))
    height_map.height += blur(marks, 0.8) * rng.uniform(-0.3, 0.3)
    holes = height_map.draw_bumps(
        rng, height_map.random_points(rng, 0.02), BumpShape(rng.uniform(0.6, 1.5), 1, shoulder=12)
    )
    height_map.height = cv2.scaleAdd(holes, -rng.uniform(0.4, 1), height_map.height)
