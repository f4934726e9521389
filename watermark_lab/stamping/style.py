"""The choices that an owner makes when stamping."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral, Real

from watermark_lab.arguments import expect
from watermark_lab.errors import InputError

# How far across and down the free space the mark goes.
ANCHORS = {
    "centre": (0.5, 0.5),
    "top": (0.5, 0),
    "bottom": (0.5, 1),
    "top-left": (0, 0),
    "top-right": (1, 0),
    "bottom-left": (0, 1),
    "bottom-right": (1, 1),
}
PLACES = (*ANCHORS, "detail", "random")


@dataclass(frozen=True)
class Style:
    """`size` is the mark's longer side as a share of the picture's; `angle` is in degrees, anticlockwise."""

    opacity: float = 0.5
    size: float | None = None
    place: str = "centre"
    angle: float | None = None
    tile: bool = False
    harden: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_types()
        for name, share in (("opacity", self.opacity), ("size", self.share)):
            if not 0 < share <= 1:
                raise InputError(f"the {name} must be above 0 and at most 1, not {share}")
        if self.place not in PLACES:
            raise InputError(f"the place must be one of {', '.join(PLACES)}, not {self.place!r}")
        if not math.isfinite(self.degrees):
            raise InputError(f"the angle must be a number, not {self.angle}")

    def _check_types(self) -> None:
        """NumPy's scalars pass too, and become Python's, so that a style can be written as JSON or as a command."""
        expect("opacity", self.opacity, Real, "a number")
        expect("size", self.size, Real | None, "a number")
        expect("angle", self.angle, Real | None, "a number of degrees")
        expect("place", self.place, str, f"one of {', '.join(PLACES)}")
        expect("seed", self.seed, Integral, "a whole number")
        for name, flag in (("tile", self.tile), ("harden", self.harden)):
            if not (isinstance(flag, Hashable) and flag in (False, True)):
                expect(name, flag, bool, "True or False")
        kinds = {"opacity": float, "size": float, "angle": float, "tile": bool, "harden": bool, "seed": int}
        for name, kind in kinds.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, kind(value))

    @property
    def share(self) -> float:
        return (0.25 if self.tile else 0.4) if self.size is None else self.size

    @property
    def degrees(self) -> float:
        return (30 if self.tile else 0) if self.angle is None else self.angle
