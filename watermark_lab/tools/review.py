"""A page that shows a sample of detect's results by score band."""

from __future__ import annotations

import codecs
import io
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from watermark_lab.detection.drawing import draw_boxes
from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb, upright_size
from watermark_lab.shards.addresses import locate, naming_failures, shard_suffix
from watermark_lab.shards.listing import Shard, list_shards
from watermark_lab.shards.reading import read_samples
from watermark_lab.tools.detect_shards import COLUMNS, storable
from watermark_lab.tools.html import data_url, write_page
from watermark_lab.tools.records import Record

BANDS = 10
_FROM_ONE_SHARD = 4  # in each band, while there are others; a tar is read from its start, so few should be opened
_SIDE = 384
_ROWS_AT_ONCE = 65_536


@dataclass
class Band:
    low: float
    high: float
    count: int
    from_here: int  # the count in this band and all above it
    examples: list[Record] = field(default_factory=list)  # rows, each with its "picture" as a data URL


class Review:
    def __init__(self, results: Iterable[str], per_band: int, column: str | None = None) -> None:
        """Memory does not grow with the results, and the same ones give the same sample."""
        self.problems: list[str] = []
        self.failed = self.flagged = 0
        counts, sample = np.zeros(BANDS, int), list[Record]()
        for table in itertools.chain.from_iterable(map(_tables, results)):
            frame = table.select(["path", "key", "score", "watermarked"]).to_pandas().dropna(subset="score")
            frame["band"] = (frame.score * BANDS + 1e-9).astype(int).clip(0, BANDS - 1)
            counts += np.bincount(frame.band, minlength=BANDS)
            self.failed += len(table) - len(frame)
            self.flagged += int(frame.watermarked.sum())
            sample = _first_of_each_band([*sample, *_drawn(frame, table, per_band)], per_band)
        self.scored = int(counts.sum())
        if not self.scored:
            raise InputError("these results hold no scores")
        self._add_pictures(sample, column)
        shown = sorted((row for row in sample if "picture" in row), key=lambda row: -row["score"])
        self.shown = len(shown)
        self.bands = [
            Band(n / BANDS, (n + 1) / BANDS, counts[n], counts[n:].sum(), [row for row in shown if row["band"] == n])
            for n in reversed(range(BANDS))
        ]

    def save(self, path: Path) -> None:
        write_page(path, "review_page.html", review=self)

    def _add_pictures(self, sample: list[Record], column: str | None) -> None:
        wanted: dict[str, dict[str | None, Record]] = defaultdict(dict)
        for row in sample:
            wanted[row["path"]][row["key"]] = row
        for path, rows in wanted.items():
            try:
                for found in read_samples(Shard(path, path, (path,) if None in rows else ()), column):
                    if (match := rows.pop(found.key, None)) is not None:
                        match["picture"] = _preview(found.picture, match["boxes"])
                    if not rows:
                        break
                else:
                    raise InputError(f"it has no sample {next(iter(rows))}")
            except InputError as error:
                self.problems.append(f"{path}: {str(error).removeprefix(f'{path}: ')}")


def _drawn(frame: pd.DataFrame, table: pa.Table, per_band: int) -> Iterator[Record]:
    """Rows in a fixed random order, in which shards take turns."""
    frame["lot"] = pd.util.hash_pandas_object(frame[["path", "key"]], index=False)
    frame = frame.sort_values("lot")
    frame["turn"] = frame.groupby(["path", "band"]).cumcount() // _FROM_ONE_SHARD
    frame["shard"] = pd.util.hash_pandas_object(frame.path, index=False)
    chosen = frame.sort_values(["turn", "shard", "lot"]).groupby("band").head(per_band)
    for row, own in zip(table.take(chosen.index.to_numpy()).to_pylist(), chosen.itertuples(), strict=True):
        yield row | {"band": own.band, "order": (own.turn, own.shard, own.lot)}


def _first_of_each_band(rows: list[Record], count: int) -> list[Record]:
    rows = sorted(rows, key=lambda row: (row["band"], row["order"]))
    return [
        row for _, band in itertools.groupby(rows, lambda row: row["band"]) for row in itertools.islice(band, count)
    ]


def _preview(picture: bytes | Path | InputError, boxes: list[Record]) -> str:
    if isinstance(picture, InputError):
        raise picture
    pixels = read_rgb(picture, _SIDE).copy()
    corners = np.array([box["xyxy"] for box in boxes if (box.get("page") or 1) == 1]).reshape(-1, 4)
    # Drawn a little outside the mark, so that it stays legible.
    draw_boxes(pixels, corners * pixels.shape[1] / upright_size(picture)[0] + (-3, -3, 3, 3))
    return data_url(pixels, quality=85)


def _tables(address: str) -> Iterator[pa.Table]:
    if not shard_suffix(address) and (os.path.isfile(address) or address.endswith((".json", ".jsonl"))):  # noqa: PTH113
        yield from _json_tables(address)
        return
    for result in list_shards([address]):
        if result.error:
            raise InputError(f"{result}: {result.error}")
        if shard_suffix(result.address) == ".parquet":
            with naming_failures(result.address):
                files, path = locate(result.address)
                with files.open(path, "rb") as file:
                    table = pq.ParquetFile(file)
                    if not set(COLUMNS.names) <= set(table.schema_arrow.names):
                        raise InputError(f"{result} is not a result of detect")
                    yield from (pa.table(batch) for batch in table.iter_batches(_ROWS_AT_ONCE, columns=COLUMNS.names))


def _json_tables(address: str) -> Iterator[pa.Table]:
    with naming_failures(address):
        files, path = locate(address)
        with files.open(path, "rb") as file:
            is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell's `>` writes
            file.seek(0)
            lines = filter(str.strip, io.TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8-sig"))
            try:
                while rows := [json.loads(line) for line in itertools.islice(lines, _ROWS_AT_ONCE)]:
                    yield pa.Table.from_pylist(list(map(storable, rows)), COLUMNS)
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(f"{address} is not the --json output of detect") from error
