"""Decoding 16-bit TIFFs, which Pillow cuts to 8 bits or misreads."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

_PEAK = 65535
_SEPARATE_PLANES, _WHITE_IS_ZERO, _PREMULTIPLIED = 2, 0, (1,)


def deep_tiff_samples(image: Image.Image, path: Path) -> np.ndarray | None:
    """Not turned upright; black is zero, and alpha is straight. None for any other kind of file."""
    if not isinstance(image, TiffImageFile) or image.mode == "I":
        return None
    tags = image.tag_v2
    bits = tags.get(Tag.BitsPerSample, (1,))[0]
    if bits == 12:
        raise ValueError("12-bit samples are not supported; save it with 8 or 16 bits")
    if bits != 16:
        return None
    import tifffile  # here, since it would slow every start

    samples = tifffile.imread(path, key=0)
    if samples.ndim == 3 and tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES:
        samples = np.moveaxis(samples, 0, -1)
    samples = np.ascontiguousarray(np.atleast_3d(samples)[..., : len(image.getbands())])
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        return _PEAK - samples
    if tags.get(Tag.ExtraSamples) == _PREMULTIPLIED:
        *colours, alpha = cv2.split(samples)
        return cv2.merge([*(cv2.divide(colour, alpha, scale=_PEAK) for colour in colours), alpha])
    return samples
