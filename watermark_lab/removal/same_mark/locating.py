"""Finding a given logo in one picture: a coarse search over size and angle, then alignment on its edges."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import cv2
import numpy as np

from watermark_lab.boxes import window_around
from watermark_lab.marks.blending import Layer, Window, blend
from watermark_lab.marks.placing import bordered, rotated, scaled
from watermark_lab.removal.same_mark.matching import edge_features, matches, signed_like

_BORDER = 3
_LEAST_AREA = 200  # pixels of a template; a smaller one matches anything
_SLIP = 5.0  # pixels by which a template's length may change between two sizes that are searched
_ALIGNING_STEPS = 6
_GROUNDS = 50, 170, 250  # grey levels
_BOXED_SIDE = 144  # of the template, for a logo whose box is known
_BOX_ERROR = 0.08  # of a detector's box, as a share of its longer side


@dataclass(frozen=True)
class Pose:
    x: float  # of the logo's centre
    y: float
    side: float  # its longer one, in pixels
    degrees: float = 0.0  # anticlockwise
    score: float = 0.0
    seen_side: int = 0  # of the template that found it

    def is_near(self, other: Pose, reach: float) -> bool:
        """`reach` is a share of the side."""
        return math.hypot(self.x - other.x, self.y - other.y, self.side - other.side) < reach * self.side

    def outside(self, window: Window) -> Pose:
        """From the coordinates of a crop to those of its picture."""
        return replace(self, x=self.x + window[1].start, y=self.y + window[0].start)


@dataclass(frozen=True)
class Search:
    """Its cost grows with the number of angles, and with the sizes at which template and picture are compared."""

    angles: tuple[float, ...]
    template_side: int
    picture_side: int


UPRIGHT = Search((0,), template_side=72, picture_side=640)
DETAILED = Search((0,), template_side=216, picture_side=480)
TURNED = Search(tuple(7.5 * step for step in range(-12, 13) if step), template_side=48, picture_side=256)
FINE_ANGLES = tuple(3.0 * step for step in range(-30, 31) if step)


class Locator:
    """`draw(side)` gives the logo with that longer side."""

    def __init__(self, draw: Callable[[int], Layer]) -> None:
        self._draw = draw
        self._template = lru_cache(maxsize=512)(self._features)
        layer = draw(256)
        self._aspect = min(layer.shape[:2]) / 256
        inked = np.argwhere(layer[..., 3] > 0.1 * layer[..., 3].max())[:, ::-1].astype(np.int32)
        self._hull = cv2.convexHull(inked)[:, 0] / 256

    def search(self, pixels: np.ndarray, search: Search, least_side: float = 0) -> list[Pose]:
        """The best place at each size and angle, best first."""
        least = math.sqrt(_LEAST_AREA / self._aspect)
        usual = round(max(least, min(search.template_side, search.template_side * 0.55 / math.sqrt(self._aspect))))
        finest = min(1, search.picture_side / max(pixels.shape))
        pixels, poses = scaled(pixels, finest), []
        features = lru_cache(maxsize=1)(lambda factor: edge_features(scaled(pixels, factor)))
        side = (math.hypot(*pixels.shape[:2]) if any(search.angles) else max(pixels.shape)) * 1.02
        while side >= max(least, least_side * finest):
            length = min(usual, round(side))
            factor = min(1, usual / side)
            for degrees in search.angles:
                poses += self._places(features(factor), factor * finest, length, degrees, 1)
            side /= 1 + _SLIP / length
        return sorted(poses, key=lambda pose: -pose.score)

    def search_box(self, pixels: np.ndarray, box: np.ndarray, angles: Sequence[float]) -> list[Pose]:
        """The same for a logo that fills a box. Few sizes and angles can, so a finer template is affordable."""
        size = box[2:] - box[:2]
        error = _BOX_ERROR * size.max() + 2
        window = window_around(box, error + _BORDER)
        features = cache(lambda factor: edge_features(scaled(pixels[window], factor)))
        extents = {degrees: np.ptp(self._hull @ _axes(degrees).T, axis=0) for degrees in angles}
        side, poses = 1.2 * math.hypot(*size), []
        while side >= max(size.max() / 2, math.sqrt(_LEAST_AREA / self._aspect)):
            length = min(_BOXED_SIDE, round(side))
            factor = min(1, _BOXED_SIDE / side)
            for degrees, extent in extents.items():
                if np.abs(extent * side - size).max() <= error:
                    poses += self._places(features(factor), factor, length, degrees, 1)
            side /= 1 + _SLIP / length
        return sorted((pose.outside(window) for pose in poses), key=lambda pose: -pose.score)

    def repeats(self, pixels: np.ndarray, pose: Pose, limit: int) -> list[Pose]:
        """The best places for a logo of this size and angle."""
        length = round(min(pose.side, 60 / math.sqrt(self._aspect)))
        factor = length / pose.side
        found = self._places(edge_features(scaled(pixels, factor)), factor, length, pose.degrees, limit)
        return [replace(one, side=pose.side) for one in found]

    def aligned(self, pixels: np.ndarray, pose: Pose, length: float) -> Pose:
        """Gauss-Newton steps on the edges, seen at most `length` pixels long. The score says how well they agree."""
        length = max(8, round(min(length, pose.side)))
        view = _Viewer(pixels, pose, length)
        sharp = self._template_on(view, pose, length)
        template = cv2.GaussianBlur(sharp, (0, 0), 0.8)
        height, width = template.shape[:2]
        down, across = np.gradient(template, axis=(0, 1))
        y, x = np.ogrid[:height, :width]
        y, x = (y - (height - 1) / 2)[..., None], (x - (width - 1) / 2)[..., None]
        design = np.stack([template, across, down, across * x + down * y, across * y - down * x]).reshape(5, -1)
        solver = np.linalg.pinv(design @ design.T) @ design
        for _ in range(_ALIGNING_STEPS):
            seen = signed_like(edge_features(view.at(pose, template.shape)), template)
            gain, *change = solver @ cv2.GaussianBlur(seen, (0, 0), 0.8).ravel()
            if gain <= 0:
                return replace(pose, score=0)
            limits = np.array([1, 1, 2 / length, 2 / length]) * 1.5
            right, below, growth, turn = np.clip(-np.array(change) / gain, -limits, limits).tolist()
            dx, dy = _axes(pose.degrees) @ (right, below) * pose.side / length
            side, degrees = pose.side * (1 + growth), pose.degrees + math.degrees(turn)
            pose = replace(pose, x=pose.x + dx, y=pose.y + dy, side=side, degrees=degrees)
            if max(abs(right), abs(below), abs(growth) * length / 2, abs(turn) * length / 2) < 0.05:
                break
        agreement = (seen * sharp).sum(axis=2)
        return replace(pose, score=float(agreement.sum() / (np.linalg.norm(agreement) + 1e-6)))

    def _places(self, features: np.ndarray, factor: float, length: int, degrees: float, limit: int) -> list[Pose]:
        template = self._template(length, degrees)
        if (np.array(template.shape[:2]) > 1.5 * np.array(features.shape[:2]) + 2 * _BORDER).any():
            return []
        found = matches(features, template, 1 / factor, limit)
        centres = [(one.placement.moved(template.shape[1] / 2, len(template) / 2), one.score) for one in found]
        return [Pose(centre.x, centre.y, length / factor, degrees, score, length) for centre, score in centres]

    def _template_on(self, view: _Viewer, pose: Pose, length: int) -> np.ndarray:
        """On the ground that lies there. A logo that brightens a product darkens the white around it."""
        templates = [self._template(length, 0, (level,)) for level in _GROUNDS]
        ground = cv2.GaussianBlur(cv2.cvtColor(view.at(pose, templates[0].shape), cv2.COLOR_RGB2GRAY), (0, 0), 3)
        shares = [np.interp(ground, _GROUNDS, row).astype(np.float32) for row in np.eye(len(_GROUNDS))]
        return np.sum([one * share[..., None] for one, share in zip(templates, shares, strict=True)], axis=0)

    def _features(self, length: int, degrees: float, levels: tuple[int, ...] = (50, 190)) -> np.ndarray:
        """What its edges look like on grounds of these grey levels."""
        layer = bordered(rotated(self._draw(length), degrees), _BORDER)
        grounds = [np.full((*layer.shape[:2], 3), level, np.uint8) for level in levels]
        for ground in grounds:
            blend(ground, layer, opacity=0.5)
        return np.mean([edge_features(ground) for ground in grounds], axis=0)


class _Viewer:
    """The part of a picture around a pose, shrunk once so that the logo is about `length` pixels long."""

    def __init__(self, pixels: np.ndarray, pose: Pose, length: int) -> None:
        reach, size = 0.9 * pose.side + 8, np.array(pixels.shape[1::-1])
        self._corner = np.clip(np.array([pose.x, pose.y]) - reach, 0, size - 1).astype(int)
        (left, top), span = self._corner, math.ceil(2 * reach)
        crop = pixels[top : top + span, left : left + span]
        self._pixels, self._length = scaled(crop, length / pose.side), length
        self._factors = np.divide(self._pixels.shape[1::-1], crop.shape[1::-1])

    def at(self, pose: Pose, shape: Sequence[int]) -> np.ndarray:
        size = shape[1::-1]
        turn = self._factors[:, None] * _axes(pose.degrees) * pose.side / self._length
        centre = (np.array([pose.x, pose.y]) - self._corner) * self._factors - 0.5
        move = np.column_stack([turn, centre - turn @ (np.array(size) - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._pixels, move, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _axes(degrees: float) -> np.ndarray:
    """The logo's own axes in the picture, as columns."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])
