"""A mark that its owner gives as a logo or text, and its removal from one picture."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from watermark_lab.boxes import window_around
from watermark_lab.marks.placing import bordered, rotated
from watermark_lab.removal.same_mark.compression import has_lost_colour, muted
from watermark_lab.removal.same_mark.fitting import fitted_strength, leftover_at, roughness
from watermark_lab.removal.same_mark.locating import DETAILED, FINE_ANGLES, TURNED, UPRIGHT, Locator, Pose, Search
from watermark_lab.removal.same_mark.placement import Placement, resizings, without_overshoot
from watermark_lab.removal.same_mark.rendition import Canvas, Rendition
from watermark_lab.removal.same_mark.shared_mark import Unblending
from watermark_lab.stamping.artwork import Artwork

_CANDIDATES, _FITTED = 6, 2  # of each search: how many are aligned, and how many of those are fitted
_ALIGNING_SIDES = 72, 160, 400
_LEAST_AGREEMENT = 7.0
_LEAST_OPACITY = 0.06
# Shares of the mark's edges that a fit leaves unexplained.
_EXACT, _GOOD_FIT, _POOREST_FIT, _HOPELESS = 0.15, 0.35, 0.5, 0.72
# Of brightness and of colour, for fitting the opacity.
_EXACT_BLURS, _BLURS, _LOSSY_BLURS = (0.6, 0.6), (1.5, 1.5), (1.7, 3.7)
_CANVAS_PIXELS = 1_000_000
_MARGIN = 6
_LEAST_REPEAT_SCORE = 6.0
_MOST_REPEATS = 400


@dataclass(frozen=True)
class _Fit:
    locator: Locator
    pose: Pose
    rendition: Rendition
    placement: Placement
    leftover: float

    def moved_to(self, x: float, y: float) -> _Fit:
        placement = replace(self.placement, x=self.placement.x + x - self.pose.x, y=self.placement.y + y - self.pose.y)
        return replace(self, pose=replace(self.pose, x=x, y=y), placement=placement)

    def refitted(self, pixels: np.ndarray) -> _Fit:
        placement, leftover = self.rendition.refitted(pixels, self.placement)
        x, y = placement.centre(self.rendition.layer.shape)
        return replace(self, pose=replace(self.pose, x=x, y=y), placement=placement, leftover=leftover)


class KnownMark:
    """`artworks` are the forms that the mark may have, such as text with and without an outline.

    `opacity` is the one that it probably has.
    """

    def __init__(self, artworks: Sequence[Artwork], opacity: float | None = None) -> None:
        self._artworks, self._opacity = artworks, opacity

    @cached_property
    def _locators(self) -> list[Locator]:
        return [Locator(artwork.layer) for artwork in self._artworks]

    def unblend(self, pixels: np.ndarray, hints: np.ndarray, icc_profile: bytes | None = None) -> Unblending | None:
        """Remove the mark and its repeats from uint8 RGB; None if it is not there. `hints` are boxes to try first."""
        if not (first := self._best_fit(pixels, hints, icc_profile)):
            return None
        result, matte = pixels.copy(), np.zeros(pixels.shape[:2], np.uint8)
        for fit in _with_repeats(first, pixels):
            fit.rendition.divide_out(pixels, fit.placement, result, matte, np.broadcast_to(False, matte.shape))
        return Unblending.filled(result, matte)

    def _best_fit(self, pixels: np.ndarray, hints: np.ndarray, icc_profile: bytes | None) -> _Fit | None:
        fits: list[_Fit] = []
        for poses in self._searches(pixels, hints):
            for pose in _best_aligned(self._locators[0], pixels, poses):
                if any(pose.is_near(fit.pose, 0.01) for fit in fits):
                    continue
                for artwork, locator in zip(self._artworks, self._locators, strict=True):
                    if fit := _fitted(pixels, artwork, locator, pose, icc_profile):
                        fits.append(fit)
                if any(self._doubt(fit) <= _GOOD_FIT for fit in fits):
                    return min(fits, key=self._doubt)
        return min((fit for fit in fits if self._doubt(fit) <= _POOREST_FIT), key=self._doubt, default=None)

    def _doubt(self, fit: _Fit) -> float:
        """A mark that was learnt from a JPEG has edges that the true one lacks, but its opacity vouches for it."""
        opacity = fit.rendition.layer[..., 3].max()
        is_vouched_for = self._opacity and math.isclose(opacity, self._opacity, rel_tol=0.2)
        return fit.leftover - 0.2 * bool(is_vouched_for)

    def _searches(self, pixels: np.ndarray, hints: np.ndarray) -> Iterator[list[Pose]]:
        """The quickest first. Around a hint, a mark can be smaller than the whole picture's search would find."""
        small = [box for box in hints[:2] if np.prod(box[2:] - box[:2]) < pixels[..., 0].size / 4]
        for box, angles in itertools.product(hints[:2], [(0,), FINE_ANGLES]):
            yield self._locators[0].search_box(pixels, box, angles)
        for search in (UPRIGHT, TURNED):
            for box in small:
                yield self._search_around(pixels, box, search)
            yield self._locators[0].search(pixels, search)
        # A large, faint mark with thin strokes fades away in a small template.
        yield self._locators[0].search(pixels, DETAILED, least_side=0.4 * max(pixels.shape))

    def _search_around(self, pixels: np.ndarray, box: np.ndarray, search: Search) -> list[Pose]:
        side = float((box[2:] - box[:2]).max())
        window = window_around(box, side / 3 + 8)
        return [pose.outside(window) for pose in self._locators[0].search(pixels[window], search, least_side=side / 2)]


