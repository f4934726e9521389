"""Put a logo or text on pictures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, Picture, PictureSource, as_source, pages_of
from watermark_lab.stamping.artwork import Artwork
from watermark_lab.stamping.mark import Colour, Mark
from watermark_lab.stamping.placement import lay_mark
from watermark_lab.stamping.style import Style
from watermark_lab.tools.pictures import Edited, EditedPage, Pictures, one_or_all

_FAINT = 24  # in 255ths. No lossy format's rounding swallows a stronger mark, so it is not decoded again to check.
_LEAST_CONTRAST = 8  # in 255ths, between the mark and the picture, where it is greatest
_LEAST_SHARE = 0.25
_LOSSY_FORMATS, _PALETTE_FORMATS = {"JPEG", "MPO", "WEBP", "HEIF", "AVIF"}, {"PNG", "GIF", "BMP"}


class Stamped(Edited):
    def check_written(self, path: Path) -> None:
        """Coarse quantisation or a full palette can round a mark away."""
        for picture, written in zip(self.pictures, pages_of(path), strict=True):
            assert picture.page
            is_faint = picture.largest_change < _FAINT and picture.page.format in _LOSSY_FORMATS
            is_at_risk = is_faint or (picture.page.format in _PALETTE_FORMATS and picture.decoded.mode in ("P", "1"))
            if is_at_risk and _share_kept(picture, Picture(written)) < _LEAST_SHARE:
                raise InputError(f"{picture}: the mark would be lost in this file's format; use a higher --opacity")
            picture.release()


def stamp(
    pictures: Pictures,
    *,
    logo: AnyPicture | None = None,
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
) -> Stamped | list[Stamped]:
    """A picture with a logo (PNG or SVG) or text on it; a list for a folder or several. `Stamped.save` writes it.

    `size` is the mark's longer side as a share of the picture's. `harden` varies the mark from picture to picture, in
    a way that depends only on the picture and the `seed`.
    """
    style = Style(opacity, size, place, angle, tile, harden, seed)
    artwork = Mark(logo, text, colour, font).artwork()

    def stamp_all(sources: Iterable[AnyPicture]) -> Iterator[Stamped]:
        return (stamp_one(as_source(source), artwork, style) for source in sources)

    return one_or_all(pictures, stamp_all)


def stamp_one(source: PictureSource, artwork: Artwork, style: Style) -> Stamped:
    return Stamped([_stamp_page(picture, artwork, style) for picture in Picture.each_page(source)])


def _stamp_page(picture: Picture, artwork: Artwork, style: Style) -> EditedPage:
    pixels = picture.rgb()
    lay_mark(pixels, artwork, style, picture.decoded.info.get("icc_profile"))
    picture.paint(pixels)
    if not picture.is_changed or picture.largest_change < _LEAST_CONTRAST * style.opacity:
        raise InputError(f"{picture}: the mark would not show; the picture is transparent there, or has its colour")
    picture.release()
    return EditedPage(picture)


def _share_kept(stamped: Picture, written: Picture) -> float:
    """How much of the mark is in the written picture: its change, projected on the wanted change."""
    clean, wanted, kept = Picture(stamped.source).rgb(), stamped.rgb(), written.rgb()
    mark, change, error = (cv2.norm(*pair, cv2.NORM_L2SQR) for pair in [(wanted, clean), (kept, clean), (kept, wanted)])
    return (mark + change - error) / max(2 * mark, 1)
