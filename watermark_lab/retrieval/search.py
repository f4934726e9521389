"""Searching a photo for lattices: coarse passes over all of it, and close-ups of those that were not read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from watermark_lab.images import PictureSource
from watermark_lab.retrieval.crops import Crop, Pyramid
from watermark_lab.retrieval.density import mean_density, predict, typical_spacing
from watermark_lab.retrieval.evidence import likeliest_bumps
from watermark_lab.retrieval.lattice import FEWEST_BUMPS, Lattice
from watermark_lab.retrieval.runtime import Runtime

_FINE_OCTAVE = 2  # 1280 to 2560 px; a finer pass is made only where lattices are that small
_MOST_ENLARGEMENT = 1.4  # of a small photo
_THOROUGH_SCALE = 0.5  # at which a photo is searched even if a code has been read: it may hold smaller ones
_EASY_PITCH = 8.0  # pixels; where a lattice is finer, others like it may have been missed
_CLOSE_PITCHES = (19, 14, 27, 11)  # pixels per cell of the close-ups of a lattice
_CLOSE_MARGIN = 6  # cells around its bumps
_LARGEST_CLOSE_UP = 1600  # pixels
# How many lattices of one pass may fail: at all, and in close-ups. Each code that is read allows one more.
_FAILURES, _CLOSE_FAILURES = 8, 2


@dataclass(frozen=True)
class _Claim:
    """The place of a code that has been read, and the crop that it was read in."""

    outline: np.ndarray
    crop: Crop
    pitch: float


class MultiScaleSearch:
    """Yields the lattices that `find` sees in each crop, cheapest first, except where a code has been claimed."""

    def __init__(
        self,
        runtime: Runtime,
        source: PictureSource,
        find: Callable[[Crop], Iterable[Lattice]],
        octaves: tuple[int, ...] = (0, 1, 2),
    ) -> None:
        self._runtime, self._photo, self._find, self._octaves = runtime, Pyramid(source, _FINE_OCTAVE), find, octaves
        self._overviews: dict[float, Crop] = {}  # by scale
        self._claims: list[_Claim] = []
        self._studied: list[Lattice] = []  # in close-ups

    def __iter__(self) -> Iterator[tuple[Crop, Lattice]]:
        for scale in self._scales():
            overview = self._overviews[scale] = self._predict(self._photo.whole, scale)
            unread: list[Lattice] = []
            for lattice in self._unclaimed(overview):
                yield overview, lattice
                unread += [] if self._is_claimed(lattice) else [lattice]
                if len(unread) >= _FAILURES + len(self._claims):
                    break
            failures = 0
            for lattice in sorted(unread, key=lambda lattice: -len(lattice.cells)):
                if failures < _CLOSE_FAILURES + len(self._claims) and self._is_new(lattice):
                    yield from self._study(lattice)
                    failures += not self._is_claimed(lattice)

    def claim(self, crop: Crop, lattice: Lattice, outline: np.ndarray) -> None:
        """Say that the code within these points has been read."""
        self._claims.append(_Claim(outline, crop, lattice.pitch))

    def outside_claims(self, points: np.ndarray) -> np.ndarray:
        for claim in self._claims:
            points = points[~_within(points, claim.outline)]
        return points

    def bumps(self) -> np.ndarray:
        """Those of each code as it was read, and elsewhere those that the passes over the whole photo support."""
        others = self.outside_claims(likeliest_bumps([crop.density for crop in self._overviews.values()]))
        of_codes = [claim.crop.bumps[_within(claim.crop.bumps, claim.outline), :2] for claim in self._claims]
        return np.vstack([*of_codes, others])

    def advice(self, bumps: np.ndarray, hint: str) -> str:
        """What to try after a search that found no code. The `hint` is added if a lattice was seen."""
        if len(bumps) < FEWEST_BUMPS:
            return "few or no bumps are visible: move closer, and light the part from the side"
        if typical_spacing(bumps) < max(9, self._photo.size.max() / 250):
            return "the bumps are too small in the picture: move closer"
        if not self._studied:
            return "the bumps form no grid: face the code squarely, and light it from the side"
        return f"a grid was seen but not read: show all of it, in focus and lit from the side; {hint}"

    def _scales(self) -> Iterator[float]:
        for octave in (*self._octaves, _FINE_OCTAVE + 1, -1):
            scale = min(self._photo.scale(octave), _MOST_ENLARGEMENT)
            if scale not in self._overviews and self._is_needed(octave):
                yield scale

    def _is_needed(self, octave: int) -> bool:
        finest = max(self._overviews, default=0)
        pitches = [claim.pitch for claim in self._claims] or [lattice.pitch for lattice in self._studied]
        crowded = finest < 1 and min(pitches, default=np.inf) * finest < _EASY_PITCH
        if octave > _FINE_OCTAVE:
            return crowded
        return not self._claims or (octave >= 0 and (crowded or finest < _THOROUGH_SCALE))

    def _predict(self, box: np.ndarray, scale: float) -> Crop:
        picture, box = self._photo.resized_crop(box, scale)
        density = predict(self._runtime, picture, box)
        return Crop(picture, density, density.peaks())

    def _unclaimed(self, crop: Crop) -> Iterator[Lattice]:
        return (lattice for lattice in self._find(crop) if not self._is_claimed(lattice))

    def _is_claimed(self, lattice: Lattice) -> bool:
        return len(self.outside_claims(lattice.points)) < len(lattice.points) / 2

    def _is_new(self, lattice: Lattice) -> bool:
        """Whether close-ups could show more than they have."""
        rivals = (other for other in self._studied if len(lattice.cells) <= 1.1 * len(other.cells))
        return not (self._is_claimed(lattice) or any(_overlap(lattice, other) for other in rivals))

    def _study(self, lattice: Lattice) -> Iterator[tuple[Crop, Lattice]]:
        """Each close-up is of the most that has been seen of the lattice. Last comes their mean."""
        crops: list[Crop] = []
        for pitch in (*_CLOSE_PITCHES, None):
            crop = self._close_up(lattice, pitch) if pitch else _merged(crops)
            crops.append(crop)
            for closer in self._unclaimed(crop):
                yield crop, closer
                if len(closer.cells) > 1.1 * len(lattice.cells) and _overlap(lattice, closer):
                    lattice = closer
            if self._is_claimed(lattice):
                return
        self._studied.append(lattice)

    def _close_up(self, lattice: Lattice, pitch: float) -> Crop:
        points, margin = lattice.points, _CLOSE_MARGIN * lattice.pitch
        box = np.clip([points.min(0) - margin, points.max(0) + margin], 0, self._photo.size).astype(int).ravel()
        return self._predict(box, min(pitch / lattice.pitch, _LARGEST_CLOSE_UP / (box[2:] - box[:2]).max()))


def _merged(crops: list[Crop]) -> Crop:
    density = mean_density([crop.density for crop in crops])
    return Crop(crops[0].picture, density, density.peaks())


def _overlap(lattice: Lattice, other: Lattice) -> bool:
    return _within(lattice.points, other.points).mean() > 0.5


def _within(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Whether each point lies in the convex hull of the others."""
    hull = cv2.convexHull(outline.astype("f4"))[:, 0]
    sides, offsets = np.roll(hull, -1, 0) - hull, points[:, None, :2] - hull
    return (sides[:, 0] * offsets[..., 1] >= sides[:, 1] * offsets[..., 0]).all(1)
