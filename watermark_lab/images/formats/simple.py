"""Rewriting what Pillow can write as it stands: GIF, BMP, and the palette and one-bit modes."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

from watermark_lab.images.picture import Picture
from watermark_lab.images.reading import as_image

_BMP_COLOUR_SPACE = slice(70, 74)
_PALETTE_SIZE = 256
_COLOURS_AT_ONCE = 4096


def rewrite_bmp(pages: Sequence[Picture], path: Path) -> list[str]:
    (picture,) = pages
    if picture.decoded.mode == "RGBA":  # Pillow's header would declare the fourth byte unused.
        path.write_bytes(cv2.imencode(".bmp", cv2.cvtColor(picture.decoded.samples, cv2.COLOR_RGBA2BGRA))[1].tobytes())
    else:
        save(picture, path)
    return bmp_losses(pages)


def bmp_losses(pages: Sequence[Picture]) -> list[str]:
    return ["the colour profile"] * (pages[0].content[_BMP_COLOUR_SPACE] == b"DEBM")  # "embedded", backwards


def save(picture: Picture, target: Path | BinaryIO) -> None:
    kept = {key: value for key, value in picture.decoded.info.items() if key in ("comment", "dpi")}
    in_source_mode(picture).save(target, picture.decoded.format, **kept)


def in_source_mode(picture: Picture) -> Image.Image:
    """The picture as its file stores it."""
    samples, changed = picture.stored, picture.stored_changes
    if picture.decoded.mode == "P":
        with Image.open(io.BytesIO(picture.content)) as original:
            return _in_palette(original, samples, changed)
    if picture.decoded.mode == "1":
        dithered = np.asarray(as_image(samples).convert("1"))
        return Image.fromarray(np.where(changed, dithered, samples[..., 0] > 0))
    return as_image(samples)


def _in_palette(original: Image.Image, samples: np.ndarray, changed: np.ndarray) -> Image.Image:
    """Unchanged pixels keep their entries. New colours fill the unused entries, and then take the nearest."""
    indices = np.array(original)
    original.apply_transparency()
    palette = np.zeros((_PALETTE_SIZE, 4), np.uint8)
    entries = np.reshape(original.getpalette("RGBA") or [], (-1, 4))
    palette[: len(entries)] = entries
    colours = np.asarray(as_image(samples[changed][None]).convert("RGBA"))

    unused = np.setdiff1d(np.arange(_PALETTE_SIZE), indices[~changed])
    if len(unused):
        added = Image.fromarray(colours).quantize(len(unused)).getpalette("RGBA") or []
        palette[unused] = np.resize(added, (len(unused), 4))
        if original.format == "GIF" or not original.has_transparency_data:
            palette[unused, 3] = 255
    indices[changed] = _nearest(palette, colours[0])

    image = Image.fromarray(indices)
    image.putpalette(palette[:, :3].tobytes())
    if (palette[:, 3] < 255).any():
        alphas = palette[:, 3]
        image.info["transparency"] = int(alphas.argmin()) if original.format == "GIF" else alphas.tobytes()
    return image


def _nearest(palette: np.ndarray, colours: np.ndarray) -> np.ndarray:
    distinct, positions = np.unique(np.ascontiguousarray(colours).view(np.uint32), return_inverse=True)
    weights = np.array([1, 1, 1, 16], np.float32)  # keeping a pixel's alpha comes before matching its colour
    wanted, entries = distinct.view(np.uint8).reshape(-1, 1, 4) * weights, palette * weights
    nearest = [
        np.square(wanted[start : start + _COLOURS_AT_ONCE] - entries).sum(axis=2).argmin(axis=1)
        for start in range(0, len(wanted), _COLOURS_AT_ONCE)
    ]
    return np.concatenate(nearest)[positions.ravel()]
