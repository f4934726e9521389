"""Read the embossed codes in a photo."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, PictureSource, as_source
from watermark_lab.retrieval.reader import Reading, plate_reader, read_text
from watermark_lab.retrieval.runtime import load_runtime


def read(
    picture: AnyPicture,
    *,
    layout: str = "text",
    weights: str | Path | None = None,
    decoder: str = "lattice",
    registration: str = "homography",
    device: str = "auto",
    int8: bool = True,
) -> Reading:
    """The codes and bumps in a photo. Where no code is found, `advice` says what to try.

    `layout="paper"` reads the plate of raw bits of Zhang et al. (2018). `decoder="paper"` does so by
    their method, with a "homography" or an "affine" `registration`. On a CPU the shipped model runs in int8,
    unless that is turned off.
    """
    return reader(layout, weights, decoder, registration, device, int8)(as_source(picture))


def reader(
    layout: str, weights: str | Path | None, decoder: str, registration: str, device: str = "auto", int8: bool = True
) -> Callable[[PictureSource], Reading]:
    """`read` with its options checked and its model loaded, for many photos."""
    if layout not in ("text", "paper"):
        raise InputError(f"the layout is text or paper, not {layout!r}")
    if layout == "text" and decoder != "lattice":
        raise InputError("another --decoder needs --layout paper")
    if decoder != "paper" and registration != "homography":
        raise InputError("--registration needs --decoder paper")
    method = plate_reader(decoder, registration) if layout == "paper" else read_text
    # A job's weights may change between calls; the shipped ones do not.
    return partial(method, (_shipped_runtime if weights is None else load_runtime)(weights, device, int8))


_shipped_runtime = cache(load_runtime)
