"""Rewriting a HEIC or AVIF in its own container. Only changed pictures and their gain maps are coded again."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pillow_heif

from watermark_lab.errors import InputError
from watermark_lab.images import previews
from watermark_lab.images.containers.heif import Container, Item
from watermark_lab.images.formats import heif_codecs
from watermark_lab.images.gain_maps import UNREADABLE_GAIN_MAP, follow_edit
from watermark_lab.images.picture import Picture

_GAIN_MAP = re.compile(rb"gainmap", re.IGNORECASE)
_DEPTH_MAP = re.compile(rb"depth|auxid:2|disparity|matte", re.IGNORECASE)
_METADATA = (b"Exif", b"mime", b"uri ", b"iptc", b"rgan")


def rewrite(pages: Sequence[Picture], path: Path) -> list[str]:
    container = Container(pages[0].content)
    numbers = _item_numbers(container, pages)
    lost = _lost(container, numbers)
    for number, picture in zip(numbers, pages, strict=True):
        if not picture.is_changed:
            continue
        item = container.items[number]
        samples, changed = (_as_coded(part, item, picture) for part in (picture.stored, picture.stored_changes))
        for gain_map in _gain_maps(container, number):
            try:
                gain = heif_codecs.decode(container, gain_map)
            except (InputError, OSError):
                lost.append(UNREADABLE_GAIN_MAP)
                container.keep_only(container.items.keys() - {gain_map, *_tone_maps(container, number)})
                continue
            follow_edit(gain, samples, changed)
            heif_codecs.replace_pixels(container, gain_map, gain)
        heif_codecs.replace_pixels(container, number, samples)
        picture.release()
    container.keep_only(_kept(container, numbers))
    for item in container.items.values():
        _clean_metadata(item)
    path.write_bytes(container.tobytes())
    return lost


def lost_in_conversion(pages: Sequence[Picture]) -> list[str]:
    container = Container(pages[0].content)
    numbers = _item_numbers(container, pages)
    maps = {"the gain map": _gain_maps, "the depth map": _depth_maps}
    return [name for name, find in maps.items() if any(find(container, n) for n in numbers)] + _lost(container, numbers)


def _item_numbers(container: Container, pages: Sequence[Picture]) -> list[int]:
    if len(pages) == 1:
        return [container.primary]
    frames = pillow_heif.open_heif(io.BytesIO(pages[0].content))
    return [frames[picture.page.position or 0]._c_image.item_id for picture in pages if picture.page]


def _as_coded(pixels: np.ndarray, item: Item, picture: Picture) -> np.ndarray:
    """Undo the turns that libheif has made, since the maps are stored the same way round. Pillow makes none in AVIF."""
    for turn in reversed(item.properties if picture.decoded.format == "HEIF" else []):
        if turn.kind == b"irot":
            pixels = np.rot90(pixels, -(turn.payload[0] & 3))
        elif turn.kind == b"imir":
            pixels = np.flip(pixels, turn.payload[0] & 1)
    return pixels


def _auxiliaries(container: Container, number: int, kind: re.Pattern[bytes]) -> list[int]:
    return [one for one in container.linked_to(number, b"auxl") if kind.search(container.items[one].find(b"auxC"))]


def _depth_maps(container: Container, number: int) -> list[int]:
    return _auxiliaries(container, number, _DEPTH_MAP)


def _tone_maps(container: Container, number: int) -> list[int]:
    """ISO 21496 describes the HDR picture as an item that is made from the plain one and a gain map."""
    derived = ((one, container.items[one]) for one in container.linked_to(number, b"dimg"))
    return [one for one, item in derived if item.kind == b"tmap" and item.links[b"dimg"][0] == number]


def _gain_maps(container: Container, number: int) -> set[int]:
    standard = (part for one in _tone_maps(container, number) for part in container.items[one].links[b"dimg"][1:])
    return {*standard, *_auxiliaries(container, number, _GAIN_MAP)}


def _kept(container: Container, pages: Sequence[int]) -> set[int]:
    """Only what is known to show no old picture."""
    finders = (_gain_maps, _tone_maps, _depth_maps)
    pictures = container.with_parts(
        [*pages, *(one for page in pages for find in finders for one in find(container, page))]
    )
    pictures |= container.with_parts(alpha for one in pictures for alpha in container.alpha_of(one))
    return pictures | {
        number
        for number, item in container.items.items()
        if item.kind in _METADATA
        and b"\0image/" not in item.label
        and not pictures.isdisjoint(item.links.get(b"cdsc", pictures))
    }


def _lost(container: Container, pages: Sequence[int]) -> list[str]:
    thumbnails = container.with_parts(number for number, item in container.items.items() if b"thmb" in item.links)
    known = _kept(container, pages) | thumbnails | {alpha for one in thumbnails for alpha in container.alpha_of(one)}
    others = [item for number, item in container.items.items() if number not in known and item.kind not in _METADATA]
    kinds = [item.find(b"auxC")[4:].split(b"\0")[0].split(b":")[-1].decode("latin-1") for item in others]
    lost = [f"the auxiliary picture {kind}" for kind in kinds if kind] or ["a further version of the picture"] * any(
        others
    )
    return lost + ["what else the file held beside still pictures, such as a clip"] * container.has_more


def _clean_metadata(item: Item) -> None:
    if item.kind == b"Exif":
        item.data = item.data.removesuffix(item.exif) + previews.clean_exif(item.exif)
    elif item.kind in _METADATA:
        item.data = previews.blanked(previews.clean_xmp(item.data) if b"xml" in item.label else item.data)
