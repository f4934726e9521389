"""Marks as they come on the web: a new one for every sample, in any font, colour, style and layout."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from watermark_lab.datasets import styles, wording
from watermark_lab.datasets.augmentation import into_new_scenes
from watermark_lab.datasets.designs import Designer
from watermark_lab.datasets.layouts import SHARES, TILED, Layouts, Overlay
from watermark_lab.datasets.patterns import Lettering, logos_in
from watermark_lab.datasets.sample import Kind, Sample
from watermark_lab.datasets.scenery import with_sign
from watermark_lab.datasets.splitting import split_by_name
from watermark_lab.marks.blending import overlap
from watermark_lab.marks.fonts import all_fonts, icons
from watermark_lab.sampling import SPLITS, Split, choose, log_uniform

_GAP = 0.05  # of a picture's side, between marks; nearer ones could not be told from the parts of one
_LEAST_CHANGE = (0.025, 0.06)  # mean under a mark, from 0 to 1, at which it shows on a flat and on a busy scene
_UNSEEN = 0.03  # a paint this near to the colour below it
_SIGNS = 0.08  # the share of photos that get one
_PICTURE_SIDES = (380, 580)  # of a square as large as the picture that a crop is from
_TRIES = 3


class WildRecipe:
    def __init__(self, fonts: str | None = None, logos: str | None = None, restage: float | None = None) -> None:
        """`restage` is the share of training photos that are shrunk, tilted and recoloured into new scenes."""
        self.restage, self.into_new_scene = restage or 0, into_new_scenes()
        own_fonts = split_by_name(all_fonts(fonts), lambda font: font.name, held_out=0.05)
        symbols = split_by_name(icons(), lambda symbol: symbol[1], held_out=0.05)
        own_logos = split_by_name(logos_in(logos) if logos else (), lambda path: path.name)
        forms = wording.BRANDS + wording.CAPTIONS
        self.designers = {
            split: Designer(Lettering(own_fonts[split], symbols[split], forms), own_logos[split]) for split in SPLITS
        }

    def mark(self, photo: np.ndarray, marks: int, split: Split, rng: np.random.Generator) -> Sample:
        return self.mark_as(self.staged(photo, split, rng), "photos", marks, split, rng)

    def mark_as(self, picture: np.ndarray, kind: Kind, marks: int, split: Split, rng: np.random.Generator) -> Sample:
        """With up to that many marks, of those that this kind of picture carries."""
        overlays = (self.overlay(kind, picture.shape[:2], number, split, rng) for number in range(marks))
        return as_published(lay(picture, kind, overlays), rng)

    def staged(self, photo: np.ndarray, split: Split, rng: np.random.Generator) -> np.ndarray:
        if split != "train":
            return photo
        if rng.random() < _SIGNS:
            photo = with_sign(photo, self.designers[split].lettering, rng)
        return self.into_new_scene(photo, rng) if rng.random() < self.restage else photo

    def overlay(self, kind: Kind, size: Sequence[int], number: int, split: Split, rng: np.random.Generator) -> Overlay:
        """Mark `number` of a picture of that (height, width). Only the first may be tiled."""
        shares = {layout: share for layout, share in SHARES[kind].items() if not (number and layout in TILED)}
        layouts = Layouts(self.designers[split], tuple(size), (size[0] * size[1]) ** 0.5, rng)
        return getattr(layouts, choose(rng, shares))()

    def cropped_overlay(
        self, kind: Kind, size: tuple[int, int], thickness: int, rng: np.random.Generator
    ) -> tuple[Overlay, np.ndarray]:
        """A training mark in a crop of that (height, width), and the crop's place in its picture, from 0 to 1.

        A few tries are made at a mark that is `thickness` pixels thick.
        """
        unit, oblong = rng.uniform(*_PICTURE_SIDES), log_uniform(rng, 0.8, 1.25)
        whole = np.maximum((unit / oblong, unit * oblong), size).astype(int)
        for _ in range(_TRIES):
            layout = choose(rng, SHARES[kind])
            marked = size if layout in TILED else whole.tolist()
            overlay = getattr(Layouts(self.designers["train"], tuple(marked), unit, rng), layout)()
            if min(overlay.layer.shape[:2]) >= thickness:
                break
        if overlay.tiled:
            return overlay, rng.random(2)
        # At inference the network sees a margin around the mark, so crops reach a little beyond it too.
        start, room = np.array([overlay.y, overlay.x]), whole - size
        low, high = np.sort([start - 12, start + overlay.layer.shape[:2] + 12 - size], axis=0).clip(0, room)
        corner = rng.integers(low, high + 1)
        return overlay.moved(-int(corner[1]), -int(corner[0])), corner / np.maximum(room, 1)


def lay(picture: np.ndarray, kind: Kind, overlays: Iterable[Overlay]) -> Sample:
    """A mark that would touch an earlier one is left out."""
    sample, gap = Sample.unmarked(picture, kind), int(_GAP * (picture.shape[0] * picture.shape[1]) ** 0.5)
    for overlay in overlays:
        if sample.is_free(overlay.x, overlay.y, overlay.layer.shape, gap):
            _add_visibly(sample, overlay)
        if overlay.tiled:
            break
    return sample


def lay_on_crop(crop: np.ndarray, kind: Kind, overlay: Overlay) -> Sample:
    """The mark's box is its whole one, which may reach beyond the crop."""
    sample, (rows, columns) = lay(crop, kind, [overlay]), overlay.layer.shape[:2]
    whole = np.array([overlay.x, overlay.y, overlay.x + columns, overlay.y + rows], np.float32)
    sample.boxes = np.where(np.r_[whole[:2] < 0, whole[2:] > crop.shape[1::-1]], whole, sample.boxes)
    return sample


