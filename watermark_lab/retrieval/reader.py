"""Reading a photo: a quick look at all of it, and closer looks only when that is not enough."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import cast, get_args

import cv2
import numpy as np
from torch import nn

from watermark_lab.errors import InputError
from watermark_lab.images import PictureSource, read_rgb, upright_size
from watermark_lab.prints import code
from watermark_lab.prints.paper_layout import as_rows
from watermark_lab.retrieval.density import THRESHOLD, Density, predict, typical_spacing
from watermark_lab.retrieval.grids import Grid
from watermark_lab.retrieval.lattice import FEWEST_BUMPS, Lattice, find_lattices
from watermark_lab.retrieval.paper_decoder import Registration, coloured_dots, decode_as_in_paper
from watermark_lab.retrieval.plate_decoder import decode_plate
from watermark_lab.retrieval.text_decoder import decode_text

_SIDES = (896, 1792, 448)  # longest sides at which the whole photo is searched, in order
_MOST_ENLARGEMENT = 1.4  # of a small photo
_CLOSE_PITCHES = (20, 28, 14)  # pixels per cell of the closer looks at a lattice
_CLOSE_MARGIN = 7  # cells around its bumps
_LARGEST_CLOSE_UP = 1600  # pixels
_FAINTEST_DOT = 0.15


@dataclass(frozen=True)
class Reading:
    """What a photo holds. Points are (x, y) in pixels of the upright photo."""

    bumps: np.ndarray  # every bump seen, with or without a code
    text: str | None = None
    bits: list[str] | None = None  # the code's upright rows; for a text, after error correction
    cells: np.ndarray | None = field(default=None, repr=False)  # (rows, columns, 2): where each bit is
    advice: str | None = None  # what to try, if no code was found


class _Photo:
    """Decodes the full photo only if a look needs it."""

    def __init__(self, source: PictureSource) -> None:
        self.source = source
        self.size = np.array(upright_size(source))
        self.whole = np.array([0, 0, *self.size])

    @cached_property
    def pixels(self) -> np.ndarray:
        return read_rgb(self.source)

    def overview(self, side: int) -> np.ndarray:
        scale = side / self.size.max()
        return read_rgb(self.source, side) if scale <= 1 else self.crop(self.whole, scale)

    def crop(self, box: np.ndarray, scale: float) -> np.ndarray:
        part = self.pixels[box[1] : box[3], box[0] : box[2]]
        size = np.maximum(((box[2:] - box[:2]) * scale).round().astype(int), 1)
        return cv2.resize(part, size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


@dataclass(frozen=True)
class _Look:
    picture: np.ndarray
    density: Density
    bumps: np.ndarray  # x, y, strength

    @property
    def weight(self) -> float:
        """Grows with bumps that are sure. Texture at too large a scale gives only faint ones."""
        return float((self.bumps[:, 2] - 0.5).clip(0).sum())


class _Search:
    """Yields every lattice of every look, cheapest first, and remembers what it saw."""

    def __init__(self, network: nn.Module, source: PictureSource) -> None:
        self._network, self._photo = network, _Photo(source)
        self._overviews: list[_Look] = []
        self._largest: Lattice | None = None

    def __iter__(self) -> Iterator[tuple[_Look, Lattice]]:
        most = round(self._photo.size.max() * _MOST_ENLARGEMENT)
        for side in dict.fromkeys(min(side, most) for side in _SIDES):
            overview = self._look(self._photo.overview(side), self._photo.whole)
            self._overviews.append(overview)
            known = self._largest
            yield from self._lattices(overview)
            if self._largest is not None and self._largest is not known:
                for pitch in _CLOSE_PITCHES:
                    yield from self._lattices(self._close_up(self._largest, pitch))

    def bumps(self, best: _Look | None = None) -> np.ndarray:
        """Those of the `best` look, and outside it those of the clearest overview."""
        points = max(self._overviews, key=lambda look: look.weight).bumps[:, :2]
        if best is None:
            return points
        samples = best.density.to_map(points)
        outside = ((samples < -0.5) | (samples > np.array(best.density.maps.shape[:0:-1]) - 0.5)).any(1)
        return np.vstack([best.bumps[:, :2], points[outside]])

    def failure(self, other_layout: str) -> Reading:
        bumps = self.bumps()
        if len(bumps) < FEWEST_BUMPS:
            advice = "few or no bumps are visible: move closer, and light the part from the side"
        elif typical_spacing(bumps) < max(9, self._photo.size.max() / 200):
            advice = "the bumps are too small in the picture: move closer"
        elif self._largest is None:
            advice = "the bumps form no grid: face the code squarely, and light it from the side"
        else:
            advice = f"a grid was seen but not read: show all of it, in focus and lit from the side; {other_layout}"
        return Reading(bumps, advice=advice)

    def _look(self, picture: np.ndarray, box: np.ndarray) -> _Look:
        density = predict(self._network, picture, box)
        return _Look(picture, density, density.peaks())

    def _lattices(self, look: _Look) -> Iterator[tuple[_Look, Lattice]]:
        for lattice in find_lattices(look.bumps[:, :2]):
            if self._largest is None or len(lattice.cells) > 1.1 * len(self._largest.cells):
                self._largest = lattice
            yield look, lattice

    def _close_up(self, lattice: Lattice, pitch: float) -> _Look:
        points, margin = lattice.project(lattice.cells), _CLOSE_MARGIN * lattice.pitch
        box = np.clip([points.min(0) - margin, points.max(0) + margin], 0, self._photo.size).astype(int).ravel()
        scale = min(pitch / lattice.pitch, _LARGEST_CLOSE_UP / (box[2:] - box[:2]).max())
        return self._look(self._photo.crop(box, scale), box)


def read_text(network: nn.Module, source: PictureSource) -> Reading:
    """Read the project's error-corrected code."""
    search = _Search(network, source)
    for look, lattice in search:
        if found := decode_text(Grid.sample(look.density, lattice)):
            text, grid = found
            return Reading(search.bumps(look), text, as_rows(code.encode(text, len(grid.values))), grid.pixels)
    return search.failure("a plate with coloured corners needs --layout paper")


