"""The patches that a remover works on."""

import numpy as np

from watermark_lab.boxes import box_area
from watermark_lab.marks.blending import Window

PAPER_ENLARGEMENT = 1.5
_TILED = 0.9  # of a picture in one box, from which its mark may be tiled
_MULTIPLE = 16


def patch_around(box: np.ndarray, size: tuple[int, ...], enlarge: float, context: float = 0) -> Window:
    """The box, enlarged about its centre and rounded up to 16 px, then moved and cut to fit (height, width)."""
    bounds, extent = np.array(size[1::-1]), box[2:] - box[:2]
    wanted = np.maximum(extent * enlarge, extent + 2 * context)
    sides = np.minimum(np.maximum(np.ceil(wanted / _MULTIPLE), 1) * _MULTIPLE, bounds).astype(int)
    left, top = np.clip(np.round((box[:2] + box[2:] - sides) / 2), 0, bounds - sides).astype(int).tolist()
    return np.s_[top : top + int(sides[1]), left : left + int(sides[0])]


def is_tiled(boxes: np.ndarray, size: tuple[int, ...]) -> bool:
    """Whether the box, or one of the boxes, nearly fills a picture of (height, width)."""
    return bool(box_area(boxes).max() > _TILED * (size[0] * size[1]))


def grouped(
    boxes: np.ndarray, size: tuple[int, ...], enlarge: float, context: float = 0
) -> list[tuple[Window, list[int]]]:
    """Disjoint patches, each with the indices of its boxes. Patches that overlap are merged."""
    groups: list[tuple[Window, list[int]]] = []
    for index, box in enumerate(boxes):
        patch, members = patch_around(box, size, enlarge, context), [index]
        while clash := next((group for group in groups if _overlap(group[0], patch)), None):
            groups.remove(clash)
            patch, members = (_span(patch[0], clash[0][0]), _span(patch[1], clash[0][1])), members + clash[1]
        groups.append((patch, members))
    return groups


def _overlap(first: Window, second: Window) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(first, second, strict=True))


def _span(first: slice, second: slice) -> slice:
    return slice(min(first.start, second.start), max(first.stop, second.stop))
