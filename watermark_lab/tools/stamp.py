"""Put a logo or text on pictures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from watermark_lab.errors import InputError
from watermark_lab.images import Picture, PictureSource
from watermark_lab.stamping.artwork import Artwork
from watermark_lab.stamping.mark import Colour, Mark
from watermark_lab.stamping.placement import lay_mark
from watermark_lab.stamping.style import Style
from watermark_lab.tools.pictures import Edited, EditedPage, Pictures, one_or_all


def stamp(
    pictures: Pictures,
    *,
    logo: PictureSource | None = None,
    text: str | None = None,
    colour: Colour | None = None,
    font: str | Path | None = None,
    opacity: float = Style.opacity,
    size: float | None = None,
    place: str = Style.place,
    angle: float | None = None,
    tile: bool = False,
    harden: bool = False,
    seed: int = 0,
) -> Edited | list[Edited]:
    """A picture with a logo (PNG or SVG) or text on it; a list for a folder or several. `Edited.save` writes it.

    `size` is the mark's longer side as a share of the picture's. `harden` varies the mark from picture to picture, in
    a way that depends only on the picture and the `seed`.
    """
    style = Style(opacity, size, place, angle, tile, harden, seed)
    artwork = Mark(logo, text, colour, font).artwork()

    def stamp_all(sources: Iterable[PictureSource]) -> Iterator[Edited]:
        return (stamp_one(source, artwork, style) for source in sources)

    return one_or_all(pictures, stamp_all)


def stamp_one(source: PictureSource, artwork: Artwork, style: Style) -> Edited:
    return Edited([_stamp_page(picture, artwork, style) for picture in Picture.each_page(source)])


def _stamp_page(picture: Picture, artwork: Artwork, style: Style) -> EditedPage:
    pixels = picture.rgb()
    lay_mark(pixels, artwork, style, picture.decoded.info.get("icc_profile"))
    picture.paint(pixels)
    if not picture.is_changed:
        raise InputError(f"{picture}: the mark would not show; the picture is transparent there, or has its colour")
    picture.release()
    return EditedPage(picture)
