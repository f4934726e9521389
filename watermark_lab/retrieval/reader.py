"""Reading a photo's text or plate, by fitting a lattice or by the method of Zhang et al. (2018)."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast, get_args

import numpy as np
from torch import nn

from watermark_lab.errors import InputError
from watermark_lab.images import PictureSource, read_rgb
from watermark_lab.prints.paper_layout import as_rows
from watermark_lab.retrieval.density import predict
from watermark_lab.retrieval.grids import CELL_THRESHOLD, Grid
from watermark_lab.retrieval.kmeans_decoder import Registration, decode_with_kmeans
from watermark_lab.retrieval.lattice import Lattice, find_lattices
from watermark_lab.retrieval.plate_decoder import decode_plate, lattice_between_landmarks
from watermark_lab.retrieval.search import Crop, MultiScaleSearch
from watermark_lab.retrieval.text_decoder import decode_text

_PLATE_CROPS = 3


@dataclass
class Reading:
    """What a photo holds. Points are (x, y) in pixels of the upright photo."""

    bumps: np.ndarray  # every bump seen, with or without a code
    text: str | None = None
    bits: list[str] | None = None  # the code's upright rows; for a text, after error correction
    cells: np.ndarray | None = field(default=None, repr=False)  # (rows, columns, 2): where each bit is
    advice: str | None = None  # what to try, if no code was found


def read_text(network: nn.Module, source: PictureSource) -> Reading:
    """Read the project's error-corrected code."""
    search = MultiScaleSearch(network, source, lambda crop: find_lattices(crop.bumps[:, :2]))
    for crop, lattice in search:
        if found := decode_text(Grid.sample(crop.density, lattice)):
            decoded, grid = found
            return Reading(search.bumps(crop), decoded.text, as_rows(decoded.bits), grid.pixels)
    return Reading(search.bumps(), advice=search.advice("a plate with coloured corners needs --layout paper"))


def read_plate(network: nn.Module, source: PictureSource) -> Reading:
    """Read a 20 × 20 plate. Nothing checks its raw bits, so while any are in doubt, more crops are averaged."""
    search = MultiScaleSearch(network, source, _plate_lattices)
    grids: dict[Crop, Grid] = {}
    for crop, lattice in search:
        if crop not in grids and (found := decode_plate(crop.density, lattice, crop.dots)):
            grids[crop], miscounted = found
            if len(grids) == _PLATE_CROPS or (
                _uncertain_cells(_averaged(list(grids.values()))) <= 3 and miscounted < 2
            ):
                break
    if not grids:
        return Reading(search.bumps(), advice=search.advice("for a text code, leave out --layout"))
    crop = max(grids, key=lambda crop: _confidence(grids[crop]))
    return Reading(search.bumps(crop), bits=as_rows(_averaged(list(grids.values())).bits), cells=grids[crop].pixels)


def read_plate_with_kmeans(network: nn.Module, source: PictureSource, registration: Registration) -> Reading:
    """The method of Zhang et al. (2018): one pass at full size, then registration and k-means."""
    picture = read_rgb(source)
    density = predict(network, picture)
    bits, bumps = decode_with_kmeans(picture, density, registration), density.peaks()[:, :2]
    if bits is None:
        return Reading(bumps, advice="the grid and its four landmarks were not found; try the default decoder")
    return Reading(bumps, bits=as_rows(bits))


def plate_reader(decoder: str, registration: str) -> Callable[[nn.Module, PictureSource], Reading]:
    """The reader of 20 × 20 plates that a config or a command names."""
    if registration not in get_args(Registration):
        raise InputError(f"the registration is homography or affine, not {registration!r}")
    if decoder not in ("lattice", "paper"):
        raise InputError(f"the decoder is lattice or paper, not {decoder!r}")
    if decoder == "lattice":
        return read_plate
    return partial(read_plate_with_kmeans, registration=cast(Registration, registration))


def _plate_lattices(crop: Crop) -> Iterator[Lattice]:
    yield from find_lattices(crop.bumps[:, :2])
    if lattice := lattice_between_landmarks(crop.bumps, crop.dots):
        yield lattice


def _uncertain_cells(grid: Grid) -> int:
    return int(np.count_nonzero((grid.values > CELL_THRESHOLD * 0.65) & (grid.values < CELL_THRESHOLD * 1.6)))


def _confidence(grid: Grid) -> float:
    """A crop that has lost part of the plate is sure of its zeros, but has fewer ones."""
    return float(grid.values[grid.bits].sum() - _uncertain_cells(grid))


def _averaged(grids: list[Grid]) -> Grid:
    """Without those that saw the plate shifted or turned, against the clearest."""
    clearest = max(grids, key=_confidence)
    alike = [grid for grid in grids if (grid.bits == clearest.bits).mean() > 0.8]
    weights = [1 / (_uncertain_cells(grid) + 5) for grid in alike]
    return replace(clearest, values=np.average([grid.values for grid in alike], 0, weights))
