"""Many marked copies of a part: the names of their files, or their places on one bed."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from watermark_lab.prints.meshes import Part
from watermark_lab.prints.meshes.export import placed

_GAP_MM = 6.0  # between copies, and to the bed's corner; as PrusaSlicer arranges them
_LONGEST_STEM = 30  # characters, which may be four bytes each


def file_names(stem: str, texts: Sequence[str], suffix: str) -> list[str]:
    """Names that are safe on any system, and differ even where case does not count."""
    names = [re.sub(r"[^A-Za-z0-9-]+", "_", text) for text in texts]
    counts = Counter(name.lower() for name in names)
    names = [name if counts[name.lower()] == 1 else f"{name}~{row}" for row, name in enumerate(names, 1)]
    return [f"{stem[:_LONGEST_STEM]}-{name}{suffix}" for name in names]


def arrange(parts: Sequence[Part], count: int, overhang: float) -> tuple[np.ndarray, np.ndarray]:
    """The moves that put copies on the squarest grid, in reading order from the back left; and the bed it needs."""
    corners = np.vstack([mesh.bounds for mesh in placed(parts)])
    step = np.ptp(corners, axis=0)[:2] + overhang + _GAP_MM
    columns = min(range(1, count + 1), key=lambda columns: (step * [columns, math.ceil(count / columns)]).max())
    row, column = np.divmod(np.arange(count), columns)
    places = np.column_stack([column, row.max() - row]) * step + _GAP_MM
    return np.pad(places, ((0, 0), (0, 1))) - corners.min(0), step * [columns, row.max() + 1] + _GAP_MM