def read_plate(network: nn.Module, source: PictureSource) -> Reading:
    """Read the paper's plate. Nothing checks its raw bits, so the look with the least doubt wins."""
    search = _Search(network, source)
    best: tuple[float, _Look, Grid] | None = None
    for look, lattice in search:
        if found := decode_plate(look.density, lattice, _dots(look)):
            grid, miscounted = found
            unsure = np.count_nonzero(np.abs(grid.values - THRESHOLD) < 0.17)
            # A look that has lost part of the plate is sure of its zeros, but has fewer ones.
            merit = grid.values[grid.bits].sum() - unsure - 3 * miscounted
            if best is None or merit > best[0]:
                best = merit, look, grid
            if unsure <= 4 and miscounted < 1.5:
                break
    if best is None:
        return search.failure("the four landmarks must be visible, and a code without them needs no --layout")
    _, look, grid = best
    return Reading(search.bumps(look), bits=as_rows(grid.bits), cells=grid.pixels)


def read_plate_as_in_paper(network: nn.Module, source: PictureSource, registration: Registration) -> Reading:
    """The paper's method: one pass at full size, then its own decoder."""
    picture = read_rgb(source)
    density = predict(network, picture)
    bits, bumps = decode_as_in_paper(picture, density, registration), density.peaks()[:, :2]
    if bits is None:
        return Reading(bumps, advice="the grid and its four landmarks were not found; try the default decoder")
    return Reading(bumps, bits=as_rows(bits))


def plate_reader(decoder: str, registration: str) -> Callable[[nn.Module, PictureSource], Reading]:
    """The reader of the paper's plate that a config or a command names."""
    if registration not in get_args(Registration):
        raise InputError(f"the registration is homography or affine, not {registration!r}")
    if decoder not in ("lattice", "paper"):
        raise InputError(f"the decoder is lattice or paper, not {decoder!r}")
    if decoder == "lattice":
        return read_plate
    return partial(read_plate_as_in_paper, registration=cast(Registration, registration))


def _dots(look: _Look) -> np.ndarray:
    """The landmarks' dots: from the network if it has a map of them, or else by their colour."""
    density = look.density
    if len(density.maps) > 1:
        return density.peaks(1, _FAINTEST_DOT)
    zoom = look.picture.shape[1] / density.maps.shape[2]
    dots = coloured_dots(look.picture, density.to_map(look.bumps[:, :2]) * zoom)
    return np.column_stack([density.to_photo(dots[:, :2] / zoom), dots[:, 2]])
