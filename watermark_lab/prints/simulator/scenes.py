"""Whole scenes: a layout on a surface, lit, seen and developed, with their labels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from watermark_lab.prints.simulator import clutter, layouts, lighting, parts, sensor, surfaces, tables
from watermark_lab.prints.simulator.camera import Camera, Rays
from watermark_lab.prints.simulator.draws import blur, direction, mix, noise, rotation
from watermark_lab.prints.simulator.height_map import HeightMap
from watermark_lab.prints.simulator.layouts import BumpLayout
from watermark_lab.sampling import log_uniform

# What a training patch shows, and how often.
_SUBJECTS = {
    "top": 0.10,
    "landmark": 0.08,
    "wall": 0.04,
    "slope": 0.04,
    "small code": 0.27,
    "label": 0.16,
    "braille": 0.05,
    "two-sided braille": 0.04,
    "studs": 0.02,
    "bare": 0.03,
    "clutter": 0.05,
    "table": 0.12,
}


@dataclass(frozen=True)
class Scene:
    """A photo and its labels. Points are rows of x, y and the local pitch, all in pixels."""

    picture: np.ndarray
    bumps: np.ndarray
    dots: np.ndarray | None  # the landmarks' dots; None where they were not labelled
    bits: np.ndarray | None = None
    filament: str = "unknown"
    light: str = "unknown"
    upright: bool = False  # whether turning the picture would mislead


@dataclass(frozen=True)
class Simulator:
    """Draws scenes. Bumps are about 0.6 of the pitch wide."""

    pitch: tuple[float, float] = (8.0, 66.0)  # pixels
    max_tilt: float = 50.0  # degrees; a curved face turns further away towards its edges
    photos: Sequence[Path] = ()  # backdrops and scenes without bumps

    def patch(self, rng: Generator, size: int, subject: str | None = None) -> Scene:
        """A close-up of an embossed surface, or of none. The subject is random unless it is given."""
        subject = subject or str(rng.choice(list(_SUBJECTS), p=list(_SUBJECTS.values())))
        low, high = self.pitch
        # Skewed towards small bumps: they are harder, and a reader can always shrink a photo.
        pitch = low * (high / low) ** rng.beta(1.3, 6 if "braille" in subject else 1.8 if subject == "label" else 2.8)
        if subject in ("clutter", "table"):
            ground = (tables.table if subject == "table" else clutter.backdrop)(rng, size, self.photos)
            # As blurred and as vivid as the scenes with bumps, or that alone would tell them apart.
            picture = sensor.develop(rng, ground, pitch)
            picture = sensor.enhance(rng, picture) if rng.random() < 0.5 else picture
            return Scene(picture, np.zeros((0, 3)), np.zeros((0, 3)))
        tilt = rng.uniform(0, self.max_tilt) * (0.6 if "braille" in subject else 1)
        curvature = np.zeros((2, 2))
        if subject in ("wall", "slope", "studs") and rng.random() < 0.7:
            curvature = _bend(rng, "wall" if subject == "wall" else "slope", log_uniform(rng, 14, 60))
            tilt = rng.uniform(0, self.max_tilt + 16)
        elif subject == "small code" and rng.random() < 0.3:
            curvature = _bend(rng, "wall", log_uniform(rng, 8, 25))
            tilt = rng.uniform(0, self.max_tilt + 12)
        pitch = max(pitch, 0.85 * low / math.cos(math.radians(tilt)))  # also where it is foreshortened
        camera = Camera(size, pitch, direction(tilt, rng.uniform(0, 7)), rng.uniform(50, 150), curvature)
        if subject in parts.STYLES:
            layout = layouts.some_parts(rng, sparse=subject == "label", view=0.4 * size / pitch)
            return self._render_parts(rng, camera, layout, subject)
        if "braille" in subject:
            layout = layouts.braille(rng, two_sided=subject != "braille")
        elif subject == "studs":
            layout = layouts.studs(rng)
        else:
            layout = layouts.part_of_plate(rng, landmarks=subject == "landmark")
        if subject == "bare":
            layout = replace(layout, bumps=np.zeros((0, 2)))
            subject = str(rng.choice(["top", "wall", "slope", "studs"]))
        return self._render(rng, camera, layout, "top" if subject == "landmark" else subject)

    def plate(self, rng: Generator, bits: np.ndarray, size: int, face: str = "top", landmarks: bool = True) -> Scene:
        """A whole printed grid on a flat "top", a round "wall" or a domed "slope"."""
        span = len(bits) + (10 if landmarks else 2)
        tilt = rng.uniform(0, self.max_tilt if face == "top" else self.max_tilt / 2)
        camera = Camera(
            size,
            size / span * rng.uniform(0.55, 0.68),
            direction(tilt, rng.uniform(0, 7)),
            span * rng.uniform(1.8, 3),
            _bend(rng, face, len(bits) * rng.uniform(1, 1.8)),
        )
        layout = layouts.plate(rng, bits, landmarks, rng.normal(0, 0.04, 2))
        return replace(self._render(rng, camera, layout, face), bits=bits)

    def parts(self, rng: Generator, grids: Sequence[np.ndarray], size: int, subject: str = "small code") -> Scene:
        """Small parts on a table, one for each grid of bits. Their style is that of a "small code" or a "label"."""
        layout = layouts.parts(rng, grids, rng.uniform(0.8, 1.6))
        span = 2 * max(float(np.linalg.norm(face.middle) + np.linalg.norm(face.half_size)) for face in layout.faces)
        view = direction(rng.uniform(0, self.max_tilt), rng.uniform(0, 7))
        camera = Camera(size, size / span * rng.uniform(0.6, 0.85), view, span * rng.uniform(2, 4), np.zeros((2, 2)))
        return self._render_parts(rng, camera, layout, subject)

    def _render_parts(self, rng: Generator, camera: Camera, layout: BumpLayout, subject: str) -> Scene:
        rays, height_map = _sheet(camera)
        rough = rng.random() < (0.6 if subject == "small code" else 0.1)
        surface = parts.printed(rng, height_map, layout, subject, bool(camera.curvature.any()), rough)
        harsh = rng.random() < 0.35
        lamps = lighting.choose_lamps(rng, camera, harsh, shallow=False, from_top=False)
        light, cover = _seen(
            height_map, rays, surface, lighting.illuminate(rng, height_map, surface, camera, harsh, lamps)
        )
        if cover.min() < 0.5:
            light = parts.on_table(rng, light, cover, tables.table(rng, camera.size, self.photos), camera, lamps[0][0])
        if rough:  # and in a sharp, grainy photo, which hides none of it
            light *= np.exp(noise(rng, cover.shape, rng.uniform(1, 2)) * rng.uniform(0, 0.15))[..., None]
        picture = sensor.develop(rng, light, camera.mean_pitch / (1 + rough), blur(cover, camera.pitch / 3) > 0.97)
        return Scene(
            sensor.enhance(rng, picture),
            _labels(camera, height_map, cover, layout.bumps, surface.bump_height / 2),
            np.zeros((0, 3)),
            filament=_filament_name(surface),
            light="harsh" if harsh else "natural",
        )

    def _render(self, rng: Generator, camera: Camera, layout: BumpLayout, subject: str) -> Scene:
        rays, height_map = _sheet(camera)
        if subject in ("top", "wall", "slope"):
            surface = surfaces.filament(rng, height_map, layout, subject, surfaces.PrintStyle())
        else:
            surface = surfaces.pressed(rng, height_map, layout, paper="braille" in subject)
        # A dent lit from below looks like a bump lit from above. Where both occur, the light
        # comes from the picture's top, which is also what people assume.
        upright = len(layout.dents) > 0 or (subject == "braille" and rng.random() < 0.4)
        harsh = rng.random() < (0.25 if "braille" in subject else 0.5)
        lamps = lighting.choose_lamps(rng, camera, harsh, shallow="braille" in subject, from_top=upright)
        radiance = lighting.illuminate(rng, height_map, surface, camera, harsh, lamps)
        light, cover = _seen(height_map, rays, surface, radiance)
        if rng.random() < 0.05:  # something in front
            cover *= np.clip(noise(rng, cover.shape, camera.pitch * 6) * -20 + 24, 0, 1)
        if cover.min() < 0.5:
            behind = clutter.backdrop(rng, camera.size, self.photos)
            behind *= float(light.mean() / (behind.mean() + 0.02)) * log_uniform(rng, 0.25, 2.5)
            light = mix(behind, light, blur(cover, 0.5))
        return Scene(
            sensor.develop(rng, light, camera.mean_pitch),
            _labels(camera, height_map, cover, layout.bumps, surface.bump_height / 2),
            _labels(camera, height_map, cover, layout.dots, 0.15),
            filament=_filament_name(surface),
            light="harsh" if harsh else "natural",
            upright=upright,
        )


def _sheet(camera: Camera) -> tuple[Rays, HeightMap]:
    """The camera's rays, and a flat map of what they meet."""
    rays = camera.trace()
    limit = camera.size / camera.pitch * 1.1
    low, high = np.maximum(rays.low - 0.8, -limit), np.minimum(rays.high + 0.8, limit)
    return rays, HeightMap(low, high, max(camera.pitch, 12.0))


