"""The mark that an owner still has: a logo, a text, or an original beside its marked export."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, as_source, is_picture, read_rgb
from watermark_lab.removal.same_mark.known_mark import KnownMark
from watermark_lab.removal.same_mark.pair import logo_from_pair
from watermark_lab.stamping.artwork import Artwork
from watermark_lab.stamping.mark import Colour, Mark


def known_mark(
    logo: AnyPicture | None,
    text: str | None,
    colour: Colour | None,
    font: str | Path | None,
    pair: Sequence[AnyPicture] | None,
) -> KnownMark:
    if pair is None:
        mark = Mark(logo, text, colour, font)
        # `stamp` outlines its text, and most other programs do not.
        return KnownMark([mark.artwork(), mark.artwork(outlined=False)] if logo is None else [mark.artwork()])
    if is_picture(pair) or not isinstance(pair, Sequence) or len(pair) != 2:
        raise InputError("the pair is two pictures: the clean one, and then the marked one")
    clean, marked = (read_rgb(as_source(picture)) for picture in pair)
    learnt, opacity = logo_from_pair(clean, marked)
    return KnownMark([Artwork.from_logo(learnt)], opacity)
