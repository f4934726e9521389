"""Marks as they come on the web: a new one for every sample, in any font, colour, style and layout."""

from collections.abc import Callable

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
from watermark_lab.sampling import SPLITS, Split, choose

_GAP = 0.05  # of a picture's side, between marks; nearer ones could not be told from the parts of one
_LEAST_CHANGE = (0.025, 0.06)  # mean under a mark, from 0 to 1, at which it shows on a flat and on a busy scene
_UNSEEN = 0.03  # a paint this near to the colour below it
_SIGNS = 0.08  # the share of photos that get one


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
        return as_published(self.lay(self.staged(photo, split, rng), "photos", marks, split, rng), rng)

    def staged(self, photo: np.ndarray, split: Split, rng: np.random.Generator) -> np.ndarray:
        if split != "train":
            return photo
        if rng.random() < _SIGNS:
            photo = with_sign(photo, self.designers[split].lettering, rng)
        return self.into_new_scene(photo, rng) if rng.random() < self.restage else photo

    def lay(self, picture: np.ndarray, kind: Kind, marks: int, split: Split, rng: np.random.Generator) -> Sample:
        """Up to that many marks, of those that this kind of picture carries."""
        sample, layouts = Sample.unmarked(picture, kind), self._layouts(picture, split, rng)
        for number in range(marks):
            layout = choose(rng, SHARES[kind])
            if layout in TILED and number:
                continue
            overlay = getattr(layouts, layout)()
            if sample.is_free(overlay.x, overlay.y, overlay.layer.shape, int(_GAP * layouts.unit)):
                _add_visibly(sample, overlay, layout in TILED)
            if layout in TILED:
                break
        return sample

    def lay_on_crop(
        self,
        picture: np.ndarray,
        kind: Kind,
        size: tuple[int, int],
        augment: Callable[[np.ndarray], np.ndarray],
        rng: np.random.Generator,
    ) -> Sample:
        """A (height, width) around one training mark. The rest of the picture is never worked on.

        The mark's box is its whole one, which may reach beyond the crop.
        """
        layouts, layout = self._layouts(picture, "train", rng), choose(rng, SHARES[kind])
        room = np.subtract(picture.shape[:2], size)
        if layout in TILED:
            layouts.size, corner = size, rng.integers(room + 1)
            overlay = getattr(layouts, layout)()
        else:
            overlay = getattr(layouts, layout)()
            # At inference the network sees a margin around the mark, so crops reach a little beyond it too.
            start = np.array([overlay.y, overlay.x])
            low, high = np.sort([start - 12, start + overlay.layer.shape[:2] + 12 - size], axis=0).clip(0, room)
            corner = rng.integers(low, high + 1)
            overlay = overlay.moved(-int(corner[1]), -int(corner[0]))
        window = picture[corner[0] : corner[0] + size[0], corner[1] : corner[1] + size[1]]
        sample = Sample.unmarked(augment(window), kind)
        _add_visibly(sample, overlay, layout in TILED)
        if layout not in TILED:
            rows, columns = overlay.layer.shape[:2]
            whole = np.array([overlay.x, overlay.y, overlay.x + columns, overlay.y + rows], np.float32)
            sample.boxes = np.where(np.r_[whole[:2] < 0, whole[2:] > size[::-1]], whole, sample.boxes)
        return sample

    def _layouts(self, picture: np.ndarray, split: Split, rng: np.random.Generator) -> Layouts:
        height, width = picture.shape[:2]
        return Layouts(self.designers[split], (height, width), (height * width) ** 0.5, rng)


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


def _add_visibly(sample: Sample, overlay: Overlay, tiled: bool) -> None:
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
    if tiled:  # Such a mark has one box: the whole picture.
        sample.boxes[:] = (0, 0, *sample.mask.shape[::-1])
        sample.tiled = bool(len(sample.boxes))
