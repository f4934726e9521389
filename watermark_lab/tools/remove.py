"""Remove visible watermarks."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from watermark_lab.boxes import box_area, box_around, box_intersection
from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, Picture, PictureSource, as_source, upright_size
from watermark_lab.nn.weights import load_network
from watermark_lab.removal.inference import Remover, Restoration
from watermark_lab.removal.masked import restore_masked
from watermark_lab.tools.detect import Detection, detect_page, load_detector
from watermark_lab.tools.pictures import Edited, EditedPage, Pictures, one_or_all

if TYPE_CHECKING:
    from watermark_lab.removal.same_mark import SharedMark

UNSURE = "it may be marked, but that is too doubtful to change it; if it is, give a mask"
NOTHING_REMOVED = "nothing was found to remove"
STILL_SEEN = "a mark is still seen"


@dataclass
class PageRemoval(EditedPage):
    boxes: np.ndarray  # N×4, xyxy
    method: str | None = None  # "blind", "mask" or "same-mark"; None for a clean picture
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


def remove(
    pictures: Pictures,
    *,
    mask: AnyPicture | None = None,
    same_mark: bool = False,
    weights: str | Path | None = None,
    detector_weights: str | Path | None = None,
    device: str = "auto",
) -> Removal | list[Removal]:
    """A picture without its watermark; a list for a folder or several pictures. `Removal.save` writes it.

    `mask` says where the mark is, and nothing else is changed. With `same_mark`, the mark is first estimated from all
    the pictures together; if that fails, a warning says why and each is treated alone.
    """
    pipeline = RemovalPipeline(mask, weights, detector_weights, device)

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
        mask: AnyPicture | None = None,
        weights: str | Path | None = None,
        detector_weights: str | Path | None = None,
        device: str = "auto",
    ) -> None:
        self.mask = None if mask is None else _read_mask(as_source(mask))
        self.detector = load_detector(detector_weights, device)
        self.remover = (_shipped_remover if weights is None else _load_remover)(weights, device)
        self.shared_mark: SharedMark | None = None

    def learn(self, pictures: Iterable[PictureSource]) -> str | None:
        """Estimate the mark that these pictures share, for `remove` to use; or return why that failed."""
        # Imported here, since SciPy's solvers would slow every start.
        from watermark_lab.removal.same_mark import NoSharedMarkError
        from watermark_lab.tools.shared_mark import estimate_shared_mark

        if self.mask is not None:
            raise InputError("--same-mark finds the mark itself, so it takes no --mask")
        try:
            self.shared_mark = estimate_shared_mark(pictures, self.detector)
        except NoSharedMarkError as error:
            return f"No shared mark: {error}. Each picture is treated alone."
        return None

    def remove(self, source: PictureSource) -> Removal:
        return Removal([self._remove_from_page(picture) for picture in Picture.each_page(source)])

    def _remove_from_page(self, picture: Picture) -> PageRemoval:
        if self.mask is not None:
            if (size := upright_size(picture.source)) != self.mask.shape[::-1]:
                name = f"page {picture.page.number}" if picture.page and picture.page.number else "the picture"
                raise InputError("{} is {} x {}, but the mask is {} x {}".format(name, *size, *self.mask.shape[::-1]))
            boxes = box_around(self.mask)
            return self._checked(picture, restore_masked(self.remover, picture.rgb(), self.mask), boxes, "mask")

        if self.shared_mark and (unblended := self.shared_mark.unblend(picture.rgb())):
            # A picture may carry a mark of its own beside the shared one.
            boxes = self._sure_boxes(detect_page(self.detector, unblended.pixels))
            others = boxes[~unblended.covers(boxes)]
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
            left = left[box_intersection(left, boxes) > box_area(left) / 2]
        reason = STILL_SEEN if len(left) else None
        return PageRemoval(picture, boxes, method, restoration.matte, restoration.guessed, reason)


def _read_mask(source: PictureSource) -> np.ndarray:
    """Bright on black, or anything on a transparent background."""
    if isinstance(source, np.ndarray) and source.dtype == bool:
        source = source.view(np.uint8)
    picture = Picture(source)
    samples = np.atleast_3d(picture.pixels)
    is_cut_out = samples.shape[2] in (2, 4) and samples[..., -1].min() < samples[..., -1].max() / 2
    strength = samples[..., -1] if is_cut_out else np.maximum.reduce(cv2.split(picture.rgb()))
    if not strength.any():
        raise InputError(f"{picture.path or 'the mask'}: marks nothing; paint the watermark white on black")
    return strength > strength.max() // 8  # above a JPEG's ringing


def _load_remover(weights: str | Path | None, device: str) -> Remover:
    return Remover(load_network("removal", weights, device))


_shipped_remover = cache(_load_remover)
