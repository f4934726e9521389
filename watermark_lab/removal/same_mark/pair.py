"""Learning a mark from one picture with it and without it.

The difference is D = a·(C - I), for the photo I and the mark's opacity a and colour C. That is three equations for four
unknowns, so the mark is taken to have one opacity, which shows in how much it weakens the photo's own detail. It is
also taken to have few colours, which tells its thin strokes from the ringing of a JPEG.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from watermark_lab.boxes import box_around, window_around
from watermark_lab.errors import InputError
from watermark_lab.marks.blending import Window
from watermark_lab.marks.placing import scaled
from watermark_lab.removal.same_mark.compression import opponents
from watermark_lab.removal.same_mark.matching import channel_sum
from watermark_lab.removal.same_mark.placement import resizings

_MOST_MISMATCH = 8.0  # levels; the usual difference between an original and its export
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_DOUBT = np.array([1.5, 3, 3], np.float32)  # median errors to a standard deviation; a mark's own colours bleed too
_FAINT, _CLEAR, _STRONG = 3, 4, 9  # changes, in standard deviations
_SPECK = 0.1  # of the change that the mark's largest part makes
_COLOURS_TRIED, _MOST_COLOURS = 48, 8
_SEARCHED_PIXELS, _PALETTE_PIXELS = 2_000_000, 100_000
_ALIKE = "the pair shows no mark: its two pictures are alike"


@dataclass(frozen=True)
class _Pair:
    photo: np.ndarray
    change: np.ndarray
    noise: np.ndarray  # of the change, in each opponent colour

    def __getitem__(self, window: Window) -> _Pair:
        return _Pair(self.photo[window], self.change[window], self.noise[window])

    def energy(self, change: np.ndarray) -> np.ndarray:
        """In units of the noise."""
        return channel_sum(np.square(opponents(change) / self.noise))

    def explained_by(self, colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much of each pixel an opaque mark of this colour covers, and the change that this leaves."""
        contrast = colour - self.photo
        along = channel_sum(opponents(self.change) * opponents(contrast) / self.noise**2)
        cover = (along / (self.energy(contrast) + 1e-3)).clip(0, 1)
        return cover, self.change - cover[..., None] * contrast

    def misfit(self, colour: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(np.log1p(self.energy(self.explained_by(colour)[1]) / 3), (0, 0), 1)


def logo_from_pair(clean: np.ndarray, marked: np.ndarray) -> tuple[np.ndarray, float]:
    """The mark as opaque uint8 RGBA, and its opacity, from two uint8 RGB pictures. `marked` may have been resized."""
    photo = _resized_like(clean, marked)
    near = _near_the_mark(photo, marked)
    pair = _around_the_mark(photo[near].astype(np.float32), marked[near])
    photo, change = pair.photo, pair.change

    # No colour lies beyond black or white, so each change needs at least this opacity.
    room = np.where(change > 0, 255 - photo, photo) + 4
    least = ((np.abs(change) - 2 * pair.noise.max(axis=2, keepdims=True)) / room.clip(min=15)).max(axis=2).clip(min=0)
    size = np.linalg.norm(change, axis=2) * (pair.energy(change) > _CLEAR**2)
    strongest = cv2.dilate(size, np.ones((5, 5)))
    is_peak = size > 0.9 * strongest  # A thin stroke has no inner pixel but these.
    if not is_peak.any():
        raise InputError(_ALIKE)
    is_inner = is_peak | cv2.erode((size > 0.3 * strongest).view(np.uint8), _NEIGHBOURS).view(bool)
    opacity = _opacity(photo, change, is_inner, float(np.quantile(least[is_inner], 0.75)))

    pair = _Pair(photo, change / opacity, pair.noise / opacity)
    rng, seen = np.random.default_rng(0), (photo + pair.change).clip(0, 255)
    palette = _palette(pair, np.vstack([rng.choice(seen[part], _COLOURS_TRIED // 2) for part in (is_inner, is_peak)]))
    labels = np.argmin([pair.misfit(one) for one in palette], axis=0)
    colour = palette[labels]
    cover = np.maximum(pair.explained_by(colour)[0], (least / opacity).clip(max=1))
    cover = np.maximum(cover, _between_colours(cover, colour))

    # What the palette leaves is part of the mark too, such as a gradient, as far as it is more than noise.
    rest = pair.change - cover[..., None] * (colour - photo)
    energy = cv2.blur(pair.energy(rest), (3, 3))
    colour += rest * (energy / (energy + 6) / cover.clip(min=1e-3))[..., None]
    return np.dstack([colour, 255 * cover]).round().clip(0, 255).astype(np.uint8), opacity


def _resized_like(clean: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """By whichever filter the export seems to have used."""
    (height, width), (rows, columns) = clean.shape[:2], marked.shape[:2]
    if abs(height * columns / width - rows) > 1.5:
        raise InputError(
            f"the pair is {width} x {height} and {columns} x {rows}; an export may be resized, not cropped"
        )
    best = min(resizings(clean, (columns, rows)), key=lambda one: cv2.absdiff(one, marked).clip(max=16).mean())
    if np.median(cv2.absdiff(best, marked)) > _MOST_MISMATCH:
        raise InputError("the pair differs all over; give one picture without and with the mark, and no other edit")
    return best


def _near_the_mark(photo: np.ndarray, marked: np.ndarray) -> Window:
    """A large picture is searched at a reduced size first. The margin leaves enough of it to measure the noise."""
    factor = math.sqrt(_SEARCHED_PIXELS / photo[..., 0].size)
    if factor >= 1:
        return np.s_[:, :]
    (box,) = box_around(_support(scaled(photo, factor).astype(np.float32), scaled(marked, factor))) / factor
    return window_around(box, max(256, (box[2:] - box[:2]).min() / 2))


def _around_the_mark(photo: np.ndarray, marked: np.ndarray) -> _Pair:
    change, support = marked - photo, _support(photo, marked)
    detail = np.maximum(_detail(opponents(photo)), _detail(opponents(photo + change)))
    pair = _Pair(photo, change * support[..., None], 0.5 + _DOUBT * _usual_error(opponents(change), detail))
    return pair[window_around(box_around(support)[0], 4)]


def _support(photo: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Where the change is more than compression and resizing explain. A blur takes most of theirs out."""
    blurred = cv2.GaussianBlur(opponents(marked - photo), (0, 0), 1.2)
    size = (np.abs(blurred) / (0.3 + 1.5 * _usual_error(blurred, _detail(opponents(photo))))).max(axis=2)
    count, parts = cv2.connectedComponents((size > _FAINT).view(np.uint8))
    is_strong = np.bincount(parts[size > _STRONG], minlength=count) >= 6
    if not is_strong.any():
        raise InputError(_ALIKE)
    support = cv2.dilate(is_strong[parts].view(np.uint8), _NEIGHBOURS)
    _, groups = cv2.connectedComponents(cv2.dilate(support, np.ones((15, 15))))
    mass = np.bincount(groups.ravel(), (size * support).ravel())
    return support.view(bool) & (mass > _SPECK * mass.max())[groups]


def _detail(values: np.ndarray) -> np.ndarray:
    return np.sqrt(cv2.blur(np.abs(values - cv2.GaussianBlur(values, (0, 0), 1.7)), (7, 7)) + 1)


def _usual_error(change: np.ndarray, detail: np.ndarray) -> np.ndarray:
    """That of compression and resizing grows with a picture's detail."""
    return detail * np.median(np.abs(change[::3, ::3]) / detail[::3, ::3], axis=(0, 1))


def _palette(pair: _Pair, candidates: np.ndarray) -> np.ndarray:
    """The few of these colours that explain the change, chosen greedily."""
    stride = math.ceil(math.sqrt(pair.photo[..., 0].size / _PALETTE_PIXELS))
    pair = pair[::stride, ::stride]
    misfits = np.array([pair.misfit(colour) for colour in candidates])
    chosen, left = list[int](), pair.misfit(pair.photo)
    whole = left.sum()
    while len(chosen) < _MOST_COLOURS:
        gains = (left - misfits).clip(min=0).sum(axis=(1, 2))
        if chosen and gains.max() < 0.01 * (whole - left.sum()):
            break
        chosen.append(int(gains.argmax()))
        left = np.minimum(left, misfits[chosen[-1]])
    return candidates[chosen]


def _between_colours(cover: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Where a letter meets its outline, their mix can look like the photo. The pixels on both sides tell."""
    result = np.zeros_like(cover)
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        first, second = (np.roll(np.dstack([colour, cover]), way * np.array(step), (0, 1)) for way in (1, -1))
        differs = np.abs(first - second)[..., :3].max(axis=2) > 100
        result = np.maximum(result, differs * (np.minimum(first, second)[..., 3] > 0.4))
    return result


def _opacity(photo: np.ndarray, change: np.ndarray, is_inner: np.ndarray, least: float) -> float:
    """The one with which the mark's colour shows least of the photo. Over a flat ground, that is the `least`."""
    pairs = []
    for gap in (2, 5):
        for first, second in ((np.s_[gap:], np.s_[:-gap]), (np.s_[:, gap:], np.s_[:, :-gap])):
            both = is_inner[first] & is_inner[second]
            pairs.append([(values[first][both] - values[second][both]).mean(axis=1) for values in (photo, change)])
    in_photo, in_change = (np.concatenate(part) for part in zip(*pairs, strict=True))
    stride = len(in_photo) // 20_000 + 1
    trials = np.linspace(min(max(least, 0.02), 1), 1, 100)
    costs = [np.log1p(np.square(in_change[::stride] + trial * in_photo[::stride]) / 4).sum() for trial in trials]
    return float(trials[np.argmin(costs)])
