"""Opening any page of a TIFF, also of the kinds that Pillow cuts to 8 bits, misreads or refuses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any, cast

import cv2
import numpy as np
from PIL import TiffTags
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

_REDUCED, _MASK = 0b001, 0b100  # bits of NewSubfileType
_OLD_STYLE_REDUCED = 2
_WHITE_IS_ZERO, _CMYK = 0, 5
_COLOUR_CHANNELS = {_WHITE_IS_ZERO: 1, 1: 1, 2: 3, _CMYK: 4}  # by photometric interpretation
_UNSIGNED, _SEPARATE_PLANES = 1, 2
_PREMULTIPLIED, _STRAIGHT = 1, 2


def directories(file: IO[bytes]) -> Iterator[ImageFileDirectory_v2]:
    """The tags of each image in the file's main chain."""
    header = header_of(file)
    offset, seen = ImageFileDirectory_v2(header).next, set()
    while offset and offset not in seen:
        seen.add(offset)
        tags = ImageFileDirectory_v2(header)
        file.seek(offset)
        tags.next = 0  # which stays if the directory is cut off
        tags.load(file)
        yield tags
        offset = tags.next


def is_preview(tags: ImageFileDirectory_v2) -> bool:
    """A thumbnail, or a level of a pyramid."""
    return bool(tags.get(Tag.NewSubfileType, 0) & _REDUCED) or tags.get(Tag.SubfileType) == _OLD_STYLE_REDUCED


def is_page(tags: ImageFileDirectory_v2) -> bool:
    return not is_preview(tags) and not tags.get(Tag.NewSubfileType, 0) & _MASK


def header_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(16)
    return start if b"+" in start[2:4] else start[:8]  # BigTIFF's is longer


class TiffPage(TiffImageFile):
    """The page whose directory lies at `offset`, by default the first. Pillow's `seek` reads all pages before it."""

    def __init__(self, file: IO[bytes], offset: int | None = None) -> None:
        self._file, header = file, header_of(file)
        if offset:
            half = len(header) // 2
            header = header[:half] + offset.to_bytes(half, "little" if header.startswith(b"II") else "big")
        file.seek(0)
        super().__init__(cast(IO[bytes], _WithHeader(file, header)))

    def _setup(self) -> None:
        tags = self.tag_v2
        # These are bytes, though some writers declare them as text and Photoshop as 32-bit numbers.
        tags.tagtype.update(dict.fromkeys(tags.keys() & {Tag.IPTCNAA, Tag.ImageResources}, TiffTags.BYTE))
        if (xmp := self.info.get("xmp")) is not None:
            self.info["xmp"] = (xmp.encode("latin-1") if isinstance(xmp, str) else xmp).rstrip(b"\0")
        bits, kinds = tags.get(Tag.BitsPerSample, (1,))[0], set(tags.get(Tag.SampleFormat, (_UNSIGNED,)))
        if bits not in (1, 2, 4, 8, 16) or kinds != {_UNSIGNED}:
            kind = f"{bits}-bit" if kinds == {_UNSIGNED} else "signed and floating-point"
            raise ValueError(f"{kind} samples are not supported; save it with 8 or 16 bits")

        self._colours = _COLOUR_CHANNELS.get(tags.get(Tag.PhotometricInterpretation, _WHITE_IS_ZERO), 0)
        has_extras = tags.get(Tag.SamplesPerPixel, 1) > self._colours
        self.needs_tifffile = bool(self._colours) and (bits == 16 or (bits == 8 and has_extras and self._colours != 3))
        first_extra = tags.get(Tag.ExtraSamples, (_STRAIGHT,))[0] if has_extras else None
        self._alpha = first_extra if first_extra in (_PREMULTIPLIED, _STRAIGHT) and self._colours < 4 else None
        try:
            if self.needs_tifffile:
                self.getexif()  # Pillow finds it through the true tags, and remembers it.
                self.tag_v2 = self._plain_layout()
            super()._setup()
        except SyntaxError as error:
            raise ValueError(f"this kind of TIFF is not supported ({error}); save it as RGB") from error
        finally:
            self.tag_v2 = tags

    def _plain_layout(self) -> ImageFileDirectory_v2:
        """Tags from which Pillow works out the right mode and size. It never decodes by them."""
        tags, channels = ImageFileDirectory_v2(prefix=self.tag_v2.prefix), self._colours + bool(self._alpha)
        tags.tagtype.update(self.tag_v2.tagtype)
        tags.update(self.tag_v2)
        tags[Tag.PhotometricInterpretation] = tags.get(Tag.PhotometricInterpretation) or 1
        tags[Tag.BitsPerSample], tags[Tag.SamplesPerPixel] = (8,) * channels, channels
        tags[Tag.PlanarConfiguration] = tags[Tag.FillOrder] = 1
        del tags[Tag.ExtraSamples]
        if self._alpha:
            tags[Tag.ExtraSamples] = (_STRAIGHT,)
        return tags

    def samples_by_tifffile(self) -> np.ndarray:
        """Not turned upright; black is zero, and alpha is straight."""
        import tifffile  # here, since it would slow every start

        self._file.seek(0)
        with tifffile.TiffFile(self._file, name="picture.tif") as tiff:
            tiff.filehandle.seek(self.tag_v2.offset)
            samples = tifffile.TiffPage(tiff, index=0).asarray(squeeze=False)[:, 0]
        is_planar = self.tag_v2.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES
        samples = np.moveaxis(samples[..., 0], 0, -1) if is_planar else samples[0]
        samples = np.ascontiguousarray(samples[..., : len(self.getbands())])
        peak = np.iinfo(samples.dtype).max
        if self._alpha == _PREMULTIPLIED:
            *colours, alpha = cv2.split(samples)
            samples = cv2.merge([*(cv2.divide(colour, alpha, scale=peak) for colour in colours), alpha])
        if not self.tag_v2.get(Tag.PhotometricInterpretation):
            samples[..., 0] = peak - samples[..., 0]
        return samples


class _WithHeader:
    """A file that reads as if it began with `header`."""

    def __init__(self, file: IO[bytes], header: bytes) -> None:
        self._file, self._header = file, header

    def read(self, size: int = -1) -> bytes:
        start, content = self._file.tell(), self._file.read(size)
        patch = self._header[start : start + len(content)]
        return patch + content[len(patch) :] if patch else content

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
