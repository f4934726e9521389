"""The figure of a paper on removal: a column for each method, with a zoom and an error map under each picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from watermark_lab.removal.metrics import psnr
from watermark_lab.suite.figures import save_figure

_LARGEST_ERROR = 64  # of 255, at the top of the colour scale
_CELL = 1.7  # inches


class Comparison(NamedTuple):
    clean: np.ndarray
    results: Mapping[str, np.ndarray]  # by column; the first decides where the zoom is


def save_methods(path: Path, pictures: Sequence[Comparison]) -> None:
    """Writes `path` as PNG and as PDF."""
    count = len(pictures[0].results) + 1
    heights = [share for one in pictures for share in (len(one.clean) / one.clean.shape[1], 0.5)]
    figure = Figure(figsize=(_CELL * count, _CELL * sum(heights) + 1.1), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.01, h_pad=0.01, wspace=0, hspace=0)  # type: ignore[union-attr, call-arg]
    grid = figure.add_gridspec(len(heights), 2 * count, height_ratios=heights)
    for row, (clean, results) in enumerate(pictures):
        x, y, side = _worst_square(_error(next(iter(results.values())), clean))
        for column, (name, pixels) in enumerate([*results.items(), ("truth", clean)]):
            whole = figure.add_subplot(grid[2 * row, 2 * column : 2 * column + 2])
            zoom, errors = (figure.add_subplot(grid[2 * row + 1, 2 * column + half]) for half in (0, 1))
            close = pixels[y : y + side, x : x + side]
            whole.imshow(pixels)
            whole.add_patch(Rectangle((x - 0.5, y - 0.5), side, side, fill=False, edgecolor="red", linewidth=0.8))
            zoom.imshow(close, interpolation="nearest")
            error = _error(close, clean[y : y + side, x : x + side])
            scale = errors.imshow(error, "inferno", vmin=0, vmax=_LARGEST_ERROR, interpolation="nearest")
            if pixels is not clean:
                label = {"color": "white", "fontsize": 7, "bbox": {"color": "black", "alpha": 0.6, "pad": 1}}
                whole.text(0.02, 0.03, f"{psnr(pixels, clean):.1f} dB", label, transform=whole.transAxes)
            if row == 0:
                whole.set_title(name.replace(" ", "\n"), fontsize=8, parse_math=False)
            for axes in (whole, zoom, errors):
                axes.set_axis_off()
    figure.colorbar(
        scale, ax=figure.axes, location="bottom", shrink=0.4, fraction=0.02, pad=0.01, label="error, of 255"
    )
    for suffix in (".png", ".pdf"):
        save_figure(figure, path.with_suffix(suffix), dpi=200)


def _error(pixels: np.ndarray, clean: np.ndarray) -> np.ndarray:
    return cv2.absdiff(pixels, clean).mean(axis=2, dtype=np.float32)


def _worst_square(error: np.ndarray) -> tuple[int, int, int]:
    """The left, top and side of the zoom."""
    side = min(error.shape) // 4
    sums = cv2.blur(error, (side, side), anchor=(0, 0))[: len(error) - side + 1, : error.shape[1] - side + 1]
    x, y = cv2.minMaxLoc(sums)[3]
    return x, y, side
