"""Measure how much of an owner's mark survives this project's removers."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from watermark_lab.arguments import expect
from watermark_lab.boxes import box_around
from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, as_source
from watermark_lab.marks.blending import Window
from watermark_lab.removal.same_mark import NoSharedMarkError, SharedMark
from watermark_lab.stamping.artwork import Artwork
from watermark_lab.stamping.mark import Colour, Mark
from watermark_lab.stamping.placement import lay_mark
from watermark_lab.stamping.style import Style
from watermark_lab.tools.audit_results import Audit, Example, Variant
from watermark_lab.tools.detect import detect_page, read_shrunk
from watermark_lab.tools.pictures import Pictures, listed
from watermark_lab.tools.remove import RemovalPipeline
from watermark_lab.tools.shared_mark import estimate_shared_mark

WEB_SIDE = 640

_SIDES = range(64, 4097)
_LEARNING_PHOTOS = 30
_PLAINLY_VISIBLE = 0.3  # an opacity
_EXAMPLE_SIZE = (272, 144)
_THREADS = min(4, os.cpu_count() or 1)


def audit(
    pictures: Pictures,
    *,
    logo: AnyPicture | None = None,
    text: str | None = None,
    colour: Colour | None = None,
    font: str | Path | None = None,
    side: int = WEB_SIDE,
    weights: str | Path | None = None,
    detector_weights: str | Path | None = None,
    device: str = "auto",
    progress: Callable[[], object] = lambda: None,
    **style: Any,
) -> Audit:
    """Stamp clean photos in several ways, attack each, and measure what is left. `Audit.save` writes the page.

    The mark and `style` are given as for `stamp`. Photos are shrunk to `side` pixels, as for a website, and
    `progress` is called after each.
    """
    expect("side", side, Integral, "a whole number of pixels")
    if (side := int(side)) not in _SIDES:
        raise InputError(f"side must be from {_SIDES[0]} to {_SIDES[-1]}, not {side}")
    for name, path in (("weights", weights), ("detector_weights", detector_weights)):
        expect(name, path, str | os.PathLike | None, "a path")
    if not callable(progress):
        raise InputError(f"progress must be a function without arguments, not {progress!r}")
    mark = Mark(logo, text, colour, font)
    styles, artwork = variations(Style(**style)), mark.artwork()
    pipeline = RemovalPipeline(None, weights, detector_weights, device)
    trials = [Trial(name, style, artwork, pipeline) for name, style in styles.items()]

    photos = (read_shrunk(as_source(picture), side) for picture in listed(pictures))
    first = list(itertools.islice(photos, _LEARNING_PHOTOS))
    if not first:
        raise InputError("there are no photos to audit")
    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(Trial.learn, trials, itertools.repeat(first)))
        for photo in itertools.chain(first, photos):
            list(threads.map(Trial.measure, trials, itertools.repeat(photo)))
            progress()
    return Audit(mark, side, [trials[0].result(), *(trial.result() for trial in trials[1:] if trial.has_shown)])


def variations(given: Style) -> dict[str, Style]:
    """The owner's style first, then one change at a time, then the two that combine best."""
    single = replace(given, tile=False, place="detail")
    candidates = {
        "as given": given,
        "fainter": replace(given, opacity=round(0.6 * given.opacity, 2) or given.opacity),
        "stronger": replace(given, opacity=min(1.0, max(_PLAINLY_VISIBLE, round(1.5 * given.opacity, 2)))),
        "tiled": replace(given, tile=True),
        "over detail": single,
        "hardened": replace(given, harden=True),
        "hardened, over detail": replace(single, harden=True),
    }
    names = {style: name for name, style in reversed(candidates.items())}
    return {name: style for name, style in candidates.items() if names[style] == name}


class Trial:
    """One way of stamping, attacked photo by photo."""

    def __init__(self, name: str, style: Style, artwork: Artwork, pipeline: RemovalPipeline) -> None:
        self._name, self._style, self._artwork = name, style, artwork
        self._pipeline = pipeline
        self._shared_mark: SharedMark | None = None
        self._rows: list[tuple[float, ...]] = []
        self._examples: list[tuple[float, Example]] = []

    def learn(self, photos: list[np.ndarray]) -> None:
        stamped = [self._stamped(photo) for photo in photos]
        # Whoever wants the mark gone can see it, so the attack is told where it is in the first few.
        hints = [(index, box.tolist()) for index, (_, under) in enumerate(stamped[:2]) for box in box_around(under)]
        with suppress(NoSharedMarkError):
            self._shared_mark = estimate_shared_mark(
                [pixels for pixels, _ in stamped], self._pipeline.detector, hints, however_rough=True
            )

    def measure(self, photo: np.ndarray) -> None:
        stamped, under = self._stamped(photo)
        if np.array_equal(stamped[under], photo[under]):
            return  # the mark does not show on this one
        found = detect_page(self._pipeline.detector, stamped)
        blind = self._pipeline.remover.restore(stamped, found.boxes if found.watermarked else box_around(under)).pixels
        unblended = self._shared_mark and self._shared_mark.unblend(stamped, most_leftover=math.inf)

        def error(pixels: np.ndarray) -> float:
            return _rms(pixels[under], photo[under])

        # An attacker would look at both results and keep the better.
        pictures = stamped, blind, min(blind, unblended.pixels, key=error) if unblended else blind
        clean = photo[under].astype(np.float64)
        errors = [error(pixels) for pixels in pictures]
        trace = _share_of(stamped[under] - clean, pictures[-1][under] - clean)
        self._rows.append((_rms(stamped, photo), found.watermarked, *errors, trace))
        if len(self._examples) < _LEARNING_PHOTOS:
            crop = _showcase(under)
            example = Example(*(pixels[crop].copy() for pixels in (photo, *pictures)))
            self._examples.append((min(errors[1:]) / errors[0], example))

    @property
    def has_shown(self) -> bool:
        return bool(self._rows)

    def result(self) -> Variant:
        if not self.has_shown:
            raise InputError(f"the mark ({self._name}) does not show on any of the photos")
        visibility, detected, stamped, blind, same_mark, trace = np.mean(self._rows, axis=0).tolist()
        _, typical = sorted(self._examples, key=lambda entry: entry[0])[len(self._examples) // 2]
        learnt = same_mark if self._shared_mark else None
        figures = visibility, detected, stamped, blind, learnt, trace
        return Variant(self._name, self._style, len(self._rows), *figures, typical)

    def _stamped(self, photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The stamped photo, and which of its pixels are under the mark."""
        pixels = photo.copy()
        matte = lay_mark(pixels, self._artwork, self._style)
        return pixels, matte > 0.1 * matte.max()


def _rms(pixels: np.ndarray, reference: np.ndarray) -> float:
    return cv2.norm(pixels, reference) / pixels.size**0.5


def _share_of(mark: np.ndarray, residual: np.ndarray) -> float:
    """The least-squares strength of the mark in the residual, to which damage of another shape adds nothing."""
    return float(np.clip(np.vdot(mark, residual) / np.vdot(mark, mark), 0, 1))


def _showcase(under: np.ndarray) -> Window:
    """The crop that holds the most of the mark, with the mark near its middle."""
    density = cv2.GaussianBlur(under[::8, ::8].astype(np.float32), (0, 0), 8, borderType=cv2.BORDER_CONSTANT)
    bounds = np.array(under.shape[::-1])
    size = np.minimum(_EXAMPLE_SIZE, bounds)
    left, top = np.clip(8 * np.array(cv2.minMaxLoc(density)[3]) - size // 2, 0, bounds - size)
    return np.s_[top : top + size[1], left : left + size[0]]
