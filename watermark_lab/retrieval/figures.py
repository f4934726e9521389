"""Pictures of what a reader saw."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from watermark_lab.images import PictureSource, read_rgb, write_pixels
from watermark_lab.prints.paper_layout import as_matrix
from watermark_lab.retrieval.reader import Reading

_GREEN, _MAGENTA, _YELLOW = (0, 230, 60), (255, 0, 200), (255, 220, 0)
_PANEL = 400  # pixels high


def draw_reading(picture: np.ndarray, reading: Reading) -> np.ndarray:
    """Green rings on the bumps. Each code gets magenta dots on its ones, its text, and a frame marked top left."""
    canvas = picture.copy()
    line = max(1, round(max(canvas.shape) / 1000))
    for point in reading.bumps.round().astype(int).tolist():
        cv2.circle(canvas, point, 5 * line, _GREEN, line, cv2.LINE_AA)
    grids = [(code.cells, code.bits) for code in reading.codes]
    if not grids and reading.cells is not None and reading.bits is not None:
        grids = [(reading.cells, reading.bits)]
    for pixels, bits in grids:
        cells = pixels.round().astype(np.int32)
        frame = np.vstack([cells[0], cells[:, -1], cells[-1, ::-1], cells[::-1, 0]])
        cv2.polylines(canvas, [frame], True, _YELLOW, line, cv2.LINE_AA)
        cv2.circle(canvas, cells[0, 0].tolist(), 10 * line, _YELLOW, 2 * line, cv2.LINE_AA)
        for point in cells[as_matrix(bits)].tolist():
            cv2.circle(canvas, point, 2 * line, _MAGENTA, -1, cv2.LINE_AA)
    for code in reading.codes:
        width = np.ptp(code.corners, axis=0).max() * 0.7
        size, (x, y) = width / max(len(code.text), 6) * 1.6, code.corners.mean(0)
        label = code.text.encode("ascii", "replace").decode()  # all that this font has
        for colour, thickness in (((0, 0, 0), 4 * line), (_YELLOW, 2 * line)):
            origin = round(x - width / 2), round(y + size / 3)
            cv2.putText(canvas, label, origin, cv2.FONT_HERSHEY_SIMPLEX, size / 30, colour, thickness, cv2.LINE_AA)
    return canvas


def save_drawing(path: Path, photo: PictureSource, reading: Reading) -> None:
    write_pixels(draw_reading(read_rgb(photo), reading), path)


def side_by_side(
    picture: np.ndarray,
    true_density: np.ndarray,
    density: np.ndarray,
    read: np.ndarray | None,
    truth: np.ndarray | None,
) -> np.ndarray:
    """The photo, its true and predicted density, and the decoded grid with wrong cells in magenta; grey if unread."""
    size = (max(1, round(picture.shape[1] * _PANEL / picture.shape[0])), _PANEL)
    levels = ((one.clip(0, 1) * 255).astype(np.uint8) for one in (true_density, density))
    heats = [cv2.applyColorMap(one, cv2.COLORMAP_INFERNO)[..., ::-1] for one in levels]
    grid = np.full((1, 1, 3), 128, np.uint8)
    if read is not None:
        grid = np.repeat(read[..., None], 3, 2).astype(np.uint8) * 255
        if truth is not None:
            grid[read != truth] = _MAGENTA
    panels = [cv2.resize(panel, size, interpolation=cv2.INTER_AREA) for panel in (picture, *heats)]
    return np.hstack([*panels, cv2.resize(grid, (_PANEL, _PANEL), interpolation=cv2.INTER_NEAREST)])
