"""A picture that is edited as 8-bit RGB and keeps its own channels, depth and metadata."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from typing import Any

import cv2
import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image, PngImagePlugin

from watermark_lab.images.containers.heif import Container
from watermark_lab.images.containers.tiff import TiffPage
from watermark_lab.images.opening import Page, PictureSource, open_still, pages_of
from watermark_lab.images.orientation import orientation_of, to_stored, to_upright
from watermark_lab.images.reading import as_8_bit, checked_array, cmyk_as_rgb, samples_of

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


class Picture:
    """An array, a PIL image or one page of a file, by default the first.

    It owns its data: whatever becomes of the source later, it stays the same. A file is decoded on first use, so one
    that is only copied never is.
    """

    def __init__(self, source: PictureSource) -> None:
        source = pages_of(source, in_memory=True)[0]
        self.page = source if isinstance(source, Page) else None
        self.path = self.page.path if self.page else None
        self._changed_bits: np.ndarray | None = None  # packed, since rewriting a huge JPEG leaves no memory to spare
        self.largest_change = 0  # by `paint`, in 255ths
        self._changed_samples: np.ndarray | None = None  # what `release` has put by
        self._decoded = None if self.page else _decode(source)

    @classmethod
    def each_page(cls, source: PictureSource) -> list[Picture]:
        return [cls(page) for page in pages_of(source, in_memory=True)]

    def __str__(self) -> str:
        return str(self.page or "the picture")

    @property
    def source(self) -> PictureSource:
        """For `read_rgb` and `upright_size`, which need not decode all of a file."""
        return self.page or (self.rgb() if self.is_cmyk else self.decoded.samples)

    @property
    def content(self) -> bytes:
        """The whole file that it came from."""
        assert self.page and self.page.content is not None
        return self.page.content

    @property
    def is_changed(self) -> bool:
        return self._changed_bits is not None

    @property
    def changed(self) -> np.ndarray | None:
        """Which pixels `paint` changed, if any. Each use unpacks them anew."""
        if self._changed_bits is None:
            return None
        return np.unpackbits(self._changed_bits, axis=1, count=self.decoded.samples.shape[1]).view(bool)

    @property
    def decoded(self) -> Decoded:
        if self._decoded is None:
            assert self.page
            self._decoded = _decode(self.page)
            if self._changed_samples is not None:
                self._decoded.samples[self.changed], self._changed_samples = self._changed_samples, None
        return self._decoded

    def release(self) -> None:
        """Keep only the changed samples of one page among several, so that a long file fits in memory."""
        if self._decoded and self.page and self.page.number:
            self._changed_samples = self._decoded.samples[self.changed] if self.is_changed else None
            self._decoded = None

    @property
    def is_cmyk(self) -> bool:
        return self.decoded.mode == "CMYK"

    @property
    def pixels(self) -> np.ndarray:
        """The upright samples with their own depth and channels; grey has no channel axis, and CMYK is RGB."""
        samples = self.rgb() if self.is_cmyk else self.decoded.samples
        return samples[..., 0] if samples.shape[2] == 1 else samples

    @property
    def stored(self) -> np.ndarray:
        """The samples, turned the way that the file's decoder gave them."""
        return to_stored(self.decoded.samples, self.decoded.orientation)

    @property
    def stored_changes(self) -> np.ndarray:
        changed = self.changed
        assert changed is not None
        return to_stored(changed, self.decoded.orientation)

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
            if not (change := cv2.norm(before, after, cv2.NORM_INF)):
                continue
            self.largest_change = max(self.largest_change, round(change))
            differs = cv2.inRange(cv2.absdiff(before, after), (0, 0, 0), (0, 0, 0)) == 0
            if self._has_alpha:
                differs &= band[..., -1] > 0
            old = band[differs]
            band[differs] = new = self._painted(old, before[differs], after[differs])
            if samples.shape[2] < 3:  # another colour may be the same grey
                differs[differs.copy()] = old[:, 0] != new[:, 0]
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


def _decode(source: PictureSource) -> Decoded:
    if isinstance(source, np.ndarray):
        return Decoded(checked_array(source).copy())
    with open_still(source) as image:
        samples = deep_samples(image, source.content if isinstance(source, Page) else None)
        if samples is None:
            samples = np.array(image) if image.mode == "CMYK" else samples_of(image)
        # Pillow turns a TIFF as it loads it, and the other decoders of 16 bits turn nothing.
        orientation = orientation_of(image)
    upright = np.ascontiguousarray(to_upright(samples, orientation))
    info = {str(key): value for key, value in image.info.items()}
    info.pop("depth_images", None)  # handles into libheif, which cannot be pickled
    if image.mode == "LAB":
        info.pop("icc_profile", None)  # The samples are sRGB now.
    return Decoded(upright, image.format, image.mode, orientation, info)


def deep_samples(image: Image.Image, content: bytes | None) -> np.ndarray | None:
    """Decode the files whose deep samples Pillow cuts to 8 bits."""
    if isinstance(image, TiffPage) and image.needs_tifffile:
        return image.samples_by_tifffile()
    if content and image.format == "HEIF" and image.info["bit_depth"] > 8:
        frames = pillow_heif.open_heif(io.BytesIO(content), convert_hdr_to_8bit=False)
        return np.atleast_3d(np.array(frames[image.tell()]))
    if content and image.format == "AVIF":
        container = Container(content)
        if (bits := container.coded_part(container.primary).bit_depth) > 8:
            samples = np.atleast_3d(imagecodecs.avif_decode(content))
            samples <<= 16 - bits
            return np.bitwise_or(samples, samples >> bits, out=samples)  # so that white stays white
    if content and isinstance(image, PngImagePlugin.PngImageFile) and ";16" in str(image.tile[0].args):
        return np.atleast_3d(imagecodecs.png_decode(content))
    return None
