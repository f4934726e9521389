"""Remove visible watermarks."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from watermark_lab.boxes import box_area, box_around, box_intersection
from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, Picture, PictureSource, as_source
from watermark_lab.nn.weights import load_network
from watermark_lab.removal.inference import Remover, Restoration
from watermark_lab.removal.masked import restore_masked
from watermark_lab.tools.detect import HINT_SCORE, Detection, detect_page, load_detector
from watermark_lab.tools.masks import Masks, Region, masks_from, masks_of
from watermark_lab.tools.pictures import Edited, EditedPage, Pictures, one_or_all

if TYPE_CHECKING:
    from watermark_lab.removal.same_mark import SharedMark
    from watermark_lab.removal.same_mark.known_mark import KnownMark
    from watermark_lab.stamping.mark import Colour

UNSURE = "it may be marked, but that is too doubtful to change it; if it is, give a mask"
NOTHING_REMOVED = "nothing was found to remove"
STILL_SEEN = "a mark is still seen"
OTHER_MARK = "the given mark was not found, but the picture seems to be marked"


@dataclass
class PageRemoval(EditedPage):
    boxes: np.ndarray  # N×4, xyxy
    method: str | None = None  # "blind", "mask", "logo", "text", "pair" or "same-mark"; None for a clean picture
    matte: np.ndarray | None = None  # uint8: the opacity of what was removed
    guessed: bool = False  # an opaque part was filled in, not recovered
    reason: str | None = None  # why a person should look at the result

    @property
    def watermarked(self) -> bool:
        return self.method is not None

    @property
    def review(self) -> bool:
        return self.reason is not None

    @property
    def changed(self) -> bool:
        return self.picture.is_changed


@dataclass
class Removal(Edited):
    """What is true of any page is true of the file. `pixels` and `matte` are those of the first page."""

    pages: Sequence[PageRemoval]

    @property
    def boxes(self) -> np.ndarray:
        return np.vstack([page.boxes for page in self.pages])

    @property
    def method(self) -> str | None:
        return next((page.method for page in self.pages if page.method), None)

    @property
    def matte(self) -> np.ndarray | None:
        return self.pages[0].matte

    @property
    def reason(self) -> str | None:
        return next((page.reason for page in self.pages if page.reason), None)

    @property
    def review(self) -> bool:
        return self.reason is not None

    @property
    def guessed(self) -> bool:
        return any(page.guessed for page in self.pages)

    @property
    def watermarked(self) -> bool:
        return self.method is not None

    @property
    def changed(self) -> bool:
        return any(page.changed for page in self.pages)

    @property
    def summary(self) -> str:
        if not self.watermarked:
            return "clean"
        if self.review:
            return f"review: {self.reason}"
        return "removed" + "; an opaque part was filled in, so it is a guess" * self.guessed


@dataclass(frozen=True)
class Evidence:
    """What a user knows about the mark, as `remove` takes it. `roots` are the folders that one of masks mirrors."""

    mask: AnyPicture | None = None
    region: Region | None = None
    logo: AnyPicture | None = None
    text: str | None = None
    colour: Colour | None = None
    font: str | Path | None = None
    pair: Sequence[AnyPicture] | None = None
    same_mark: bool = False
    roots: Sequence[str | os.PathLike[str]] = ()

    def __post_init__(self) -> None:
        if len(given := self._given()) > 1:
            raise InputError(f"--{given[0]} and --{given[1]} are different ways to find the mark; give one")
        if self.text is None and (self.colour is not None or self.font is not None):
            raise InputError("--colour and --font go with --text")

    @property
    def kind(self) -> str:
        return next(iter(self._given()), "blind")

    def masks(self) -> Masks | None:
        if self.region is not None:
            return masks_of(self.region)
        return None if self.mask is None else masks_from(self.mask, self.roots)

    def known_mark(self) -> KnownMark | None:
        if self.kind not in ("logo", "text", "pair"):
            return None
        from watermark_lab.tools.known_mark import known_mark  # SciPy would slow every start

        return known_mark(self.logo, self.text, self.colour, self.font, self.pair)

    def _given(self) -> list[str]:
        names = [name for name in ("mask", "region", "logo", "text", "pair") if getattr(self, name) is not None]
        return names + ["same-mark"] * bool(self.same_mark)


def remove(
    pictures: Pictures,
    *,
    mask: AnyPicture | None = None,
    region: Region | None = None,
    logo: AnyPicture | None = None,
    text: str | None = None,
    colour: Colour | None = None,
    font: str | Path | None = None,
    pair: Sequence[AnyPicture] | None = None,
    same_mark: bool = False,
    weights: str | Path | None = None,
    detector_weights: str | Path | None = None,
    device: str = "auto",
) -> Removal | list[Removal]:
    """A picture without its watermark; a list for a folder or several pictures. `Removal.save` writes it.

    At most one of these says more about the mark:

    - `mask` (a picture, or a folder paired by name) or `region` (a box, as shares of the picture) says where it is.
    - `logo`, `text` with its `colour` and `font`, or a `pair` of a clean and a marked picture says what it looks like.
    - `same_mark` estimates it from all the pictures; if that fails, a warning says why and each is treated alone.
    """
    roots = [pictures] if isinstance(pictures, str | os.PathLike) else []
    evidence = Evidence(mask, region, logo, text, colour, font, pair, same_mark, roots)
    pipeline = RemovalPipeline(evidence, weights, detector_weights, device)

    def remove_all(given: Iterable[AnyPicture]) -> Iterator[Removal]:
        sources: Iterable[PictureSource] = map(as_source, given)
        if same_mark and (failure := pipeline.learn(sources := list(sources))):
            warnings.warn(failure, stacklevel=4)
        return map(pipeline.remove, sources)

    return one_or_all(pictures, remove_all)


class RemovalPipeline:
    """Detection and then removal, with the models loaded, for a stream of pictures."""

    def __init__(
        self,
        evidence: Evidence | None = None,
        weights: str | Path | None = None,
        detector_weights: str | Path | None = None,
        device: str = "auto",
    ) -> None:
        evidence = evidence or Evidence()
        self._kind, self._masks, self._known_mark = evidence.kind, evidence.masks(), evidence.known_mark()
        self.detector = load_detector(detector_weights, device)
        self.remover = (_shipped_remover if weights is None else _load_remover)(weights, device)
        self.shared_mark: SharedMark | None = None

    def learn(self, pictures: Iterable[PictureSource]) -> str | None:
        """Estimate the mark that these pictures share, for `remove` to use; or return why that failed."""
        # Imported here, since SciPy's solvers would slow every start.
        from watermark_lab.removal.same_mark import NoSharedMarkError
        from watermark_lab.tools.shared_mark import estimate_shared_mark

        try:
            self.shared_mark = estimate_shared_mark(pictures, self.detector)
        except NoSharedMarkError as error:
            return f"No shared mark: {error}. Each picture is treated alone."
        return None

    def remove(self, source: PictureSource) -> Removal:
        return Removal([self._remove_from_page(picture) for picture in Picture.each_page(source)])

    def mend(self, removal: Removal, erase: np.ndarray, spare: np.ndarray) -> Removal:
        """On the first page, also remove what the boolean mask `erase` covers, and put back what `spare` does."""
        page, *others = removal.pages
        picture, pixels = Picture(page.picture.source), page.picture.rgb()
        mended = Restoration(pixels, np.zeros(erase.shape, np.uint8), guessed=False)
        if erase.any():
            mended = restore_masked(self.remover, pixels, erase)
        np.copyto(mended.pixels, picture.rgb(), where=spare[..., None])
        mended.matte = np.maximum(mended.matte, 0 if page.matte is None else page.matte) * ~spare
        mended.guessed |= page.guessed
        boxes = np.vstack([page.boxes, box_around(erase)])
        return Removal([self._checked(picture, mended, boxes, "mask"), *others])

    def _remove_from_page(self, picture: Picture) -> PageRemoval:
        if self._masks:
            mask = self._masks(picture)
            return self._checked(picture, restore_masked(self.remover, picture.rgb(), mask), box_around(mask), "mask")
        if self._known_mark:
            return self._remove_known(picture, self._known_mark)

        if self.shared_mark and (unblended := self.shared_mark.unblend(picture.rgb())):
            # A picture may carry a mark of its own beside the shared one. Alone, it may score lower than it did.
            before, after = (
                self._sure_boxes(detect_page(self.detector, x)) for x in (picture.source, unblended.pixels)
            )
            apart = box_intersection(before, unblended.box) < 0.1 * box_area(before)
            others = after[~unblended.covers(after)]
            is_new = ~(box_intersection(before[:, None], others) > box_area(before)[:, None] / 2).any(axis=1)
            others = np.vstack([others, before[apart & is_new]])
            restoration = self.remover.restore(unblended.pixels, others)
            np.maximum(restoration.matte, unblended.matte, out=restoration.matte)
            restoration.guessed |= unblended.guessed
            return self._checked(picture, restoration, np.vstack([unblended.box, others]), "same-mark")

        found = detect_page(self.detector, picture.source)
        if len(boxes := self._sure_boxes(found)):
            return self._checked(picture, self.remover.restore(picture.rgb(), boxes), boxes, "blind")
        picture.release()
        return (
            PageRemoval(picture, found.boxes, "blind", reason=UNSURE)
            if found.watermarked
            else PageRemoval(picture, boxes)
        )

    def _remove_known(self, picture: Picture, mark: KnownMark) -> PageRemoval:
        found = detect_page(self.detector, picture.source, HINT_SCORE)
        # A pair's colours were measured in a picture, and need no converting.
        profile = None if self._kind == "pair" else picture.decoded.info.get("icc_profile")
        if unblended := mark.unblend(picture.rgb(), found.boxes, profile):
            restoration = Restoration(unblended.pixels, unblended.matte, unblended.guessed)
            return self._checked(picture, restoration, unblended.box, self._kind)
        picture.release()
        if found.watermarked:
            return PageRemoval(picture, found.boxes[:1], self._kind, reason=OTHER_MARK)
        return PageRemoval(picture, found.boxes[:0])

    def _sure_boxes(self, found: Detection) -> np.ndarray:
        return found.boxes[found.scores >= self.detector.removal_threshold]

    def _checked(self, picture: Picture, restoration: Restoration, boxes: np.ndarray, method: str) -> PageRemoval:
        """Paints the restoration into the picture, and looks at it again."""
        picture.paint(restoration.pixels)
        picture.release()
        if not picture.is_changed:
            return PageRemoval(picture, boxes, method, restoration.matte, reason=NOTHING_REMOVED)
        left = detect_page(self.detector, restoration.pixels).boxes
        if method == "mask":  # What lies outside it was meant to stay.
            left = left[(box_intersection(left, boxes[:, None]) > box_area(left) / 2).any(axis=0)]
        reason = STILL_SEEN if len(left) else None
        return PageRemoval(picture, boxes, method, restoration.matte, restoration.guessed, reason)


def _load_remover(weights: str | Path | None, device: str) -> Remover:
    return Remover(load_network("removal", weights, device))


_shipped_remover = cache(_load_remover)
