"""Reading boxes in the COCO and YOLO formats, as labelling tools export them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from watermark_lab.errors import InputError
from watermark_lab.files import read_utf8
from watermark_lab.images import find_pictures

Classes = Collection[str | int] | None
_ROUNDING = 0.05  # by which a YOLO coordinate may leave the picture


@dataclass
class Annotation:
    boxes: np.ndarray | None  # N×4, xyxy, as shares of the width and height; None if it is only known to be marked
    aspect: float | None = None  # width over height of the picture that the boxes were drawn on


def read_coco(root: Path, classes: Classes) -> dict[Path, Annotation]:
    """From every JSON file below `root` that has `images` and `annotations`."""
    by_name = defaultdict(list)
    for picture in find_pictures(root):
        by_name[picture.name].append(picture)
    found: dict[Path, Annotation] = {}
    for path in sorted(root.rglob("[!.]*.json")):
        try:
            content = json.loads(read_utf8(path))
            if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
                for name, annotation in _coco_pictures(content, classes):
                    found[_located(name, path, by_name)] = annotation
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            raise InputError(f"{path} is not a whole COCO file: {type(error).__name__}: {error}") from error
    if not found:
        raise InputError(f"no COCO file in {root}: expected a .json with `images` and `annotations`")
    return found


def _coco_pictures(content: dict[str, Any], classes: Classes) -> Iterator[tuple[str, Annotation]]:
    names = {category["id"]: category["name"] for category in content.get("categories", ())}
    boxes = defaultdict(list)
    for one in content["annotations"]:
        if classes is None or one["category_id"] in classes or names.get(one["category_id"]) in classes:
            x, y, width, height = map(float, one["bbox"])
            boxes[str(one["image_id"])].append((x, y, x + width, y + height))
    for picture in content["images"]:
        width, height = float(picture["width"]), float(picture["height"])
        aspect, in_pixels = width / height, np.reshape(boxes[str(picture["id"])], (-1, 4))
        yield picture["file_name"], Annotation(in_pixels / [width, height, width, height], aspect)


def _located(name: str, annotations: Path, by_name: dict[str, list[Path]]) -> Path:
    """Tools disagree on what `file_name` is relative to. A picture that is missing is named when it is read."""
    parts = PureWindowsPath(name).parts  # which takes both kinds of slash
    beside, alike = annotations.parent.joinpath(*parts), by_name.get(parts[-1], [])
    if not alike or beside in alike:
        return beside
    fitting = [path for path in alike if path.parts[-len(parts) :] == parts] or alike
    if len(fitting) > 1:  # as train2017/ belongs to instances_train2017.json
        fitting = [path for path in fitting if path.parent.name in annotations.stem]
    if len(fitting) != 1:
        raise InputError(f"{annotations}: {name} could be {alike[0]} or {alike[1]}")
    return fitting[0]


def read_yolo(root: Path, classes: Classes) -> dict[Path, Annotation]:
    """A picture's text file lies beside it, or in `labels/` where it lies in `images/`. Without one, it is clean."""
    found = {}
    for picture in find_pictures(root):
        parts = ["labels" if part == "images" else part for part in picture.relative_to(root).parts]
        texts = (path.with_suffix(".txt") for path in (root.joinpath(*parts), picture))
        text = next((path for path in texts if path.is_file()), None)
        found[picture] = Annotation(np.reshape([*_yolo_boxes(text, classes)] if text else [], (-1, 4)))
    return found


def _yolo_boxes(path: Path, classes: Classes) -> Iterator[np.ndarray]:
    for number, line in enumerate(read_utf8(path).splitlines(), 1):
        if not (words := line.split()):
            continue
        try:
            kind, values = int(float(words[0])), np.array(words[1:], float)
            if len(values) < 4 or not (np.abs(values - 0.5) <= 0.5 + _ROUNDING).all():
                raise ValueError
            if len(values) <= 5:  # The fifth is a detector's score.
                box = np.r_[values[:2] - values[2:4] / 2, values[:2] + values[2:4] / 2]
            else:  # the corners of a polygon, or of a turned box
                box = np.r_[values.reshape(-1, 2).min(axis=0), values.reshape(-1, 2).max(axis=0)]
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"{path}, line {number}: expected CLASS X Y WIDTH HEIGHT, the last four from 0 to 1"
            ) from error
        if classes is None or kind in classes:
            yield box
