"""The line of --json for a file of one page or several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

Record = dict[str, Any]


def file_record(verdict: Record, pages: Sequence[tuple[Record, list[Record]]]) -> Record:
    """The `verdict` on the whole file, with the boxes of all `pages`, which are each a verdict and its boxes."""
    if len(pages) == 1:
        return verdict | {"boxes": pages[0][1]}
    boxes = [box | {"page": number} for number, (_, boxes) in enumerate(pages, start=1) for box in boxes]
    boxes.sort(key=lambda box: -box.get("score", 0))
    return verdict | {"boxes": boxes, "pages": [page_verdict for page_verdict, _ in pages]}


def tally_of(row: Record) -> str:
    return "failed" if "error" in row else "watermarked" if row["watermarked"] else "clean"


def summary_of(row: Record) -> str:
    """A line of `detect --json` in words."""
    places = (
        " [{:.0f}, {:.0f}, {:.0f}, {:.0f}]".format(*box["xyxy"]) + (f" on page {box['page']}" if "page" in box else "")
        for box in row["boxes"]
    )
    return f"{tally_of(row)} ({row['score']:.2f})" + "".join(places)
