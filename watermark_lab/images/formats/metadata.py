"""The metadata of a picture, in a form that does not depend on its file format."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Any

import pillow_heif
from PIL import ExifTags

from watermark_lab.images import previews
from watermark_lab.images.containers import heif, jpeg
from watermark_lab.images.formats import gif, jpeg_metadata, tiff
from watermark_lab.images.picture import Picture

_IPTC_RESOURCE = 0x0404  # among Photoshop's resources
_UNSPECIFIED = 2  # among the colour codes of ITU-T H.273


@dataclass
class Metadata:
    icc_profile: bytes | None
    colour_codes: tuple[int, int] | None  # primaries and transfer curve, as HEIF gives them
    exif: bytes | None
    xmp: bytes | None
    iptc: bytes | None  # as a Photoshop resource
    comment: str | None
    dpi: tuple[float, float] | None


def portable_metadata(picture: Picture) -> Metadata:
    """The metadata that is true of the upright pixels: its orientation says not to turn them."""
    info = dict(picture.decoded.info)
    iptc = info.get("photoshop", {}).get(_IPTC_RESOURCE)
    if picture.decoded.format == "TIFF" and picture.page:
        tags = tiff.descriptive_tags(picture)
        iptc = tags.pop(ExifTags.Base.IPTCNAA, None)
        info["exif"] = tiff.as_exif(tags)
    if picture.decoded.format == "GIF" and picture.page:
        info["xmp"] = gif.xmp_of(picture.content)
    if picture.decoded.format in ("JPEG", "MPO") and picture.page:
        xmp = jpeg_metadata.xmp_of(jpeg.parse(picture.content, picture.page.position or 0)[0].metadata)
        info["xmp"] = jpeg.DIRECTORY_ITEM.sub(b"", xmp)  # Nothing is attached to a PNG.
    if picture.decoded.format == "AVIF" and picture.page:
        container = heif.Container(picture.content)
        # Pillow's copy may be rewritten, and then has lost its ©.
        info["exif"] = next((item.exif for item in container.items.values() if item.kind == b"Exif"), None)
        if profile := container.items[container.primary].find(b"colr", b"nclx"):
            primaries, transfer = struct.unpack_from(">2H", profile, 4)
            info["nclx_profile"] = {"color_primaries": primaries, "transfer_characteristics": transfer}
    iptc = iptc and previews.clean_iptc(iptc)
    pillow_heif.set_orientation(info)  # works on any format's EXIF and XMP, and moves no other byte
    comment = info.get("comment")
    dpi = tuple(float(dots) for dots in info.get("dpi", ()))
    return Metadata(
        icc_profile=info.get("icc_profile"),
        colour_codes=_colour_codes(info),
        exif=previews.clean_exif(info.get("exif") or b"").removeprefix(previews.EXIF_LABEL),
        xmp=previews.clean_xmp(info.get("xmp") or b""),
        iptc=iptc and struct.pack(">4sHHI", b"8BIM", _IPTC_RESOURCE, 0, len(iptc)) + iptc + b"\0" * (len(iptc) % 2),
        comment=comment.rstrip(b"\0").decode(errors="replace") if isinstance(comment, bytes) else comment,
        dpi=(dpi[0], dpi[1]) if dpi and all(1 < dots < 1e6 for dots in dpi) else None,
    )


def _colour_codes(info: dict[str, Any]) -> tuple[int, int] | None:
    profile = info.get("nclx_profile")
    if not profile or info.get("icc_profile"):
        return None
    codes = profile["color_primaries"], profile["transfer_characteristics"]
    return None if _UNSPECIFIED in codes else codes
