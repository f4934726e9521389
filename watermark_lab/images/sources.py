"""The forms in which a Python caller may hold a picture."""

from __future__ import annotations

import io
import os
import sys
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.images.opening import Page, PictureSource, naming_failures

if TYPE_CHECKING:
    from torch import Tensor

AnyPicture: TypeAlias = "PictureSource | bytearray | memoryview | IO[bytes] | Tensor"
_SOURCES = str | os.PathLike | bytes | Image.Image | np.ndarray | Page


def is_picture(value: object) -> bool:
    """By its type. An array or tensor of four dimensions is a batch, and an array of objects a collection."""
    if isinstance(value, np.ndarray) or _is_tensor(value):
        return value.ndim != 4 and value.dtype != object  # type: ignore[attr-defined]
    return isinstance(value, _SOURCES | bytearray | memoryview) or hasattr(value, "read")


def as_source(picture: Any) -> PictureSource:
    """Something that can be read more than once."""
    if isinstance(picture, _SOURCES):
        return picture
    if isinstance(picture, bytearray | memoryview):
        return bytes(picture)
    if _is_tensor(picture):
        return _pixels_of(picture)
    if isinstance(picture, io.TextIOBase):
        raise InputError("the picture is open as text; open it with 'rb'")
    if hasattr(picture, "read"):
        with naming_failures("the picture"):
            if hasattr(picture, "seekable") and picture.seekable():
                picture.seek(0)  # as Pillow does, so a buffer that was just written needs no rewinding
            return bytes(picture.read())
    kind = type(picture).__name__
    raise InputError(f"a picture is a path, bytes, a file object, a PIL image, an array or a tensor, not {kind}")


def _is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)  # The import takes seconds.


def _pixels_of(tensor: Tensor) -> np.ndarray:
    """Channels come first, as in torchvision, unless only the last axis is short enough to hold them."""
    tensor = tensor.detach().cpu()
    if tensor.ndim == 3 and tensor.shape[0] <= 4:
        tensor = tensor.permute(1, 2, 0)
    if tensor.is_floating_point():
        if not ((tensor > -0.01) & (tensor < 1.01)).all():
            raise InputError("a picture tensor of floats must be from 0 to 1; undo its normalisation first")
        tensor = tensor.float().clamp(0, 1).mul(255).round().byte()
    return tensor.numpy()