def _seen(
    height_map: HeightMap, rays: Rays, surface: surfaces.Surface, radiance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The light that reaches each pixel from the sheet, and where there is material."""
    light, cover = lighting.parallax_mapping(height_map, rays, [radiance, np.pad(surface.cover[1:-1, 1:-1], 1)])
    return light, cover * (rays.visible > 0.5)


def _labels(camera: Camera, height_map: HeightMap, cover: np.ndarray, points: np.ndarray, height: float) -> np.ndarray:
    points = height_map.within(points)
    points = points[camera.facing(points)]
    pixels = camera.project(points, height)
    column, row = np.clip(pixels.round().astype(int), 0, camera.size - 1).T
    return np.column_stack([pixels, camera.spacing(points)])[cover[row, column] > 0.5]


def _bend(rng: Generator, face: str, radius: float) -> np.ndarray:
    """The curvature of a face, with its axis turned at random."""
    principal = {"top": (0.0, 0.0), "wall": (1.0, 0.0), "slope": (0.7, 0.7)}[face]
    turn = rotation(rng.uniform(0, math.pi))
    return turn @ np.diag(principal) @ turn.T / radius


def _filament_name(surface: surfaces.Surface) -> str:
    if surface.metallic:
        return "metallic"
    if surface.translucency > 0.5:
        return "translucent"
    return "dark" if surface.albedo[0, 0].max() < 0.15 else "bright"
