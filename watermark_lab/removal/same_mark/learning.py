"""Learning the mark that a set of pictures shares."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from watermark_lab.errors import InputError
from watermark_lab.marks.blending import Layer
from watermark_lab.removal.same_mark.consensus import Consensus, Preview, find_consensus
from watermark_lab.removal.same_mark.fitting import refined
from watermark_lab.removal.same_mark.matching import features_at, nudged, signed_like
from watermark_lab.removal.same_mark.matte import View, improved, support_of, unblended, with_zero_background
from watermark_lab.removal.same_mark.placement import Placement
from watermark_lab.removal.same_mark.rendition import Canvas, Rendition
from watermark_lab.removal.same_mark.shared_mark import SharedMark

Hint = tuple[int, Sequence[float]]  # a picture's index, and a rough xyxy box around its mark

FEWEST_PICTURES = 10
MOST_PICTURES = 60  # more would cost time and memory, and add little

_FEWEST_OF_A_SIZE = 8  # also the fewest that must show the mark, which may be too faint on the others
_MOST_HINTS = 4
_MOST_OF_THEM = 0.6  # with a smaller share of the pictures lined up, other sizes of the mark are searched
_CANVAS_PIXELS = 2_000_000
_SAMPLE_PIXELS, _FEWEST_SAMPLES = 4_000_000, 20
_LEAST_AGREEMENT = 0.25  # of that at the best edge
_FREE_ROUNDS, _SUPPORTED_ROUNDS = 3, 3


class NoSharedMarkError(InputError):
    """The pictures are too few, or too few of them carry one mark."""


@dataclass
class _Sample:
    pixels: np.ndarray
    placement: Placement

    def view(self, layer: Layer) -> View:
        # Unblending before resampling makes the estimate answer for how it is resampled in use.
        photo = unblended(self.pixels, self.placement.lay(layer, self.pixels.shape))
        return View(self.placement.cut(photo, layer.shape), self.placement.inside(layer.shape, self.pixels.shape))


def learn_shared_mark(
    previews: Sequence[Preview], hints: Sequence[Hint], read_whole: Callable[[int], np.ndarray]
) -> SharedMark:
    """`hints` come best first, and one good one is enough. `read_whole(index)` gives a picture as uint8 RGB."""
    if len(previews) < FEWEST_PICTURES:
        raise NoSharedMarkError(f"it takes at least {FEWEST_PICTURES} pictures, not {len(previews)}")
    consensus = _best_consensus(previews, hints)
    placements = _without_repeated_scenes(consensus.placements, previews)
    if len(placements) < _FEWEST_OF_A_SIZE:
        raise NoSharedMarkError(
            f"no one mark was found on {_FEWEST_OF_A_SIZE} different pictures among the {len(previews)} examined"
        )
    shape = consensus.pattern.template.shape[:2]
    renditions = [_rendition(group, shape, read_whole) for group in _grouped_by_size(placements)]
    return SharedMark(consensus.pattern, consensus.any_size, renditions)


def _best_consensus(previews: Sequence[Preview], hints: Sequence[Hint]) -> Consensus:
    # A whole picture is the last resort: it lines up a tiled mark, or one that is always in the same place.
    tried = []
    for start in [*hints[:_MOST_HINTS], (0, (0, 0, *previews[0].size))]:
        tried.append(find_consensus(previews, *start, any_size=False))
        if len(tried[-1].placements) >= min(FEWEST_PICTURES, len(previews) - 1):
            break
    if hints and len(tried[-1].placements) < _MOST_OF_THEM * len(previews):
        _, start = max(zip(tried, hints[:_MOST_HINTS], strict=False), key=lambda attempt: attempt[0].score)
        tried.append(find_consensus(previews, *start, any_size=True))
    # Searching more sizes finds a little more by chance alone.
    return max(tried, key=lambda consensus: consensus.score * (0.85 if consensus.any_size else 1))


def _without_repeated_scenes(placements: dict[int, Placement], previews: Sequence[Preview]) -> dict[int, Placement]:
    """Shots of one scene share their background, which would be taken for the mark and removed."""
    kept: dict[int, np.ndarray] = {}
    for index in placements:
        grey = cv2.cvtColor(previews[index].pixels, cv2.COLOR_RGB2GRAY)
        layout = cv2.Laplacian(cv2.resize(grey, (16, 16), interpolation=cv2.INTER_AREA), cv2.CV_32F).ravel()
        layout = layout / (np.linalg.norm(layout) + 1e-6)
        if all(layout @ other < 0.85 for other in kept.values()):
            kept[index] = layout
    return {index: placements[index] for index in kept}


def _grouped_by_size(placements: dict[int, Placement]) -> list[dict[int, Placement]]:
    """Each common size gets an estimate of its own, which is exact where a resampled one is not."""
    counts = Counter(placement.scale for placement in placements.values())
    groups = defaultdict[float | None, dict[int, Placement]](dict)
    for index, placement in placements.items():
        groups[placement.scale if counts[placement.scale] >= _FEWEST_OF_A_SIZE else None][index] = placement
    return [group for group in groups.values() if len(group) >= _FEWEST_OF_A_SIZE]


def _rendition(
    placements: dict[int, Placement], shape: Sequence[int], read_whole: Callable[[int], np.ndarray]
) -> Rendition:
    canvas = _canvas_for(sorted(placement.scale for placement in placements.values()), *shape)
    # A large canvas, as of a tiled mark, makes do with fewer pictures.
    chosen = list(placements.items())[: max(_FEWEST_SAMPLES, _SAMPLE_PIXELS // math.prod(canvas.shape))]
    samples = [_Sample(*canvas.crop(read_whole(index), canvas.placed(place))[:2]) for index, place in chosen]
    template = _align(samples, canvas)
    layer = _without_strays(_estimate(samples, canvas), template)
    leftover = np.median([refined(sample.pixels, sample.placement, layer)[1] for sample in samples[:_FEWEST_OF_A_SIZE]])
    return Rendition(canvas, layer, template, len(samples), float(leftover))


def _without_strays(layer: Layer, edges: np.ndarray) -> Layer:
    """Without the separate parts on whose `edges` the pictures hardly agree. Those came from the photos."""
    agreement = cv2.blur(np.square(edges).sum(axis=2), (5, 5))
    count, parts = cv2.connectedComponents((np.abs(layer).max(axis=2) > 0).view(np.uint8))
    is_shared = np.bincount(parts[agreement >= _LEAST_AGREEMENT * agreement.max()], minlength=count) > 0
    return layer * is_shared[parts.astype(np.intp)][..., None]


def _canvas_for(scales: list[float], height: int, width: int) -> Canvas:
    fineness = scales[len(scales) * 3 // 4]  # shrinking an estimate loses less than enlarging it
    if height * width * fineness**2 > _CANVAS_PIXELS:
        fineness = math.sqrt(_CANVAS_PIXELS / (height * width))
    margin = round(fineness * (6 + 0.05 * min(height, width)))
    return Canvas(fineness, margin, (round(height * fineness) + 2 * margin, round(width * fineness) + 2 * margin))


def _align(samples: list[_Sample], canvas: Canvas) -> np.ndarray:
    """Move each sample onto the sum of the others, to the pixel. Returns the sum of their edge features."""

    def features(sample: _Sample) -> np.ndarray:
        return features_at(sample.pixels, sample.placement, canvas.shape)

    total = np.zeros((*canvas.shape, 4), np.float32)
    shares = []
    for sample in samples:
        shares.append(signed_like(features(sample), total).astype(np.float16))
        total += shares[-1]
    for _ in range(2):
        for index, sample in enumerate(samples):
            total -= shares[index]
            sample.placement = nudged(sample.pixels, sample.placement, total, canvas.reach)
            shares[index] = signed_like(features(sample), total).astype(np.float16)
            total += shares[index]
    return total


def _estimate(samples: list[_Sample], canvas: Canvas) -> Layer:
    def views() -> list[View]:
        return [sample.view(layer) for sample in samples]

    def refit() -> None:
        for sample in samples:
            # With these of its own, a picture would make up for the estimate's faults, and so hide them.
            sample.placement = replace(refined(sample.pixels, sample.placement, layer)[0], strength=1.0, sharpening=0.0)

    layer = np.zeros((*canvas.shape, 4), np.float32)
    for round_ in range(_FREE_ROUNDS):
        layer = with_zero_background(improved(layer, views(), None))
        if round_:
            refit()
    for round_ in range(_SUPPORTED_ROUNDS):
        # Each round leaves less drift around the mark, so the support tightens.
        support = support_of(layer)
        if not support.any():
            raise NoSharedMarkError("what the pictures share is not a see-through mark")
        layer *= support[..., None]
        layer = improved(layer, views(), support)
        if not round_:
            refit()
    return layer
