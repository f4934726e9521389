"""`--layout paper`: a grid of raw bits between four landmarks of one to four dots.

It is the plate of Zhang, Wang and Ivrissimtzis, "Single Image Watermark Retrieval from 3D Printed Surfaces via
Convolutional Neural Networks" (2018).
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import numpy as np

from watermark_lab.errors import InputError

GRID = 20
# How far a landmark's centre lies outside its corner cell on plates that this project makes.
LANDMARK_MARGIN = 2.0
# Clockwise from the top left, as (right, down); corner i carries i + 1 dots.
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def landmark_dots(reach: float, spacing: float) -> list[np.ndarray]:
    """Each landmark's dots as (right, down) from the grid's middle, `reach` along both axes."""
    landmarks = []
    for count, corner in enumerate(CORNERS, start=1):
        angles = 2 * np.pi * (np.arange(count) + 0.5) / count
        radius = 0.0 if count == 1 else spacing / 2 / np.sin(np.pi / count)
        landmarks.append(corner * reach + radius * np.stack([np.sin(angles), np.cos(angles)], 1))
    return landmarks


def bump_offsets(bits: np.ndarray) -> np.ndarray:
    """The set cells of a matrix as (right, down) from its middle, in cells."""
    return (np.argwhere(bits) - (np.array(bits.shape) - 1) / 2)[:, ::-1]


def as_rows(bits: np.ndarray) -> list[str]:
    """A matrix as strings of 0 and 1, top row first."""
    return ["".join("1" if bit else "0" for bit in row) for row in bits]


def as_matrix(rows: Sequence[str]) -> np.ndarray:
    return np.array([[digit == "1" for digit in row] for row in rows])


def parse_bits(text: str, source: str) -> np.ndarray:
    """A GRID × GRID matrix from rows of 0 and 1, as plain text, CSV or JSON; `#` starts a comment."""
    json_rows = _json_rows(text)
    lines, unit = (text.splitlines(), "line") if json_rows is None else (json_rows, "row")
    rows = {}
    for number, line in enumerate(lines, start=1):
        whole = re.sub(r"(\.0*(e\+0+)?|e\+0+)(?!\d)", "", line.partition("#")[0].lower())  # NumPy writes 1.000e+00
        digits = re.sub(r"""[\s,;|"'\[\]]""", "", whole)
        if stray := re.search("[^01]", digits):
            raise InputError(f"{source}: {unit} {number} holds {stray.group()!r}; only 0 and 1 are bits")
        if digits:
            rows[number] = digits
    if [len(row) for row in rows.values()] == [GRID * GRID]:
        return as_matrix(list(rows.values())).reshape(GRID, GRID)
    for number, row in rows.items():
        if len(row) != GRID:
            raise InputError(f"{source}: {unit} {number} has {len(row)} bits, and a row needs {GRID}")
    if len(rows) != GRID:
        raise InputError(f"{source}: {len(rows)} rows of bits, and the plate needs {GRID}")
    return as_matrix(list(rows.values()))


def _json_rows(text: str) -> list[str] | None:
    """The rows of a JSON list, or of the `bits` that `--json` prints, however they are indented."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    rows = value.get("bits") if isinstance(value, dict) else value
    if not isinstance(rows, list):
        return None
    if len(rows) == GRID * GRID:
        rows = [rows]
    return [json.dumps(row).replace("true", "1").replace("false", "0") for row in rows]
