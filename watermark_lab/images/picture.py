"""A picture that is edited as 8-bit RGB and keeps its own channels, depth and metadata."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import pillow_heif
from PIL import AvifImagePlugin, Image, PngImagePlugin

from watermark_lab.images.deep_tiff import deep_tiff_samples
from watermark_lab.images.orientation import orientation_of, to_upright
from watermark_lab.images.reading import (
    PictureSource,
    as_8_bit,
    checked_array,
    checked_path,
    cmyk_as_rgb,
    open_still,
    samples_of,
)

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_PIXELS_AT_ONCE = 1 << 20


@dataclass
class Decoded:
    """What a file holds. `samples` are upright: grey, RGB, either with alpha, or CMYK; uint8 or uint16."""

    samples: np.ndarray
    format: str | None = None  # Pillow's names, here and for the mode
    mode: str | None = None
    orientation: int = 1  # how the samples are turned back for storing
    info: dict[str, Any] = field(default_factory=dict)
    frames: int = 1


class Picture:
    """Decodes on first use, so a file that is only copied is never decoded."""

    def __init__(self, source: PictureSource) -> None:
        self.source = source
        self.path = None if isinstance(source, Image.Image | np.ndarray) else checked_path(source)
        self._changed_bits: np.ndarray | None = None  # packed, since rewriting a huge JPEG leaves no memory to spare

    @property
    def is_changed(self) -> bool:
        return self._changed_bits is not None

    @property
    def changed(self) -> np.ndarray | None:
        """Which pixels `paint` changed, if any. Each use unpacks them anew."""
        if self._changed_bits is None:
            return None
        return np.unpackbits(self._changed_bits, axis=1, count=self.decoded.samples.shape[1]).view(bool)

    @cached_property
    def decoded(self) -> Decoded:
        if isinstance(self.source, np.ndarray):
            return Decoded(checked_array(self.source).copy())
        with open_still(self.source) as image:
            return _decode(image, self.path)

    @property
    def is_cmyk(self) -> bool:
        return self.decoded.mode == "CMYK"

    @property
    def pixels(self) -> np.ndarray:
        """The upright samples with their own depth and channels; grey has no channel axis, and CMYK is RGB."""
        samples = self.rgb() if self.is_cmyk else self.decoded.samples
        return samples[..., 0] if samples.shape[2] == 1 else samples

    def rgb(self) -> np.ndarray:
        """A copy of the colour channels as upright uint8 RGB."""
        return self._rgb_of(self.decoded.samples)

    def paint(self, rgb: np.ndarray) -> None:
        """Take over the pixels in which `rgb` differs from `self.rgb()`. Alpha and all others stay as they are."""
        samples = self.decoded.samples
        changed = np.zeros(samples.shape[:2], bool) if (earlier := self.changed) is None else earlier
        rows = max(1, _PIXELS_AT_ONCE // samples.shape[1])
        for top in range(0, len(samples), rows):
            band, after = samples[top : top + rows], rgb[top : top + rows]
            before = self._rgb_of(band)
            if not cv2.norm(before, after, cv2.NORM_INF):
                continue
            differs = cv2.inRange(cv2.absdiff(before, after), (0, 0, 0), (0, 0, 0)) == 0
            if self._has_alpha:
                differs &= band[..., -1] > 0
            band[differs] = self._painted(band[differs], before[differs], after[differs])
            changed[top : top + rows] |= differs
        self._changed_bits = np.packbits(changed, axis=1) if changed.any() else None

    @property
    def _has_alpha(self) -> bool:
        return self.decoded.samples.shape[2] in (2, 4) and not self.is_cmyk

    def _rgb_of(self, samples: np.ndarray) -> np.ndarray:
        if self.is_cmyk:
            return cmyk_as_rgb(samples)
        samples = as_8_bit(samples)
        if samples.shape[2] < 3:
            return cv2.cvtColor(samples[..., 0], cv2.COLOR_GRAY2RGB)
        return samples.copy() if samples.shape[2] == 3 else cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB)

    def _painted(self, pixels: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        peak = np.iinfo(pixels.dtype).max
        values = pixels.astype(np.float32)
        if self.is_cmyk:
            # Keep the black plate, unless the new colour is too bright to print over it.
            paper = np.maximum(1 - values[:, 3:] / peak, after.max(axis=1, keepdims=True) / 255)
            values = peak * (1 - np.hstack([after / 255 / np.maximum(paper, 1e-6), paper]))
        else:
            # Adding the change, and not replacing, keeps the low bits of a 16-bit picture.
            change = (after.astype(np.float32) - before) * (peak / 255)
            if values.shape[1] < 3:
                values[:, 0] += change @ _LUMA
            else:
                values[:, :3] += change
        return values.round().clip(0, peak).astype(pixels.dtype)


def _decode(image: Image.Image, path: Path | None) -> Decoded:
    samples = _deep_samples(image, path) if path else None
    if samples is None:
        samples = np.array(image) if image.mode == "CMYK" else samples_of(image)
    # Pillow turns a TIFF as it loads it, and the other decoders of 16 bits turn nothing.
    orientation = orientation_of(image)
    upright = np.ascontiguousarray(to_upright(samples, orientation))
    info = {str(key): value for key, value in image.info.items()}
    if isinstance(image, AvifImagePlugin.AvifImageFile):
        info["exif"] = image._decoder.get_info()[4]  # Pillow's own copy may be rewritten, and then has lost its ©
    if image.mode == "LAB":
        info.pop("icc_profile", None)  # The samples are sRGB now.
    return Decoded(upright, image.format, image.mode, orientation, info, getattr(image, "n_frames", 1))


def _deep_samples(image: Image.Image, path: Path) -> np.ndarray | None:
    """Decode the files whose 16 bits Pillow cuts to 8."""
    if image.format == "HEIF" and image.info["bit_depth"] > 8:
        return np.atleast_3d(np.array(pillow_heif.open_heif(path, convert_hdr_to_8bit=False)))
    if isinstance(image, PngImagePlugin.PngImageFile) and ";16" in str(image.tile[0].args):
        return np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
    return deep_tiff_samples(image, path)
