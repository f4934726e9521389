"""The files in which a test run and `evaluate` leave their results, and from which a report reads them."""

from pathlib import Path

import numpy as np
import pandas as pd

from watermark_lab.images import write_pixels
from watermark_lab.tables import write_csv

SCORES_FILE = "scores.csv"  # a row for each picture
EVALUATION_FILE = "evaluation.json"  # in place of a job's config and metrics
PICTURES_FOLDER = "pictures"
COMPARED_PICTURES = 4  # saved for a report's figure


def picture_path(folder: Path, kind: str, name: str) -> Path:
    return folder / PICTURES_FOLDER / kind / f"{name}.png"


def save_pictures(folder: Path, name: str, **kinds: np.ndarray | None) -> None:
    for kind, pixels in kinds.items():
        if pixels is None:  # One from an earlier evaluation may be of other pictures.
            picture_path(folder, kind, name).unlink(missing_ok=True)
        else:
            write_pixels(pixels, picture_path(folder, kind, name))


def write_scores(folder: Path, scores: pd.DataFrame) -> None:
    write_csv(folder / SCORES_FILE, scores.set_index("picture"))


def read_scores(folder: Path) -> pd.DataFrame | None:
    """None if there is no whole table, as for another task or an earlier release."""
    try:
        text = {"picture": str, "checksum": str}
        return pd.read_csv(folder / SCORES_FILE, dtype=text, keep_default_na=False, na_values=[""], index_col=[*text])
    except (FileNotFoundError, ValueError):
        return None


def compared_pictures(folder: Path) -> list[tuple[str, str]]:
    """The name and checksum of the first saved pictures."""
    if (scores := read_scores(folder)) is None:
        return []
    return [row for row in scores.index[:COMPARED_PICTURES] if picture_path(folder, "restored", row[0]).exists()]
