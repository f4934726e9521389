"""Reading a photo's codes or plate, by fitting a lattice or by the method of Zhang et al. (2018)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import cast, get_args

import cv2
import numpy as np

from watermark_lab.errors import InputError
from watermark_lab.images import PictureSource, read_rgb
from watermark_lab.prints.decoding import MOST_CALLS
from watermark_lab.prints.paper_layout import as_rows
from watermark_lab.retrieval.crops import Crop
from watermark_lab.retrieval.density import predict
from watermark_lab.retrieval.grids import CELL_THRESHOLD, Grid
from watermark_lab.retrieval.kmeans_decoder import Registration, decode_with_kmeans
from watermark_lab.retrieval.lattice import Lattice, find_lattices
from watermark_lab.retrieval.plate_decoder import decode_plate, lattice_between_landmarks
from watermark_lab.retrieval.runtime import Runtime
from watermark_lab.retrieval.search import MultiScaleSearch
from watermark_lab.retrieval.text_decoder import decode_text

_PLATE_CROPS = 4
_FULLEST = 0.85
_FAINTEST_BUMP = 0.2


@dataclass(frozen=True)
class Code:
    """One code of a photo."""

    text: str
    corners: np.ndarray  # of the upright code: top left, top right, bottom right, bottom left
    bits: list[str]  # its upright rows, after error correction
    cells: np.ndarray = field(repr=False)  # (rows, columns, 2): where each bit is


@dataclass
class Reading:
    """What a photo holds. Points are (x, y) in pixels of the upright photo."""

    bumps: np.ndarray  # every bump seen, with or without a code
    text: str | None = None  # this and the next two are those of the first code, or of the plate
    bits: list[str] | None = None
    cells: np.ndarray | None = field(default=None, repr=False)
    advice: str | None = None  # what to try, if no code was found
    codes: list[Code] = field(default_factory=list)  # the largest in the picture first


def read_text(runtime: Runtime, source: PictureSource) -> Reading:
    """Read every one of the project's error-corrected codes."""
    search: MultiScaleSearch = MultiScaleSearch(runtime, source, lambda crop: _code_lattices(crop, search))
    codes = []
    for crop, lattice in islice(search, MOST_CALLS):
        if found := decode_text(Grid.sample(crop.density, lattice)):
            decoded, grid = found
            if len(search.outside_claims(grid.corners.mean(0, keepdims=True))):  # A neighbour's lattice may reach it.
                search.claim(crop, lattice, grid.outline)
                codes.append(Code(decoded.text, grid.corners, as_rows(decoded.bits), grid.pixels))
    bumps = search.bumps()
    if not codes:
        return Reading(bumps, advice=search.advice(bumps, "a plate with coloured corners needs --layout paper"))
    codes.sort(key=lambda code: -cv2.contourArea(code.corners.astype("f4")))
    return Reading(bumps, codes[0].text, codes[0].bits, codes[0].cells, codes=codes)


def read_plate(runtime: Runtime, source: PictureSource) -> Reading:
    """Read a 20 × 20 plate. Nothing checks its raw bits, so while any are in doubt, more crops are averaged."""
    search = MultiScaleSearch(runtime, source, _plate_lattices, octaves=(1, 2, 0))
    grids: dict[Crop, Grid] = {}
    lattices: dict[Crop, Lattice] = {}
    for crop, lattice in search:
        if crop not in grids and (found := decode_plate(crop.density, lattice, crop.dots)):
            (grids[crop], miscounted), lattices[crop] = found, lattice
            if len(grids) == _PLATE_CROPS or (
                _uncertain_cells(_averaged(list(grids.values()))) <= 3 and miscounted < 2
            ):
                break
    if not grids:
        return Reading(bumps := search.bumps(), advice=search.advice(bumps, "for a text code, leave out --layout"))
    typical = _typical(list(grids.values()))
    crop = next(crop for crop in grids if grids[crop] is typical)
    search.claim(crop, lattices[crop], grids[crop].outline)
    return Reading(search.bumps(), bits=as_rows(_averaged(list(grids.values())).bits), cells=grids[crop].pixels)


def read_plate_with_kmeans(runtime: Runtime, source: PictureSource, registration: Registration) -> Reading:
    """The method of Zhang et al. (2018): one pass at full size, then registration and k-means."""
    picture = read_rgb(source)
    density = predict(runtime, picture)
    bits, bumps = decode_with_kmeans(picture, density, registration), density.peaks()[:, :2]
    if bits is None:
        return Reading(bumps, advice="the grid and its four landmarks were not found; try the default decoder")
    return Reading(bumps, bits=as_rows(bits))


def plate_reader(decoder: str, registration: str) -> Callable[[Runtime, PictureSource], Reading]:
    """The reader of 20 × 20 plates that a config or a command names."""
    if registration not in get_args(Registration):
        raise InputError(f"the registration is homography or affine, not {registration!r}")
    if decoder not in ("lattice", "paper"):
        raise InputError(f"the decoder is lattice or paper, not {decoder!r}")
    if decoder == "lattice":
        return read_plate
    return partial(read_plate_with_kmeans, registration=cast(Registration, registration))


def _code_lattices(crop: Crop, search: MultiScaleSearch) -> Iterator[Lattice]:
    """First those that stop at a gap, as between parts. What is left may be a code that is faint or partly hidden."""
    tried: set[tuple[float, ...]] = set()
    for points, bridging in ((crop.bumps, False), (crop.bumps, True), (crop.density.peaks(0, _FAINTEST_BUMP), False)):
        if bridging and not tried:
            continue
        for lattice in find_lattices(search.outside_claims(points)[:, :2], bridging):
            key = len(lattice.cells), *lattice.points.mean(0).round().tolist()
            # A whitened code is about half full, unlike a weave or a perforated sheet.
            if key not in tried and len(lattice.cells) < _FULLEST * _cell_count(lattice):
                yield lattice
            tried.add(key)


def _cell_count(lattice: Lattice) -> float:
    """Of the convex hull of its bumps."""
    hull = cv2.convexHull(lattice.cells.astype("f4"))
    return cv2.contourArea(hull) + cv2.arcLength(hull, closed=True) / 2


def _plate_lattices(crop: Crop) -> Iterator[Lattice]:
    yield from find_lattices(crop.bumps[:, :2])
    if lattice := lattice_between_landmarks(crop.bumps, crop.dots):
        yield lattice
    yield from find_lattices(crop.density.peaks(0, _FAINTEST_BUMP)[:, :2])


def _uncertain_cells(grid: Grid) -> int:
    return int(np.count_nonzero((grid.values > CELL_THRESHOLD * 0.65) & (grid.values < CELL_THRESHOLD * 1.6)))


def _confidence(grid: Grid) -> float:
    """A crop that has lost part of the plate is sure of its zeros, but has fewer ones."""
    return float(grid.values[grid.bits].sum() - _uncertain_cells(grid))


def _alike(grid: Grid, grids: Iterable[Grid]) -> list[Grid]:
    return [other for other in grids if (other.bits == grid.bits).mean() > 0.8]


def _typical(grids: list[Grid]) -> Grid:
    return max(grids, key=lambda grid: (len(_alike(grid, grids)), _confidence(grid)))


def _averaged(grids: list[Grid]) -> Grid:
    """Of the most that agree, which leaves out those that saw the plate shifted or turned."""
    clearest = _typical(grids)
    alike = _alike(clearest, grids)
    weights = [1 / (_uncertain_cells(grid) + 5) for grid in alike]
    return replace(clearest, values=np.average([grid.values for grid in alike], 0, weights))
