"""A picture of where a code went."""

from __future__ import annotations

import numpy as np
import trimesh
from PIL import Image
from trimesh import Trimesh

from watermark_lab.prints.sites import Site, Sites, cast_rays

_SIDE = 720
_PART, _CODE, _BACKGROUND = (190, 196, 205), (255, 150, 40), (255, 255, 255)


def draw_preview(mesh: Trimesh, site: Site, size: np.ndarray) -> Image.Image:
    """The whole part from a little off the code's normal, with the code's (width, height) in orange."""
    upright, width = Sites.at(mesh, site.centre[None], site.normal[None]).axes[0], size.max()
    outwards = trimesh.unitize(np.array([0.3, -0.3, 1]) @ upright)
    right = trimesh.unitize(np.cross(outwards, upright[1]))
    screen = np.stack([right, np.cross(right, outwards)])
    outline = (mesh.vertices - site.centre) @ screen.T
    steps = np.linspace(-0.53, 0.53, _SIDE) * np.ptp(outline, axis=0).max()
    points = site.centre + (np.stack(np.meshgrid(steps, steps), -1) + (outline.min(0) + outline.max(0)) / 2) @ screen
    faces, heights, normals = cast_rays(mesh, points, outwards)
    local = (points + heights[..., None] * outwards - site.centre) @ site.axes.T
    # A curved face falls away from the centre, but what lies far behind it is another face.
    depth = max(width / 40, 1) + (local[..., :2] ** 2).sum(-1) / width * (normals @ site.normal < 0.999)
    on_code = (
        (np.abs(local[..., :2]) < size / 2).all(-1) & (np.abs(local[..., 2]) < depth) & (normals @ site.normal > 0.3)
    )
    shade = 0.35 + 0.65 * (normals @ trimesh.unitize(np.array([-0.4, -0.5, 1]) @ upright)).clip(0)
    colours = np.where(on_code[..., None], _CODE, _PART) * shade[..., None]
    return Image.fromarray(np.where(faces[..., None] >= 0, colours, _BACKGROUND).astype(np.uint8))
