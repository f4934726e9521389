"""Lining up the pictures that share a mark, starting from a rough box around it in one of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from watermark_lab.images.reading import shrink
from watermark_lab.marks.blending import Window
from watermark_lab.removal.same_mark.matching import Match, edge_features, matches, signed_like
from watermark_lab.removal.same_mark.placement import Placement

Size = tuple[int, int]

PREVIEW_SIDE = 1024
ANY_SIZE = [1.05**step for step in range(-10, 11)]
FOUND = 10.0  # the score from which a match is no longer chance

# Batch tools keep a mark's size in pixels, or tie it to one measure of the picture.
_SIZE_RULES: tuple[Callable[[int, int], float], ...] = (
    lambda width, height: 1,
    max,
    min,
    lambda width, height: width,
    lambda width, height: height,
    math.hypot,
)
_TEMPLATE_PIXELS = 12_000
_LEAST_SIDE, _MOST_SIDE = 256, 768  # of the first picture, as it is searched
_TRIAL_PICTURES = 10
_ROUNDS = 4
_ENOUGH_TO_OUTLINE = 7


@dataclass
class Preview:
    """A picture small enough to keep in memory, which is searched in the coordinates of the whole one."""

    pixels: np.ndarray
    size: Size
    _features: dict[float, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, pixels: np.ndarray) -> Preview:
        return cls(shrink(pixels, PREVIEW_SIDE), (pixels.shape[1], pixels.shape[0]))

    def features(self, scale: float) -> np.ndarray:
        """Of the whole picture shrunk by `scale`. The last are kept."""
        if scale not in self._features:
            factor = max(self.size) / max(self.pixels.shape) / scale
            factor = float(np.clip(factor, 1 / min(self.pixels.shape[:2]), 2 * PREVIEW_SIDE / max(self.pixels.shape)))
            method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
            self._features = {scale: edge_features(cv2.resize(self.pixels, None, None, factor, factor, method))}
        return self._features[scale]


@dataclass(frozen=True)
class Pattern:
    """The mark's edges at a coarse scale, and the scale at which to expect them in a picture of a given size."""

    template: np.ndarray
    expected_scale: Callable[[Size], float]

    def search(self, preview: Preview, factors: Sequence[float] = (1,), limit: int = 1) -> list[Match]:
        """The best places, at the best of these multiples of the expected scale."""
        scales = [self.expected_scale(preview.size) * factor for factor in factors]
        found = (matches(preview.features(scale), self.template, scale, limit) for scale in scales)
        return max(found, key=lambda candidates: candidates[0].score)


@dataclass(frozen=True)
class Consensus:
    pattern: Pattern
    placements: dict[int, Placement]  # by the index of the picture
    score: float  # the sum over those pictures
    any_size: bool  # whether the mark's size follows no rule


