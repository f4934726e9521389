"""What an owner stamps: a logo, or text."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from types import NoneType

import numpy as np
from PIL import ImageColor

from watermark_lab.arguments import expect
from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, as_source, is_picture
from watermark_lab.stamping.artwork import Artwork

Colour = str | Sequence[int]


@dataclass(frozen=True)
class Mark:
    """Either a `logo`, or `text` with its `colour` and `font` file."""

    logo: AnyPicture | None = None
    text: str | None = None
    colour: Colour | None = None
    font: str | Path | None = None

    def __post_init__(self) -> None:
        if not is_picture(self.logo):
            expect("logo", self.logo, NoneType, "a path or a picture")
        expect("text", self.text, str | None, "a string")
        expect("font", self.font, str | os.PathLike | None, "the path of a font file")
        if (self.logo is None) == (self.text is None):
            raise InputError("give either --logo or --text")
        if self.logo is not None and (self.colour is not None or self.font is not None):
            raise InputError("--colour and --font go with --text, not with --logo")

    @property
    def ink(self) -> tuple[int, int, int]:
        match channels := _channels("white" if self.colour is None else self.colour):
            case [red, green, blue] | [red, green, blue, 255] if all(0 <= value <= 255 for value in channels):
                return red, green, blue
            case [_, _, _, alpha] if alpha != 255:
                raise InputError(f"the colour {self.colour!r} is see-through; set that with --opacity instead")
        raise InputError(f"{self.colour!r} is not a colour; try a name, #rrggbb, or three whole numbers up to 255")

    def artwork(self, *, outlined: bool = True) -> Artwork:
        if self.logo is not None:
            return Artwork.from_logo(as_source(self.logo))
        return Artwork.from_text(self.text or "", self.ink, Path(self.font) if self.font else None, outlined)


def _channels(colour: object) -> list[int]:
    """Empty for what is not a colour."""
    if isinstance(colour, str):
        try:
            return list(ImageColor.getrgb(colour))
        except ValueError:
            return []
    values = colour.tolist() if isinstance(colour, np.ndarray) else colour
    if isinstance(values, tuple | list) and all(isinstance(value, Integral) for value in values):
        return [int(value) for value in values]
    return []
