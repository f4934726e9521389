"""Choosing a code's face, shape and pitch together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from watermark_lab.prints import sizes
from watermark_lab.prints.meshes import MeshError, Part
from watermark_lab.prints.paper_layout import bump_offsets
from watermark_lab.prints.placement import Footprint, Placer, placers
from watermark_lab.prints.sites import INSIDE_COST, Site, Sites, project
from watermark_lab.prints.small_code import Shape

NOZZLE = 0.4  # mm
NOZZLE_RANGE = (0.2, 2.0)
PITCH_RANGE = (0.8, 20.0)
# In nozzles. The finest leaves a loop in each bump and a line between them. Above the widest, a code only grows.
_FINEST, _WIDEST = 3.75, 5.0
_TIGHT_MARGIN = 0.8  # pitches beyond the outer centres, where a whole pitch does not fit
_PITCH_COST = 1.2  # for the whole of the widest pitch. So the finest on top is still better than the widest on a wall.
_TIGHT_COST = 0.05
_TIE = 0.01


@dataclass(frozen=True)
class Fit:
    """Where a code goes, and how large."""

    placer: Placer
    site: Site
    shape: Shape
    pitch: float
    cost: float

    @property
    def is_inside(self) -> bool:
        return self.cost >= INSIDE_COST

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The surface's point, normal and face under each cell."""
        return project(self.placer.assembly.mesh, self.site, bump_offsets(np.ones(self.shape)) * self.pitch)

    def with_room_below(
        self, label: Footprint, clearance: float, shapes: Sequence[Shape], pitches: Sequence[float]
    ) -> Fit | None:
        """The best fit that leaves room for a label, `clearance` pitches from the last row, and is as well seen."""

        def both(shape: Shape, pitch: float, margin: float) -> Footprint:
            alone = _footprint(shape, pitch, margin)
            return Footprint(max(alone.width, label.width), alone.height + clearance * pitch + label.height, pitch)

        found = _best_fit(self.placer, shapes, pitches, both)
        if found is None or found.is_inside > self.is_inside:
            return None
        up = np.array([[0, -(clearance * found.pitch + label.height) / 2]])
        centre = project(self.placer.assembly.mesh, found.site, up)[0][0]
        return replace(found, site=Site(centre, found.site.axes))


def printable_pitches(nozzle: float) -> list[float]:
    """From the widest down."""
    return np.unique((nozzle * np.linspace(_FINEST, _WIDEST, 11)).round(2).clip(PITCH_RANGE[0]))[::-1].tolist()


def fit(parts: Sequence[Part], shapes: Sequence[Shape], pitches: Sequence[float], at: np.ndarray | None) -> Fit:
    """On the largest group of parts that has room: the best face, and there the first of the pitches that fits."""
    searches = placers(parts, at)
    if found := _first_fit(searches, shapes, pitches):
        return found
    extents = ("{:.3g} × {:.3g}".format(*_footprint(shape, pitches[-1], _TIGHT_MARGIN).size) for shape in shapes)
    place = "off the bed" if at is None else "around --at"
    options = [
        *_what_would_fit(searches, shapes, pitches[-1]),
        "leave out the mesh to make a separate tag" if at is None else "leave out --at to search the part",
    ]
    raise MeshError(
        f"no room: the code needs a smooth, open {' or '.join(extents)} mm {place}; {', or '.join(options)}"
    )


def _footprint(shape: Shape, pitch: float, margin: float) -> Footprint:
    return Footprint((shape[1] - 1) * pitch, (shape[0] - 1) * pitch, margin * pitch)


def _first_fit(searches: Sequence[Placer], shapes: Sequence[Shape], pitches: Sequence[float]) -> Fit | None:
    return next(filter(None, (_best_fit(placer, shapes, pitches) for placer in searches)), None)


def _best_fit(
    placer: Placer,
    shapes: Sequence[Shape],
    pitches: Sequence[float],
    footprint: Callable[[Shape, float, float], Footprint] = _footprint,
) -> Fit | None:
    """Branch and bound: a finer pitch is only tried on sites that could still be the better choice."""
    steps = [(pitch, 1.0, _PITCH_COST * (1 - pitch / pitches[0])) for pitch in pitches]
    steps.append((pitches[-1], _TIGHT_MARGIN, steps[-1][2] + _TIGHT_COST))
    ways = [(shape, turned) for shape in shapes for turned in (False, True) if not turned or shape[0] != shape[1]]
    best: Fit | None = None
    possible: dict[tuple[Shape, bool], Sites] = {}
    for (pitch, margin, penalty), (shape, turned) in product(steps, ways):
        if not placer.could_hold(footprint(shape, pitch, margin)):
            continue
        below = np.inf if best is None else best.cost - penalty - _TIE
        if (shape, turned) not in possible:
            sites = placer.sites[placer.sites.costs < below]
            least = footprint(shape, pitches[-1], _TIGHT_MARGIN)
            possible[shape, turned] = placer.roughly_fitting(sites.turned() if turned else sites, least)
        if found := placer.best(possible[shape, turned], footprint(shape, pitch, margin), below):
            best = Fit(placer, found[0], shape, pitch, found[1] + penalty)
    return best


def _what_would_fit(searches: Sequence[Placer], shapes: Sequence[Shape], pitch: float) -> list[str]:
    options = []
    smaller = (other for other in reversed(sizes.SIZES) if other[0] < shapes[0])
    if shorter := next((other for other in smaller if _first_fit(searches, other, [pitch])), None):
        digits, capitals, others = (sizes.capacity(shorter[0], like) for like in "1Aa")
        kinds = f"{digits} digits, {capitals} capitals or {others} other " if digits > others else f"{others} "
        options.append(f"a text of up to {kinds}bytes would fit")
    finer = np.unique(np.geomspace(PITCH_RANGE[0], pitch, 8).round(1))[::-1]
    if fitting := next((each for each in finer[finer < pitch] if _first_fit(searches, shapes, [each])), None):
        nozzle = np.floor(fitting / _FINEST * 20 + 1e-6) / 20
        options.append(f"this text would fit with --pitch {fitting:g}, for a nozzle of up to {nozzle:g} mm")
    return options
