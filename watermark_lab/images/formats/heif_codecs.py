"""Decoding one item of a HEIC or AVIF file, and coding new pixels the way that it was coded."""

from __future__ import annotations

import copy
import io
import struct
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image

from watermark_lab.images.containers.heif import Container, Item, Property
from watermark_lab.images.formats.quality import quality_for
from watermark_lab.images.opening import open_still
from watermark_lab.images.picture import deep_samples
from watermark_lab.images.reading import as_image, samples_of

TURNS = (b"irot", b"imir")

_TILE = 1024  # x265 takes memory by the frame, and phones write tiles too
_AV1_SPEED = 8
_UNSPECIFIED, _BT601, _BT709, _BT2020 = 2, 6, 1, 9  # colour codes of ITU-T H.273
# These describe one particular coding. A `clap` also may, since encoders crop their own padding with it.
_CODING = {b"hvcC", b"av1C", b"ispe", b"pixi", b"a1lx", b"a1op", b"lsel"}


def decode(container: Container, number: int) -> np.ndarray:
    """An item's samples as they are stored, through a file in which it is the only picture."""
    alone, item = copy.copy(container), container.items[number]
    alone.items = {part: copy.copy(container.items[part]) for part in container.with_parts([number])}
    properties = [one for one in item.properties if one.kind not in (b"auxC", *TURNS)]
    alone.items[number], alone.primary = replace(item, hidden=False, properties=properties), number
    alone.keep_only(set(alone.items))
    content = alone.tobytes()
    with open_still(Image.open(io.BytesIO(content))) as image:
        deep = deep_samples(image, content)
        return samples_of(image) if deep is None else deep


def replace_pixels(container: Container, number: int, samples: np.ndarray) -> None:
    """Code `samples` in the place of an item, which keeps its links and all properties that still hold."""
    old, coded = container.items[number], container.coded_part(number)
    encode = _encode_av1 if coded.kind == b"av01" else _encode_hevc
    profile = old.find(b"colr", b"nclx") or coded.find(b"colr", b"nclx")
    source_bytes = _coded_bytes(container, [number, *container.alpha_of(number)])

    def trial(part: np.ndarray, quality: int) -> int:
        return _coded_bytes(encoded := Container(encode(part, quality, coded, profile)), list(encoded.items))

    donor = Container(encode(samples, quality_for(source_bytes, samples, trial), coded, profile))
    new = donor.items[donor.primary]
    is_uncropped = old.find(b"ispe")[4:] == struct.pack(">II", *samples.shape[1::-1]) and not new.find(b"clap")
    kept = [one for one in old.properties if one.kind not in _CODING and (one.kind != b"clap" or is_uncropped)]
    transforms = [one for one in kept if one.kind in (b"clap", *TURNS)]
    icc = [one for one in (*kept, *coded.properties) if one.kind == b"colr" and not one.payload.startswith(b"nclx")][:1]
    for part in donor.with_parts([donor.primary]):
        _label_colours(donor.items[part], profile, icc)
    described = [one for one in kept if one.kind != b"colr" and one not in transforms]
    new.properties = sorted([*new.properties, *described], key=lambda one: one.kind == b"clap") + transforms
    for alpha in donor.alpha_of(donor.primary):
        donor.items[alpha].properties += transforms
    new.label, new.hidden = old.label, old.hidden
    for alpha in container.alpha_of(number):
        container.items[alpha].links[b"auxl"].remove(number)
    container.graft(number, donor)
    new.links |= {kind: targets for kind, targets in old.links.items() if kind not in (b"dimg", b"prem", b"base")}


def _coded_bytes(container: Container, numbers: list[int]) -> int:
    return sum(len(container.items[part].data) for part in container.with_parts(numbers))


def _label_colours(item: Item, profile: bytes, icc: list[Property]) -> None:
    """The encoders convert no colours: the source's primaries and curve hold, with the encoder's matrix and range."""
    for index, one in enumerate(item.properties):
        if profile and one.kind == b"colr" and one.payload.startswith(b"nclx"):
            item.properties[index] = one._replace(payload=profile[:8] + one.payload[8:])
    item.properties[1:1] = icc


def _colour_codes(profile: bytes) -> tuple[int, int, int]:
    """Primaries, transfer curve and a matrix that every encoder has."""
    primaries, transfer, matrix = struct.unpack_from(">3H", profile, 4) if profile else (_UNSPECIFIED,) * 3
    return primaries, transfer, matrix if matrix in (_BT709, _BT2020) else _BT601


def _encode_av1(samples: np.ndarray, quality: int, like: Item, profile: bytes) -> bytes:
    chroma = {0b011: "420", 0b010: "422", 0b000: "444"}.get(like.find(b"av1C")[2] >> 2 & 0b111, "400")
    if samples.dtype == np.uint8:
        encoded = io.BytesIO()
        as_image(samples).save(encoded, "AVIF", quality=quality, subsampling=":".join(chroma), speed=_AV1_SPEED)
        return encoded.getvalue()
    primaries, transfer, matrix = _colour_codes(profile)
    values = np.ascontiguousarray((samples[..., 0] if samples.shape[2] == 1 else samples) >> (16 - like.bit_depth))
    options: dict[str, Any] = {"primaries": primaries, "transfer": transfer, "matrix": matrix}
    options["pixelformat"] = f"yuv{chroma}"
    return bytes(imagecodecs.avif_encode(values, quality, speed=_AV1_SPEED, bitspersample=like.bit_depth, **options))


def _encode_hevc(samples: np.ndarray, quality: int, like: Item, profile: bytes) -> bytes:
    height, width, channels = samples.shape
    mode = ("L", "LA", "RGB", "RGBA")[channels - 1] + ";16" * (samples.dtype == np.uint16)
    chroma = {2: 422, 3: 444}.get(int.from_bytes(like.find(b"hvcC")[16:17]) & 0b11, 420)
    options = {"quality": quality, "bit_depth": like.bit_depth, "chroma": chroma, "tile_size": _TILE}
    if profile:
        names = "color_primaries", "transfer_characteristics", "matrix_coefficients"
        options |= dict(zip(names, _colour_codes(profile), strict=True)) | {"full_range_flag": profile[10] >> 7}
    encoded = io.BytesIO()
    pillow_heif.encode(mode, (width, height), samples.tobytes(), encoded, enc_params={"preset": "fast"}, **options)
    return encoded.getvalue()