def _best_aligned(locator: Locator, pixels: np.ndarray, poses: list[Pose]) -> list[Pose]:
    for length, count in zip(_ALIGNING_SIDES[:2], (_CANDIDATES, _CANDIDATES // 2), strict=True):
        best = itertools.islice(_distinct(poses), count)
        aligned = (locator.aligned(pixels, pose, max(length, pose.seen_side)) for pose in best)
        poses = sorted(aligned, key=lambda pose: -pose.score)
    return [pose for pose in _distinct(poses) if pose.score >= _LEAST_AGREEMENT][:_FITTED]


def _distinct(poses: list[Pose]) -> Iterator[Pose]:
    seen: list[Pose] = []
    for pose in poses:
        if not any(pose.is_near(other, 0.1) for other in seen):
            seen.append(pose)
            yield pose


def _fitted(pixels: np.ndarray, artwork: Artwork, locator: Locator, pose: Pose, profile: bytes | None) -> _Fit | None:
    pose = locator.aligned(pixels, pose, _ALIGNING_SIDES[-1])
    if pose.score < _LEAST_AGREEMENT:
        return None
    # People choose round angles, and those are exact where a measured one is a little off.
    for step, pixels_off in ((45, 1.0), (5, 0.3)):
        degrees = step * round(pose.degrees / step)
        if abs(math.radians(pose.degrees - degrees)) * min(pose.side, _ALIGNING_SIDES[-1]) < pixels_off:
            pose = replace(pose, degrees=degrees)
            break
    side = _canvas_side(artwork, pose)
    layer = bordered(rotated(bordered(artwork.layer(side, profile), 2), pose.degrees), _MARGIN)
    if is_grey := np.array_equal(pixels[::4, ::4, 0], pixels[::4, ::4, 2]):  # Then the mark turned grey too.
        layer = cv2.merge([*[cv2.cvtColor(layer, cv2.COLOR_RGBA2GRAY)] * 3, layer[..., 3]])
    canvas, scale = Canvas(1, _MARGIN, layer.shape[:2]), pose.side / side
    placement = Placement(pose.x - scale * layer.shape[1] / 2, pose.y - scale * len(layer) / 2, scale, is_artwork=True)
    crop, within, *_ = canvas.crop(pixels, placement)
    opacity = 0.4 * fitted_strength(crop, 0.4 * within.lay(layer, crop.shape), *_LOSSY_BLURS)
    if opacity < _LEAST_OPACITY or leftover_at(muted(crop), within, opacity * muted(layer)) > _HOPELESS:
        return None
    rendition = Rendition(canvas, opacity * layer, np.empty(0), 1, 1)
    fit = _Fit(locator, pose, rendition, placement, 1).refitted(pixels)
    fit = _with_exact_strength(fit, pixels)
    if pose.degrees or is_grey or fit.placement.scale == 1 or fit.leftover > _HOPELESS:
        return fit
    # The free fit can follow a JPEG's noise, so the exact one wins unless it is clearly worse.
    exact = _with_exact_strength(_as_resized(fit, pixels, artwork, profile), pixels)
    return exact if exact.leftover < 1.1 * fit.leftover else fit


def _with_exact_strength(fit: _Fit, pixels: np.ndarray) -> _Fit:
    """Fitting it along with the place makes up for the shape of the edges, and so misses by a few per cent."""
    placement, layer = replace(fit.placement, strength=1.0), fit.rendition.layer
    crop, within, *_ = fit.rendition.canvas.crop(pixels, placement)
    laid = within.lay(layer, crop.shape)
    blurs = _EXACT_BLURS if placement.scale == 1 and fit.leftover < _EXACT else _BLURS
    strength = fitted_strength(crop, laid, *(_LOSSY_BLURS if has_lost_colour(crop, laid) else blurs))
    rendition = replace(fit.rendition, layer=strength * layer)
    leftover = leftover_at(muted(crop), within, muted(rendition.layer))
    return replace(fit, rendition=rendition, placement=placement, leftover=leftover)


def _as_resized(fit: _Fit, pixels: np.ndarray, artwork: Artwork, profile: bytes | None) -> _Fit:
    """Most programs resize a logo to whole pixels with a common filter. Doing the same is exact."""
    layer, placement = fit.rendition.layer, fit.placement
    size = (np.array(layer.shape[1::-1]) - 2 * (_MARGIN + 2)) * placement.scale * (1, placement.stretch)
    (left, top), (right, bottom) = (
        (placement.centre(layer.shape) + way * size / 2).round().tolist() for way in (-1, 1)
    )
    width, height = int(right - left), int(bottom - top)
    if not 0 < width * height <= _CANVAS_PIXELS:
        return fit
    logo = artwork.layer(max(artwork.width, artwork.height), profile)
    opacity = layer[..., 3].max() / logo[..., 3].max()
    whole = replace(placement.on_whole_pixels(), x=left - _MARGIN, y=top - _MARGIN)
    window = whole.window((height + 2 * _MARGIN, width + 2 * _MARGIN), pixels.shape)
    crop, within = pixels[window], whole.within(window)
    layers = [bordered(without_overshoot(one, 1), _MARGIN) * opacity for one in resizings(logo, (width, height))]
    seen = muted if has_lost_colour(crop, within.lay(layers[0], crop.shape)) else np.asarray
    best = min(layers, key=lambda one: roughness(seen(crop), seen(within.lay(one, crop.shape))))
    rendition = replace(fit.rendition, canvas=Canvas(1, _MARGIN, best.shape[:2]), layer=best)
    x, y = whole.centre(best.shape)
    return replace(fit, pose=replace(fit.pose, x=x, y=y), rendition=rendition, placement=whole)


def _canvas_side(artwork: Artwork, pose: Pose) -> int:
    """The logo's own pixels if it was laid on as it is; else twice the picture's, so that resampling loses little."""
    own = max(artwork.width, artwork.height)
    largest = math.sqrt(_CANVAS_PIXELS * own / min(artwork.width, artwork.height))
    return round(min(largest, max(min(own, 2 * pose.side), pose.side if pose.side > 1.05 * own else 0)))


def _with_repeats(first: _Fit, pixels: np.ndarray) -> list[_Fit]:
    """Every copy of the same size and angle. Those that are faint or cut off are sought a step from the others."""
    fits, tried = [first], [first.pose]
    thickness = min(first.rendition.layer.shape[:2]) / max(first.rendition.layer.shape[:2])

    def is_new(pose: Pose) -> bool:
        return not any(pose.is_near(other, min(0.3, thickness / 2)) for other in tried)

    def attempt(pose: Pose) -> bool:
        tried.append(pose)
        fit = first.moved_to(pose.x, pose.y)
        window = fit.placement.window(fit.rendition.layer.shape, pixels.shape)
        if min(pixels[window].shape[:2]) < 4:
            return False
        moved = fit.refitted(pixels)
        if abs(moved.placement.scale / first.placement.scale - 1) > 0.02 or abs(moved.placement.strength - 1) > 0.3:
            crop, placement, *_ = fit.rendition.canvas.crop(pixels, fit.placement)  # too little of it shows to fit it
            moved = replace(fit, leftover=leftover_at(muted(crop), placement, muted(fit.rendition.layer)))
        if moved.leftover <= _POOREST_FIT:
            fits.append(moved)
        return moved.leftover <= _POOREST_FIT

    failures = 0
    for pose in first.locator.repeats(pixels, first.pose, _MOST_REPEATS):
        if pose.score < _LEAST_REPEAT_SCORE or failures == 3:
            break
        if is_new(pose):
            pose = first.locator.aligned(pixels, pose, _ALIGNING_SIDES[1])
            failures += not (pose.score >= _LEAST_AGREEMENT and is_new(pose) and attempt(pose))
    if len(fits) >= 3:
        offsets = [(a.pose.x - b.pose.x, a.pose.y - b.pose.y) for a, b in itertools.permutations(fits[:12], 2)]
        strides = _shortest_distinct(offsets)
        for fit in fits:  # which grows as it goes
            for across, down in strides:
                pose = replace(first.pose, x=fit.pose.x + across, y=fit.pose.y + down)
                if len(fits) < _MOST_REPEATS and is_new(pose):
                    attempt(pose)
    return fits


def _shortest_distinct(offsets: list[tuple[float, float]]) -> list[np.ndarray]:
    """The steps to a tile's eight nearest neighbours, each the mean of the offsets that agree on it."""
    left, strides = np.array(sorted(offsets, key=lambda offset: math.hypot(*offset))), list[np.ndarray]()
    while len(left) and len(strides) < 8:
        alike = np.abs(left - left[0]).max(axis=1) < 2
        strides.append(left[alike].mean(axis=0))
        left = left[~alike]
    return strides
