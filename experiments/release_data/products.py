"""Product shots as shops show them: objects on a plain ground, many with lettering that is theirs and no mark."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from pictures import save
from PIL import Image, ImageOps

from watermark_lab.datasets import shapes, styles, wording
from watermark_lab.datasets.patterns import Lettering, joined, read_logo
from watermark_lab.images import read_rgb
from watermark_lab.marks.blending import Layer, blend, from_rgba, over, overlap, painted
from watermark_lab.marks.placing import bordered, rotated, scaled
from watermark_lab.sampling import log_uniform, pick


def save_objects(cut_outs: Iterable[Image.Image], garments: list[Path], out: Path) -> None:
    for number, picture in enumerate(cut_outs):
        if picture.mode == "RGBA" and max(picture.size) >= 180 and picture.getpixel((0, 0))[3] == 0:
            picture.crop(picture.getbbox()).save(out / f"object-{number}.png", compress_level=1)
    for path in garments:
        if (garment := _without_floor(read_rgb(path, 512))) is not None:
            garment.crop(garment.getbbox()).save(out / f"garment-{path.stem}.png", compress_level=1)


def _without_floor(photo: np.ndarray) -> Image.Image | None:
    """By GrabCut (Rother et al., 2004); None where that finds no single solid shape."""
    small = scaled(photo, 96 / max(photo.shape))
    labels = np.zeros(small.shape[:2], np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(small, labels, (2, 2, small.shape[1] - 4, small.shape[0] - 4), None, None, 2, cv2.GC_INIT_WITH_RECT)
    outlines, _ = cv2.findContours(labels & 1, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(outlines, key=cv2.contourArea, default=None)
    if outline is None or cv2.contourArea(outline) < max(
        0.25 * labels.size, 0.75 * cv2.contourArea(cv2.convexHull(outline))
    ):
        return None
    shape = cv2.drawContours(np.zeros_like(labels), [outline], 0, 255, cv2.FILLED)
    smooth = cv2.GaussianBlur(cv2.resize(shape, photo.shape[1::-1]), (0, 0), 4).astype(np.float32)
    return Image.fromarray(np.dstack([photo, ((smooth - 170) * 10).clip(0, 255).astype(np.uint8)]))


def lay_out_insets(count: int, photos: list[Path], out: Path) -> None:
    """Where a shop has no cut-out, it shows whole photos with margins, alone or side by side."""
    for number in range(count):
        rng = np.random.default_rng(number)
        shot, (columns, rows) = _ground(512, 512, rng), pick(rng, [(1, 1)] * 5 + [(2, 1), (1, 2), (2, 2), (2, 2)])
        extent = 512 * rng.uniform(0.7, 1.15, 2).clip(max=1)
        corner, cell = (512 - extent) * pick(rng, [0.5, 0.5, rng.random(2)]), extent / (columns, rows)
        size = (cell - rng.integers(12)).astype(int).tolist()
        for place in np.ndindex(columns, rows):
            (x, y), photo = (corner + cell * place).astype(int), Image.fromarray(read_rgb(pick(rng, photos), 512))
            shot[y : y + size[1], x : x + size[0]] = ImageOps.fit(photo, size)
        save(shot, out / f"{number}.jpg")


class Studio:
    def __init__(self, objects: list[Path], wrappers: list[Path], logos: list[Path], lettering: Lettering) -> None:
        """`wrappers` are the photos that generated packages are printed with."""
        self.objects, self.wrappers, self.logos, self.lettering = objects, wrappers, logos, lettering

    def shoot(self, count: int, out: Path) -> None:
        for number in range(count):
            save(self._shot(np.random.default_rng(number)), out / f"{number}.jpg")

    def _shot(self, rng: np.random.Generator) -> np.ndarray:
        height, width = pick(rng, [(512, 512)] * 5 + [(560, 420), (420, 560)])
        shot = _ground(height, width, rng)
        columns, rows = pick(rng, [(1, 1)] * 10 + [(2, 1), (2, 1), (3, 1), (1, 2), (2, 2), (3, 3)])
        product, alike = self._product(rng), rng.random() < 0.5
        for row, column in np.ndindex(rows, columns):
            product = product if alike or not row + column else self._product(rng)
            room = np.array([height / rows, width / columns])
            layer = scaled(product, rng.triangular(0.5, 1.02, 1.08) * (room / product.shape[:2]).min())
            spare = room - layer.shape[:2]
            y, x = (room * (row, column) + spare * np.clip(rng.normal(0.5, 0.12, 2), 0, 1)).astype(int).tolist()
            if rng.random() < 0.3:
                shadow = cv2.blur(bordered(layer[..., 3], 24), (21, 21))
                blend(
                    shot, painted((shadow * 255).astype(np.uint8), styles.BLACK), x - 20, y - 16, rng.uniform(0.1, 0.4)
                )
            blend(shot, layer, x, y)
        return shot

    def _product(self, rng: np.random.Generator) -> Layer:
        if rng.random() < 0.4:
            layer = self._package(rng)
        else:
            layer = from_rgba(np.array(Image.open(pick(rng, self.objects))))
            layer = scaled(layer, 440 / max(layer.shape))
            if rng.random() < 0.4:
                self._print_on(layer, rng, rng.uniform(0.3, 0.65), rng.uniform(0.2, 0.65), 0.35)
        if rng.random() < 0.25:  # Much that shops sell is black, white or steel.
            grey = layer[..., :3].mean(axis=2, keepdims=True)
            layer[..., :3] = grey * 0.45 if rng.random() < 0.6 else 0.5 * (grey + layer[..., 3:])
        return rotated(layer, rng.uniform(-50, 50) if rng.random() < 0.2 else 0)

    def _package(self, rng: np.random.Generator) -> Layer:
        """A bottle, tube, jar, box or case, with a label."""
        height, width = 460, int(460 * log_uniform(rng, 0.28, 1.4))
        is_round = rng.random() < 0.55
        shape = (
            _turned_outline(height, width, rng)
            if is_round
            else shapes.rounded_box((height, width), pick(rng, [2, 2, 12, 45]))
        )
        wrapped = rng.random() < 0.4
        colours = cv2.resize(read_rgb(pick(rng, self.wrappers), 512), (width, height)) / np.float32(255)
        if not wrapped:
            colours = 0.08 * cv2.blur(colours, (9, 9)) + 0.88 * styles.ink(rng).astype(np.float32)
        for _ in range(rng.integers(3)):
            top = pick(rng, [0, rng.integers(height)])
            colours[top : top + rng.integers(20, 170)] = styles.ink(rng) * 0.85 + 0.06
        layer = painted(shape, colours)
        lines = int(rng.integers(0 if wrapped else 1, 6))
        for line in range(lines):
            self._print_on(layer, rng, 0.22 + 0.72 * (line + 0.5) / lines, rng.uniform(0.45, 0.9), 0.66 / lines)
        across = np.linspace(-1, 1, width, dtype=np.float32)[None, :, None]
        layer[..., :3] *= 1 - rng.uniform(0.1, 0.5) * (
            (across - rng.uniform(-0.3, 0.3)) ** 2 if is_round else across / 4 + 0.25
        )
        gloss = rng.uniform(0, 0.5) * np.exp(-(((across - rng.uniform(-0.8, 0.8)) / rng.uniform(0.04, 0.3)) ** 2))
        layer[..., :3] += gloss * (layer[..., 3:] - layer[..., :3])
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
        seen = corners + 30 + rng.uniform(-30, 30, (4, 2)).astype(np.float32) * (not is_round and rng.random() < 0.6)
        return cv2.warpPerspective(layer, cv2.getPerspectiveTransform(corners, seen), (width + 60, height + 60)).clip(
            0, 1
        )

    def _print_on(self, layer: Layer, rng: np.random.Generator, down: float, wide: float, tall: float) -> None:
        """Lettering that takes at most those shares of the object's sides, and follows its light."""
        height, width = layer.shape[:2]
        script = "latin" if rng.random() < 0.8 else pick(rng, list(wording.ALPHABETS))
        text = self.lettering.text(rng, 40, script)
        for _ in range(pick(rng, [0, 0, 1, 2, 5])):
            text = joined(text, self.lettering.text(rng, int(rng.integers(16, 34)), script), 8, axis=0)
        label = painted(text, styles.contrasting(layer[int(down * height), width // 2, :3], rng) * 0.85 + 0.07)
        if rng.random() < 0.35:
            label = joined(from_rgba(read_logo(pick(rng, self.logos), 110)), label, 10, int(rng.integers(2)))
        label = scaled(label, min(wide * width / label.shape[1], tall * height / label.shape[0]))
        label = rotated(label, pick(rng, [0, 0, rng.normal(0, 5)]))
        x, y = int((width - label.shape[1]) * rng.uniform(0.35, 0.65)), int(down * height - label.shape[0] / 2)
        on_object, in_label = overlap(layer.shape, label.shape, x, y)
        under = layer[on_object]
        grey = under[..., :3].mean(axis=2, keepdims=True)
        ink = label[in_label] * under[..., 3:]
        ink[..., :3] *= ((grey + 0.3) / (grey.mean() + 0.3)).clip(0.6, 1)
        under[:] = over(ink, under)


def _ground(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.72:
        return np.full((height, width, 3), 255, np.uint8)
    tint = pick(rng, [styles.WHITE * rng.uniform(0.7, 0.98), 0.7 + 0.3 * styles.vivid(rng), styles.ink(rng)])
    light = 1 - rng.uniform(0, 0.25, (3, 3, 1)) * rng.integers(2)
    return cv2.resize((light * tint * 255).astype(np.uint8), (width, height))


def _turned_outline(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    neck, shoulder = rng.uniform(0.25, 1), rng.uniform(0.08, 0.3)
    stops = [0, 0.01, shoulder, shoulder + rng.uniform(0.01, 0.15), 0.97, 1]
    radii = [0.8 * neck, neck, neck, 1, foot := pick(rng, [1, 1, rng.uniform(0.6, 1)]), 0.8 * foot]
    radius = np.interp(np.linspace(0, 1, height), stops, radii)[:, None] * (width / 2 - 1)
    return ((radius - np.abs(np.arange(width) - width / 2)).clip(0, 1) * 255).astype(np.uint8)
