"""Reading clicked bump centres: LabelMe files, or JSON Lines with one photo to a line."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from watermark_lab.errors import InputError
from watermark_lab.files import read_utf8
from watermark_lab.images import upright_size
from watermark_lab.prints.paper_layout import parse_bits


@dataclass(frozen=True)
class Annotation:
    photo: Path
    size: tuple[int, int]  # width and height, upright
    bumps: np.ndarray  # (x, y)
    object_name: str  # photos of one object are never in two splits
    bits: np.ndarray | None
    filament: str
    light: str


def read_annotations(root: Path) -> list[Annotation]:
    """Those of one file, or of every .jsonl and .json file below a folder."""
    files = [root] if root.is_file() else sorted(root.rglob("[!.]*"))
    annotations = []
    for path in (path for path in files if path.suffix.lower() in (".json", ".jsonl")):
        for place, text in _documents(path):
            try:
                annotations.append(_annotation(json.loads(text), path.parent))
            except KeyError as error:
                raise InputError(f"{place}: the key {error} is missing") from error
            except (ValueError, TypeError, AttributeError) as error:
                raise InputError(f"{place}: {error}") from error
    if not annotations:
        raise InputError(f"{root}: no annotations (.jsonl, or LabelMe's .json) were found")
    return annotations


def _documents(path: Path) -> Iterator[tuple[str, str]]:
    text = read_utf8(path)
    if path.suffix.lower() == ".json":
        yield str(path), text
    else:
        yield from ((f"{path}, line {n}", line) for n, line in enumerate(text.split("\n"), start=1) if line.strip())


def _labelme_bumps(shapes: list[dict[str, Any]]) -> list[list[float]]:
    """Points, and the centres of circles. A circle around bumps is an outline, as is a shape with another label."""
    drawn = [
        (shape["label"].strip().lower(), shape.get("shape_type") or "polygon", shape["points"]) for shape in shapes
    ]
    drawn = [shape for shape in drawn if not shape[0].startswith("landmark")]
    found = [(label, point) for label, kind, points in drawn if kind in ("point", "points") for point in points]
    circles = [(label, *points) for label, kind, points in drawn if kind == "circle"]
    centres = np.array([point for _, point, *_ in found + circles], float)
    for label, centre, rim in circles:
        # Itself, and perhaps a second click on the same bump.
        if np.count_nonzero(np.linalg.norm(centres - centre, axis=1) < math.dist(centre, rim)) <= 2:
            found.append((label, centre))
    labels = {label for label, _ in found}
    for label, kind, _ in drawn:
        if kind not in ("point", "points", "circle") and (label in labels or label.startswith("bump") or not found):
            raise ValueError(f"the {kind} labelled {label!r} cannot mark a bump; use a point or a circle")
    return [point for _, point in found]


def _annotation(record: dict[str, Any], folder: Path) -> Annotation:
    if "shapes" in record:
        name, points = record["imagePath"], _labelme_bumps(record["shapes"])
    else:
        name, points = record["file"], record["bumps"]
    photo = folder / name.replace("\\", "/")
    size = upright_size(photo)
    bumps = np.array(points, float) if points else np.zeros((0, 2))
    if bumps.ndim != 2 or bumps.shape[1] != 2:
        raise ValueError("each bump must be [x, y]")
    if not ((bumps >= -1) & (bumps <= size)).all():
        raise ValueError(f"a bump lies outside {photo.name}, which is {size[0]} × {size[1]} when upright")
    bits = parse_bits("\n".join(map(str, record["bits"])), "bits") if record.get("bits") else None
    # plate7-1.jpg and plate7-2.jpg show one object, and so do photos with the same bits.
    stem = str(photo.with_name(re.sub(r"(?<=.)[-_ ]\d+$", "", photo.stem)))
    object_name = record.get("object", stem if bits is None else np.packbits(bits).tobytes().hex())
    filament, light = (str(record.get(key) or "unknown") for key in ("filament", "light"))
    return Annotation(photo, size, np.unique(bumps, axis=0), str(object_name), bits, filament, light)
