"""Reading a photo's text or plate, by the project's method or by the paper's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast, get_args

import numpy as np
from torch import nn

from watermark_lab.errors import InputError
from watermark_lab.images import PictureSource, read_rgb
from watermark_lab.prints import code
from watermark_lab.prints.paper_layout import as_rows
from watermark_lab.retrieval.density import predict
from watermark_lab.retrieval.grids import CELL_THRESHOLD, Grid
from watermark_lab.retrieval.lattice import Lattice, find_lattices
from watermark_lab.retrieval.paper_decoder import Registration, decode_as_in_paper
from watermark_lab.retrieval.plate_decoder import decode_plate, lattice_between_landmarks
from watermark_lab.retrieval.search import Look, Search
from watermark_lab.retrieval.text_decoder import decode_text

_PLATE_LOOKS = 3


@dataclass(frozen=True)
class Reading:
    """What a photo holds. Points are (x, y) in pixels of the upright photo."""

    bumps: np.ndarray  # every bump seen, with or without a code
    text: str | None = None
    bits: list[str] | None = None  # the code's upright rows; for a text, after error correction
    cells: np.ndarray | None = field(default=None, repr=False)  # (rows, columns, 2): where each bit is
    advice: str | None = None  # what to try, if no code was found


def read_text(network: nn.Module, source: PictureSource) -> Reading:
    """Read the project's error-corrected code."""
    search = Search(network, source, lambda look: find_lattices(look.bumps[:, :2]))
    for look, lattice in search:
        if found := decode_text(Grid.sample(look.density, lattice)):
            text, grid = found
            return Reading(search.bumps(look), text, as_rows(code.encode(text, len(grid.values))), grid.pixels)
    return Reading(search.bumps(), advice=search.advice("a plate with coloured corners needs --layout paper"))


def read_plate(network: nn.Module, source: PictureSource) -> Reading:
    """Read the paper's plate. Nothing checks its raw bits, so while any are in doubt, more looks are averaged."""
    search = Search(network, source, _plate_lattices)
    grids: dict[Look, Grid] = {}
    for look, lattice in search:
        if look not in grids and (found := decode_plate(look.density, lattice, look.dots)):
            grids[look], miscounted = found
            if len(grids) == _PLATE_LOOKS or (_doubtful(_averaged(list(grids.values()))) <= 3 and miscounted < 2):
                break
    if not grids:
        return Reading(search.bumps(), advice=search.advice("for a text code, leave out --layout"))
    look = max(grids, key=lambda look: _clarity(grids[look]))
    return Reading(search.bumps(look), bits=as_rows(_averaged(list(grids.values())).bits), cells=grids[look].pixels)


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


def _plate_lattices(look: Look) -> Iterator[Lattice]:
    yield from find_lattices(look.bumps[:, :2])
    if lattice := lattice_between_landmarks(look.bumps, look.dots):
        yield lattice


def _doubtful(grid: Grid) -> int:
    return int(np.count_nonzero((grid.values > CELL_THRESHOLD * 0.65) & (grid.values < CELL_THRESHOLD * 1.6)))


def _clarity(grid: Grid) -> float:
    """A look that has lost part of the plate is sure of its zeros, but has fewer ones."""
    return float(grid.values[grid.bits].sum() - _doubtful(grid))


def _averaged(grids: list[Grid]) -> Grid:
    """Without those that saw the plate shifted or turned, against the clearest."""
    clearest = max(grids, key=_clarity)
    alike = [grid for grid in grids if (grid.bits == clearest.bits).mean() > 0.8]
    weights = [1 / (_doubtful(grid) + 5) for grid in alike]
    return replace(clearest, values=np.average([grid.values for grid in alike], 0, weights))