def find_consensus(previews: Sequence[Preview], first: int, box: Sequence[float], *, any_size: bool) -> Consensus:
    """Match what is in `box` of the picture `first` against the others, then their average, and so on."""
    longest = max(previews[first].size)
    by_area = math.sqrt(abs((box[2] - box[0]) * (box[3] - box[1])) / _TEMPLATE_PIXELS)
    scale = max(1.0, longest / _MOST_SIDE, min(by_area, longest / _LEAST_SIDE))
    frame = previews[first].features(scale)
    left, top, right, bottom = np.clip(np.divide(box, scale), 0, frame.shape[1::-1] * 2).astype(int).tolist()
    extent = np.s_[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3]
    pattern = _with_best_size_rule(frame[extent], previews, first, scale)

    # Each picture's features, moved so that its mark lies where the first picture has it.
    total, aligned, before = frame, {first: frame}, 0
    found: dict[int, Match] = {}
    for round_ in range(_ROUNDS):
        for index, preview in enumerate(previews):
            # A picture would match its own share of the average, mark or no mark.
            others = (total - aligned.get(index, 0) if len(aligned) > 1 else frame)[extent]
            factors = ANY_SIZE if any_size else [1.0]
            if any_size and round_ and found[index].score >= FOUND:
                factor = found[index].placement.scale / pattern.expected_scale(preview.size)
                factors = [factor * 1.02**step for step in (0, -1, 1)]
            found[index] = Pattern(others, pattern.expected_scale).search(preview, factors)[0]
        ranked = sorted(found, key=lambda index: -found[index].score)
        # One picture is a noisy template, so at first the likeliest matches are trusted, however weak.
        kept = [index for rank, index in enumerate(ranked) if found[index].score >= FOUND or rank < 8 - 2 * round_]
        corners = {index: found[index].placement.moved(-extent[1].start, -extent[0].start) for index in kept}
        total, aligned = np.zeros_like(frame), {}
        for index, corner in corners.items():
            aligned[index] = signed_like(_in_frame(previews[index], corner, frame.shape), total)
            total += aligned[index]
        confident = sum(match.score >= FOUND for match in found.values())
        if confident >= _ENOUGH_TO_OUTLINE:
            extent = _agreed_extent(list(aligned.values())) or extent
        if round_ and (confident < 3 or confident == before >= _ENOUGH_TO_OUTLINE or confident == len(previews)):
            break
        before = confident

    placements = {
        index: corner.moved(extent[1].start, extent[0].start)
        for index, corner in corners.items()
        if found[index].score >= FOUND
    }
    return Consensus(
        Pattern(total[extent], pattern.expected_scale),
        placements,
        sum(found[index].score for index in placements),
        any_size,
    )


def _with_best_size_rule(template: np.ndarray, previews: Sequence[Preview], first: int, scale: float) -> Pattern:
    size = previews[first].size

    def following(rule: Callable[[int, int], float]) -> Pattern:
        return Pattern(template, lambda other: scale * rule(*other) / rule(*size))

    patterns = [following(rule) for rule in _SIZE_RULES]
    totals = np.zeros(len(patterns))
    for preview in [preview for preview in previews if preview.size != size][:_TRIAL_PICTURES]:
        distinct = {pattern.expected_scale(preview.size): pattern for pattern in patterns}
        scores = {expected: pattern.search(preview)[0].score for expected, pattern in distinct.items()}
        totals += [scores[pattern.expected_scale(preview.size)] for pattern in patterns]
    return patterns[totals.argmax()]


def _added(arrays: Iterable[np.ndarray]) -> np.ndarray:
    return np.asarray(sum(arrays))


def _in_frame(preview: Preview, corner: Placement, shape: Sequence[int]) -> np.ndarray:
    move = np.array([[1, 0, -round(corner.x / corner.scale)], [0, 1, -round(corner.y / corner.scale)]], float)
    return cv2.warpAffine(preview.features(corner.scale), move, (shape[1], shape[0]), flags=cv2.INTER_NEAREST)


def _agreed_extent(aligned: list[np.ndarray]) -> Window | None:
    """The box around the edges that the pictures share, which may be far more than the detector saw."""
    add_channels = np.ones((1, 4), np.float32)
    shared = cv2.transform(np.square(_added(aligned)), add_channels)
    separate = cv2.transform(_added(map(np.square, aligned)), add_channels)
    # 1 for unrelated pictures, and the number of pictures where they all agree.
    agreement = cv2.blur(shared, (5, 5)) / (cv2.blur(separate, (5, 5)) + 0.02 * len(aligned))
    agreed = agreement > max(2.2, 0.18 * np.quantile(agreement, 0.999))
    _, _, parts, _ = cv2.connectedComponentsWithStats(agreed.view(np.uint8))
    parts = parts[1:][parts[1:, cv2.CC_STAT_AREA] >= 30]
    if not len(parts):
        return None
    left, top = np.maximum(parts[:, :2].min(axis=0) - 2, 0).tolist()
    right, bottom = ((parts[:, :2] + parts[:, 2:4]).max(axis=0) + 2).tolist()
    return np.s_[top:bottom, left:right]