def as_published(sample: Sample, rng: np.random.Generator, with_clean: bool = True) -> Sample:
    """Often compressed after marking. The clean picture is too, so that the two differ only by the mark."""
    if rng.random() < 0.55:
        quality = int(rng.triangular(50, 90, 97))
        sample.marked = through_jpeg(sample.marked, quality)
        if with_clean:
            sample.clean = through_jpeg(sample.clean, quality)
    return sample


def through_jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def _add_visibly(sample: Sample, overlay: Overlay) -> None:
    """Nobody marks a white sky in white, and a label on what cannot be seen teaches false alarms."""
    layer, opacity = overlay.layer, overlay.opacity
    in_picture, in_layer = overlap(sample.mask.shape, layer.shape, overlay.x, overlay.y)
    step = max(1, min(sample.mask[in_picture].shape) // 20)
    under, part = sample.marked[in_picture][::step, ::step] / np.float32(255), layer[in_layer][::step, ::step]
    least = np.interp(np.abs(np.diff(under[..., 1])).sum() / under[..., 1].size, (0, 0.04), _LEAST_CHANGE)
    coverage, area = part[..., 3], part[..., 3].sum()
    change = cv2.transform(np.abs(part[..., :3] - part[..., 3:] * under), np.full((1, 3), 1 / 3))
    needed = float(least * area / (change.sum() + 1e-6))
    if needed <= max(opacity, 0.6) and coverage[change < _UNSEEN * coverage].sum() < 0.45 * area:
        opacity = max(opacity, needed)
    else:
        light_scene = (under[..., 1] * coverage).sum() > 0.5 * area
        layer = layer[..., 3:] * np.append(styles.BLACK if light_scene else styles.WHITE, 1).astype(np.float32)
    sample.add_mark(layer, overlay.x, overlay.y, opacity, overlay.full_coverage)
    if overlay.tiled:  # Such a mark has one box: the whole picture.
        sample.boxes[:] = (0, 0, *sample.mask.shape[::-1])
        sample.tiled = bool(len(sample.boxes))
