"""Shading of a height map, and that map as a camera sees it."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.random import Generator

from watermark_lab.prints.simulator.camera import Camera, Rays
from watermark_lab.prints.simulator.draws import blur, direction, noise, shifted, tinted
from watermark_lab.prints.simulator.height_map import HeightMap
from watermark_lab.prints.simulator.surfaces import Surface
from watermark_lab.sampling import log_uniform

Lamps = list[tuple[np.ndarray, float]]  # the direction to each, and its strength


def choose_lamps(rng: Generator, camera: Camera, harsh: bool, shallow: bool, from_top: bool) -> Lamps:
    """Shallow bumps cannot be seen in frontal light, so they get none."""
    azimuth = rng.normal(-math.pi / 2, 0.6) if from_top else rng.uniform(0, 2 * math.pi)
    tilt = rng.uniform(48, 83) if harsh else rng.uniform(35 if shallow else 15, 75)
    if camera.curvature.any() and rng.random() < 0.2:  # the side that is turned away from the lamp
        tilt = rng.uniform(78, 89)
    lamps = [(direction(tilt, azimuth), 1.0)]
    if not shallow and rng.random() < 0.1:  # the phone's own torch
        lamps = [(camera.view_direction, 1.0)]
    if rng.random() < 0.25:
        lamps.append((direction(rng.uniform(0, 75), rng.uniform(0, 2 * math.pi)), rng.uniform(0.1, 0.6)))
    return lamps


def illuminate(
    rng: Generator, height_map: HeightMap, surface: Surface, camera: Camera, harsh: bool, lamps: Lamps
) -> np.ndarray:
    """The linear RGB that each texel sends to the camera."""
    height = height_map.height
    normal = _normals(height_map, camera.curvature)
    hollow = np.maximum(blur(height, height_map.density * rng.uniform(0.12, 0.3)) - height, 0)
    ambient_occlusion = 1 / (1 + hollow * rng.uniform(1.5, 7))
    sky = ambient_occlusion * (1 + (normal[..., 2] - 1) * rng.uniform(0.05, 0.55))
    sky *= log_uniform(rng, 0.015, 0.3) if harsh else log_uniform(rng, 0.25, 2)
    diffuse, specular = sky.copy(), sky * (1 + rng.uniform(0, 8) * (1 - _dot(normal, camera.view_direction)) ** 3)

    for lamp, strength in lamps:
        softness = rng.uniform(0.01, 0.05) if harsh else rng.uniform(0.04, 0.2)
        lit = blur(_shadow_mask(height_map, lamp), 0.3 + softness * height_map.density)
        lit *= _light_falloff(rng, height_map, harsh) * strength
        diffuse += lit * np.maximum(_dot(normal, lamp), 0)
        halfway = (lamp + camera.view_direction) / np.linalg.norm(lamp + camera.view_direction)
        sharpness = surface.shininess if harsh else min(surface.shininess, 50)
        lobe = np.exp(np.maximum((_dot(normal, halfway) - 1) * sharpness, -20))
        specular += lit * lobe * ((sharpness + 8) / 8)

    if surface.mean_free_path:
        return _subsurface(rng, height_map, surface, diffuse) + tinted(specular, np.full(3, surface.gloss))
    scattered = blur(diffuse, height_map.density * rng.uniform(0.08, 0.4))
    diffuse += (scattered - diffuse) * surface.translucency
    body = diffuse * (1 - surface.metallic) + specular * (surface.metallic * 0.6)
    # Light that bounces between bumps or passes through them takes on more of their colour.
    deepening = np.clip(surface.albedo[0, 0] * rng.uniform(0, 0.7), 0, 1)
    body_rgb = cv2.merge([body + (scattered - body * ambient_occlusion) * float(d) for d in deepening])
    tint = np.array([1, 0.85, 0.65]) ** rng.uniform(-0.7, 0.9)
    return np.maximum(body_rgb, 0) * surface.albedo + tinted(specular, tint * surface.gloss)


def _subsurface(rng: Generator, height_map: HeightMap, surface: Surface, diffuse: np.ndarray) -> np.ndarray:
    """Light of the plastic's own colour travels far in it, which fills the shadows and makes bumps glow."""
    reach = surface.mean_free_path * height_map.density
    near, far = blur(diffuse, 0.3 + reach / 5), blur(diffuse, 0.3 + reach)
    raised = height_map.height - blur(height_map.height, height_map.density * 0.6)
    far *= 1 + np.clip(raised / surface.bump_height, -0.3, 1) * rng.normal(0.06, 0.08)
    shares = surface.translucency * surface.albedo[0, 0] ** rng.uniform(0.1, 0.6)
    return cv2.merge([near + (far - near) * min(float(share), 0.85) for share in shares]) * surface.albedo


def parallax_mapping(height_map: HeightMap, rays: Rays, maps: list[np.ndarray]) -> list[np.ndarray]:
    """Each map as the camera sees it, with tall things leaning and hiding what is behind."""
    ground = cv2.transform(rays.position, np.column_stack([np.eye(2), -height_map.low]) * height_map.density)
    lean = rays.parallax * height_map.density
    top = max(float(height_map.height.max()), 0.01)
    steps = int(np.clip(top * np.abs(lean[::16, ::16]).max() / 1.3, 1, 9))
    hit = np.zeros(ground.shape[:2], "f4")
    for level in np.linspace(0, top, steps, endpoint=False).tolist():
        above = _sample(height_map.height, cv2.scaleAdd(lean, level + top / steps / 2, ground))
        hit = np.maximum(hit, np.minimum(above, level + top / steps) * (above > level))
    spot = ground + lean * cv2.merge([hit, hit])
    return [_sample(texture, spot) for texture in maps]


def _sample(texture: np.ndarray, spot: np.ndarray) -> np.ndarray:
    return cv2.remap(texture, spot, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _dot(normal: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return cv2.transform(normal, vector[None])


def _normals(height_map: HeightMap, curvature: np.ndarray) -> np.ndarray:
    (uu, uv), (_, vv) = curvature.tolist()
    scale = -height_map.density / 32
    x = cv2.Scharr(height_map.height, -1, 1, 0, scale=scale) + (height_map.u * uu + height_map.v * uv)
    y = cv2.Scharr(height_map.height, -1, 0, 1, scale=scale) + (height_map.u * uv + height_map.v * vv)
    z = 1 / np.sqrt(x * x + y * y + 1)
    return cv2.merge([x * z, y * z, z])


def _shadow_mask(height_map: HeightMap, lamp: np.ndarray) -> np.ndarray:
    """1 where the lamp is seen. The horizon is swept in steps that double."""
    lean = max(math.hypot(lamp[0], lamp[1]), 1e-3)
    drop = float(lamp[2]) / lean / height_map.density
    horizon, step = height_map.height, 1
    while step * drop < height_map.height.max() and step < 128:
        horizon = np.maximum(horizon, shifted(horizon, -lamp[:2] / lean * step) - step * drop)
        step *= 2
    return np.maximum(1 - (horizon - height_map.height) * 30, 0)


def _light_falloff(rng: Generator, height_map: HeightMap, harsh: bool) -> np.ndarray:
    """A lamp's fall-off, and at times the shadow of a hand or the phone."""
    field = noise(rng, height_map.shape, height_map.density * rng.uniform(6, 20))
    if rng.random() < 0.15:
        return np.clip(field * log_uniform(rng, 1, 30) + 0.8, 0.15, 1)
    return np.exp(field * (0.4 if harsh else 0.1))
