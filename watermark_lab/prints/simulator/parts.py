"""Small printed parts as they really look: light-scattering plastic, rounded edges, and a table close by."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from watermark_lab.prints.simulator import clutter, surfaces
from watermark_lab.prints.simulator.camera import Camera
from watermark_lab.prints.simulator.draws import blur, mix, noise, rotation, shifted, tinted
from watermark_lab.prints.simulator.height_map import BumpShape, HeightMap
from watermark_lab.prints.simulator.layouts import BumpLayout
from watermark_lab.prints.simulator.surfaces import PrintStyle, Surface
from watermark_lab.sampling import log_uniform

STYLES = {
    "small code": PrintStyle(
        radius=(0.25, 0.43), layer=(0.06, 0.17), line=(0.18, 0.38), cubic_share=0.2, sliced_share=0.75
    ),
    "label": PrintStyle(radius=(0.26, 0.48), layer=(0.025, 0.1), line=(0.08, 0.22), cubic_share=0.1, sliced_share=0.3),
}


def printed(
    rng: Generator, height_map: HeightMap, layout: BumpLayout, style: str, curved: bool, rough: bool
) -> Surface:
    """The faces of parts that were printed lying or standing."""
    standing = curved or rng.random() < 0.45
    surface = surfaces.filament(rng, height_map, layout, "wall" if standing else "top", STYLES[style])
    if rough:
        _roughen(rng, height_map, layout.bumps, surface.bump_height)
    elif rng.random() < 0.4:  # a well-tuned printer, or ironing
        height_map.height += (blur(height_map.height, height_map.density * 0.07) - height_map.height) * rng.random()
    if standing:
        _add_wall_faults(rng, height_map, layout.bumps, surface.bump_height)
    if rng.random() < 0.25:
        _add_digits(rng, height_map, layout.bumps)
    _shape_edges(rng, height_map, surfaces.edge_distance(height_map, layout))
    if surface.metallic or rng.random() < (0.8 if rough else 0.3):
        return surface
    return replace(
        surface,
        albedo=surface.albedo * (_filament_colour(rng) / surface.albedo[0, 0]),
        gloss=log_uniform(rng, 0.01, 0.1),
        shininess=log_uniform(rng, 3, 60),
        translucency=rng.uniform(0.35, 1),
        mean_free_path=log_uniform(rng, 0.12, 0.7),
    )


def on_table(
    rng: Generator, light: np.ndarray, cover: np.ndarray, table: np.ndarray, camera: Camera, lamp: np.ndarray
) -> np.ndarray:
    """The faces in front of their own sides, and of a table that they cast shadows on."""
    plastic = np.array(cv2.mean(light, (cover > 0.5).astype(np.uint8))[:3]) + 1e-3
    table = table * float(plastic.mean() / (table.mean() + 0.02) * log_uniform(rng, 0.15, 3))
    if rng.random() < 0.15:  # a face on a larger part, which has the same colour
        table = tinted(np.exp(noise(rng, cover.shape, camera.pitch * 5) * 0.15), plastic * rng.uniform(0.3, 1.2))
    thickness = log_uniform(rng, 0.3, 4) * camera.pitch
    foot = camera.view_direction[:2] * thickness
    body = np.max([shifted(cover, foot * share) for share in (0.25, 0.5, 0.75, 1)], 0)
    shadow = blur(shifted(body, -lamp[:2] * thickness * rng.uniform(0, 1.5)), 0.5 + thickness * rng.uniform(0.05, 0.4))
    table = mix(table, table * rng.uniform(0.15, 0.9), np.clip(shadow, 0, 1))
    sides = tinted(1 + noise(rng, cover.shape, 2, 20) * 0.05, plastic * log_uniform(rng, 0.3, 1.3))
    return mix(mix(table, sides, blur(body, 0.5)), light, blur(cover, 0.5))


def _filament_colour(rng: Generator) -> np.ndarray:
    """White, grey, black, or one of the strong colours that filament is sold in."""
    saturation, value = rng.uniform(0.5, 0.95), rng.uniform(0.45, 0.97)
    if rng.random() < 0.3:
        saturation, value = rng.uniform(0, 0.15), rng.choice([0.15, 0.5, 0.9, 0.95])
    hsv = np.array([[[rng.uniform(0, 360), saturation, value]]], "f4")
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0] ** 2


def _roughen(rng: Generator, height_map: HeightMap, bumps: np.ndarray, bump_height: float) -> None:
    """A bump that is barely wider than the nozzle comes out as a heap of uneven lumps."""
    lumps = noise(rng, height_map.shape, max(1.5, height_map.density * rng.uniform(0.12, 0.3)))
    height_map.height *= 1 + lumps * rng.uniform(0.05, 0.25)
    size = rng.uniform(0.12, 0.22)
    blobs = bumps[rng.random(len(bumps)) < rng.random()]
    blobs = height_map.draw_bumps(
        rng, blobs + rng.normal(0, 0.17, blobs.shape), BumpShape(size, bump_height, scatter=0.25)
    )
    height_map.height = np.where(blobs > 0, np.maximum(height_map.height, blobs), height_map.height)


def _add_wall_faults(rng: Generator, height_map: HeightMap, bumps: np.ndarray, bump_height: float) -> None:
    """On a wall, a bump's overhang droops, and the shaken print head leaves echoes beside it."""
    down, along = rotation(rng.uniform(0, 2 * math.pi))
    if rng.random() < 0.5:
        ripples = 1 + np.sin(height_map.along(math.atan2(down[1], down[0]), down) * rng.uniform(25, 60)) * rng.random()
        echo = shifted(blur(height_map.height, 1), along * rng.uniform(0.3, 0.7) * height_map.density) * ripples
        height_map.height += echo * rng.uniform(0.03, 0.2) * (height_map.height < bump_height / 4)
    if rng.random() < 0.6:
        drips = bumps[rng.random(len(bumps)) < rng.random()] + down * rng.uniform(0.25, 0.42)
        size = rng.uniform(0.07, 0.16)
        height_map.height += height_map.draw_bumps(rng, drips, BumpShape(size, size, scatter=0.25))


def _add_digits(rng: Generator, height_map: HeightMap, bumps: np.ndarray) -> None:
    """Raised or sunken lettering, clear of the bumps."""
    marks = clutter.lettering(rng, height_map.shape, height_map.density * rng.uniform(1.5, 3.5))
    taken = height_map.draw_bumps(rng, bumps, BumpShape(1.2, 1, shoulder=12))
    height_map.height += blur(marks, 0.4 + height_map.density / 25) * (1 - taken) * rng.uniform(-0.15, 0.35)


def _shape_edges(rng: Generator, height_map: HeightMap, inset: np.ndarray) -> None:
    """A fillet or a chamfer, and the bulge that a print's corners have."""
    width = rng.uniform(0.05, 0.45)
    height_map.height -= np.clip(1 - inset / width, 0, 1) ** int(rng.integers(1, 4)) * (width * rng.uniform(0, 0.9))
    height_map.height += np.maximum(1 - (inset / width - 1.5) ** 2, 0) * rng.uniform(0, 0.04)
