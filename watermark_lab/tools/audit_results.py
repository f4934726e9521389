"""What an audit found: its figures, its verdict, and the page that shows them."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from watermark_lab.arguments import expect
from watermark_lab.errors import InputError
from watermark_lab.stamping.mark import Mark
from watermark_lab.stamping.style import Style
from watermark_lab.tools.html import write_page

# Below either, a viewer overlooks the mark. White text reaches the first at an opacity of about 0.11.
_FAINTEST_ERROR, _LEAST_VISIBILITY = 12, 0.3
_MOST, _SOME, _LITTLE = 0.6, 0.35, 0.15  # the shares at which the verdict changes
_AS_GOOD = 0.02  # variants whose survival differs by less are told apart by how visible they are


@dataclass(frozen=True)
class Example:
    """One crop of a typical photo."""

    clean: np.ndarray
    stamped: np.ndarray
    blind: np.ndarray
    same_mark: np.ndarray


@dataclass(frozen=True, eq=False)
class Variant:
    """Errors are root mean squares against the clean photo, in levels of 255, averaged over the photos."""

    name: str
    style: Style
    photos: int
    visibility: float  # the error that stamping adds, over the whole picture
    detected: float  # the share of the photos in which the detector finds the mark
    stamped_error: float  # this and the next two are taken under the mark
    blind_error: float
    same_mark_error: float | None  # None where no shared mark could be estimated
    trace: float  # the share of the mark's own pattern in what the better remover leaves; smudges do not count
    example: Example

    @property
    def is_visible(self) -> bool:
        return self.stamped_error >= _FAINTEST_ERROR and self.visibility >= _LEAST_VISIBILITY

    @property
    def faced_both_attacks(self) -> bool:
        return self.same_mark_error is not None

    @property
    def survives(self) -> float:
        """The share of the mark's error that the better remover leaves."""
        errors = (error for error in (self.blind_error, self.same_mark_error) if error is not None)
        return min(1.0, min(errors) / self.stamped_error)


@dataclass(frozen=True)
class Audit:
    mark: Mark
    side: int
    variants: list[Variant]  # the first is the style as given

    @property
    def verdict(self) -> str:
        given = self.variants[0]
        if not given.is_visible:
            return "Your mark is too faint or too small to protect a picture."
        if given.trace >= _MOST and given.trace * given.stamped_error >= _FAINTEST_ERROR:
            finding = "Your mark mostly resists " + ("these removers" if given.faced_both_attacks else "blind removal")
        elif given.trace >= _SOME:
            finding = "Your mark can be weakened, but traces of it stay"
        elif given.survives >= _SOME:
            finding = "Your mark is mostly removable, although that leaves smudges"
        elif given.survives >= _LITTLE:
            finding = "Your mark is mostly removable"
        else:
            finding = "Your mark can be removed almost without a trace"
        return finding + ("." if given.faced_both_attacks else "; the stronger attack could not run.")

    @property
    def ranked(self) -> list[Variant]:
        """The variants that can be compared. One that was spared an attack, or cannot be seen, only seems to resist."""
        visible = [variant for variant in self.variants if variant.is_visible]
        return [variant for variant in visible if variant.faced_both_attacks] or visible

    def why_unranked(self, variant: Variant) -> str | None:
        if variant in self.ranked:
            return None
        return "the same-mark attack could not run on it" if variant.is_visible else "it is too faint or too small"

    @property
    def best(self) -> Variant:
        """Of the ranked variants, or the most visible one if there are none."""
        given = self.variants[0]
        if not (ranked := self.ranked):
            return max(self.variants, key=lambda variant: variant.visibility)
        # A fainter mark may survive in a larger share, and yet leave less behind.
        least = given.survives * given.stamped_error if given in ranked else 0
        no_weaker = [variant for variant in ranked if variant.survives * variant.stamped_error >= least]
        most = max(variant.survives for variant in no_weaker)
        contenders = (variant for variant in no_weaker if variant.survives >= most - _AS_GOOD)
        return min(contenders, key=lambda variant: variant.visibility)

    def command(self, paths: Sequence[str | os.PathLike[str]] = ("PHOTOS",)) -> str:
        """The `stamp` command of the best variant, quoted for a POSIX shell."""
        words = ["watermark-lab", "stamp", *map(str, paths), "--out", "stamped"]
        for name, value in vars(self.mark).items():
            if isinstance(value, str | os.PathLike):
                words += [f"--{name}", os.fspath(value)]
            elif value is not None:
                words += [f"--{name}", f"#{bytes(self.mark.ink).hex()}" if name == "colour" else "LOGO"]
        for name, value in asdict(self.best.style).items():
            if name == "opacity" or value != getattr(Style, name):
                words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
        return shlex.join(words)

    def figures(self) -> dict[str, object]:
        measures = ("visibility", "detected", "stamped_error", "blind_error", "same_mark_error", "survives", "trace")
        variants = [
            {"name": variant.name, "style": asdict(variant.style), "photos": variant.photos}
            | {name: (value := getattr(variant, name)) and round(value, 3) for name in measures}
            | {"ranked": variant in self.ranked}
            for variant in self.variants
        ]
        return {"verdict": self.verdict, "best": self.best.name, "side": self.side, "variants": variants}

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        paths: Sequence[str | os.PathLike[str]] = ("PHOTOS",),
        overwrite: bool = False,
    ) -> None:
        """Write one HTML page that needs no other file. `paths` stand in its `stamp` command."""
        expect("path", path, str | os.PathLike, "a path")
        if Path(path).exists() and not overwrite:
            raise InputError(f"{path} exists; pass overwrite=True to replace it")
        write_page(Path(path), "audit_page.html", audit=self, command=self.command(paths))
