"""Laying an owner's mark on a picture."""

from __future__ import annotations

import hashlib
import math

import cv2
import numpy as np

from watermark_lab.images.reading import shrink
from watermark_lab.marks.blending import Layer, blend, overlap
from watermark_lab.marks.placing import bordered, rotated, tiled
from watermark_lab.stamping.artwork import Artwork
from watermark_lab.stamping.hardening import hardened
from watermark_lab.stamping.style import ANCHORS, Style

_MARGIN = 0.025  # of the shorter side
_OVERLAY_PIXELS = 16_000_000  # a larger overlay is drawn at this size and enlarged, to bound memory
_OVERLAY_SIDE = 30_000  # and so is a longer one: OpenCV warps nothing past 32,767 pixels, with the border
_BAND_ROWS = 256


def lay_mark(pixels: np.ndarray, artwork: Artwork, style: Style, icc_profile: bytes | None = None) -> np.ndarray:
    """Stamp uint8 RGB `pixels` in place, and return the mark's opacity at each pixel as uint8."""
    is_random = style.harden or style.place == "random"
    rng = _generator_for(pixels if is_random else pixels[:1], style.seed)  # hashing takes as long as decoding
    height, width = pixels.shape[:2]
    side = _mark_side(artwork, style, width, height)
    extent = (width, height) if style.tile else _turned_size(artwork, style.degrees) * side
    zoom = max(1.0, math.sqrt(math.prod(extent) / _OVERLAY_PIXELS), max(extent) / _OVERLAY_SIDE)

    mark = artwork.layer(max(1, round(side / zoom)), icc_profile)
    if style.tile:
        size = math.ceil(height / zoom), math.ceil(width / zoom)
        gap = round(0.35 * max(mark.shape[:2])) + 1
        overlay, x, y = tiled(mark, size, (gap, gap), style.degrees, origin=(size[1] // 2, size[0] // 2)), 0, 0
    else:
        overlay = rotated(mark, style.degrees)
        x, y = _corner(pixels, np.array(overlay.shape[1::-1]) * zoom, style.place, rng)
    if style.harden:
        stroke = _stroke_width(mark)
        room = 0 if style.tile else math.ceil(stroke)
        overlay = hardened(bordered(overlay, room), stroke, style.opacity, rng)
        x, y = x - round(room * zoom), y - round(room * zoom)
    return _blend_in_bands(pixels, overlay, x, y, zoom, style.opacity)


def _generator_for(pixels: np.ndarray, seed: int) -> np.random.Generator:
    """From the clean pixels: the same in any order or shard, and out of reach of anyone who has only the result."""
    digest = hashlib.blake2b(f"{seed}:".encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return np.random.default_rng(list(digest.digest()))


def _turned_size(artwork: Artwork, degrees: float) -> np.ndarray:
    """The width and height that the mark takes up when its longer side is 1."""
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    return np.array([[cos, sin], [sin, cos]]) @ (artwork.width, artwork.height) / max(artwork.width, artwork.height)


def _mark_side(artwork: Artwork, style: Style, width: int, height: int) -> float:
    room = np.array([width, height]) - 2 * _MARGIN * min(width, height)
    return min(style.share * max(width, height), *(room / _turned_size(artwork, style.degrees)))


def _corner(pixels: np.ndarray, size: np.ndarray, place: str, rng: np.random.Generator) -> tuple[int, int]:
    margin = _MARGIN * min(pixels.shape[:2])
    free = np.maximum(pixels.shape[1::-1] - size - 2 * margin, 0)
    if place == "detail":
        x, y = np.clip(_busiest_corner(pixels, size), margin, margin + free)
    else:
        x, y = margin + free * (rng.random(2) if place == "random" else ANCHORS[place])
    return round(x), round(y)


def _busiest_corner(pixels: np.ndarray, size: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(shrink(pixels, 640), cv2.COLOR_RGB2GRAY)
    scale = max(grey.shape) / max(pixels.shape[:2])
    # The root favours texture all over to a few strong edges.
    detail = np.sqrt(np.abs(cv2.Laplacian(grey, cv2.CV_32F)))
    window = np.maximum(size * scale, 1).astype(int).tolist()
    totals = cv2.boxFilter(detail, -1, window, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    return np.array(cv2.minMaxLoc(totals)[3]) / scale


def _stroke_width(mark: Layer) -> float:
    """Twice the area over the outline's length, held to a range in which a warp is felt but hardly seen."""
    alpha = np.pad(mark[..., 3], 1)
    outline = np.hypot(*np.gradient(alpha)).sum()
    return float(np.clip(2 * alpha.sum() / max(outline, 1e-6), 3, max(3, 0.03 * max(alpha.shape))))


def _blend_in_bands(pixels: np.ndarray, overlay: Layer, x: int, y: int, zoom: float, opacity: float) -> np.ndarray:
    matte = np.zeros(pixels.shape[:2], np.uint8)
    height, width = (math.ceil(side * zoom) for side in overlay.shape[:2])
    for top in range(0, height, _BAND_ROWS):
        band = overlay[top : top + _BAND_ROWS]
        if zoom > 1:
            enlarge = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2 - top]])
            size = width, min(_BAND_ROWS, height - top)
            band = cv2.warpAffine(overlay, enlarge, size, borderMode=cv2.BORDER_REPLICATE)
        blend(pixels, band, x, y + top, opacity)
        in_picture, in_band = overlap(matte.shape, band.shape, x, y + top)
        matte[in_picture] = band[in_band][..., 3] * (255 * opacity) + 0.5
    return matte
