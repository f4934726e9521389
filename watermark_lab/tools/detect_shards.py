"""Detection over shards: what one worker does with one shard, in this process or on Ray."""

from __future__ import annotations

import itertools
import json
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from watermark_lab.errors import InputError
from watermark_lab.nn.stored import digest_of, weights_file
from watermark_lab.shards.addresses import without_query
from watermark_lab.shards.listing import Shard, list_shards
from watermark_lab.shards.reading import only_describes, read_samples
from watermark_lab.shards.results import ABOUT, publish, read_about, result_address
from watermark_lab.tools.batch_detector import VERDICT, BatchDetector
from watermark_lab.tools.records import Record, tally_of

COLUMNS = pa.schema([("path", pa.string()), ("key", pa.string()), *VERDICT])
_ROWS_AT_ONCE = 4096


@dataclass
class Report:
    """What became of a shard."""

    path: str
    output: str | None = None
    skipped: bool = False
    tallies: Counter[str] = field(default_factory=Counter)  # of its samples: watermarked, clean and failed
    error: str | None = None  # of the shard as a whole


@dataclass
class ShardJob:
    """With `out`, a shard's rows go to a Parquet file in that folder."""

    scorer: BatchDetector
    column: str | None = None
    out: str | None = None
    overwrite: bool = False

    def shards(self, addresses: Iterable[str]) -> Iterator[Shard]:
        found = itertools.filterfalse(only_describes, list_shards(addresses, skip=self.out))
        return found if self.out is None else _with_own_names(found)

    def run(self, shard: Shard, on_row: Callable[[Record], object] = lambda row: None) -> Report:
        """Running it twice, as Ray does when a node dies, gives the same file."""
        report = Report(str(shard))

        def rows() -> Iterator[Record]:
            for row in self._rows(shard, report):
                report.tallies[tally_of(row)] += 1
                on_row(row)
                yield row

        if self.out is None or shard.error:
            for _ in rows():
                pass
            return report
        self.scorer.detector  # noqa: B018  (Weights that do not load stop the job, and not just this shard.)
        address, about = result_address(self.out, shard), {"source": shard.identity(), "options": self._options}
        try:
            report.skipped = self._is_finished(address, about)
        except InputError as error:
            report.error = str(error)
            return report
        if not report.skipped:
            _write(rows(), report, address, about)
        report.output = address if report.tallies or not report.error else None
        return report

    def _rows(self, shard: Shard, report: Report) -> Iterator[Record]:
        names: deque[Record] = deque()

        def pictures() -> Iterator[object]:
            try:
                for path, key, picture in read_samples(shard, self.column):
                    names.append({"path": path} if key is None else {"path": path, "key": key})
                    yield picture
            except InputError as error:
                report.error = str(error).removeprefix(f"{shard}: ")

        for record in self.scorer.records(pictures()):
            row = names.popleft() | record
            yield row | {"error": row["error"].removeprefix(f"{row['path']}: ")} if "error" in row else row

    def _is_finished(self, address: str, about: dict[str, Any]) -> bool:
        earlier = read_about(address)
        if earlier is None or self.overwrite:
            return False
        if earlier["source"] != about["source"]:
            raise InputError(f"{address} is the result of another input; --overwrite replaces it")
        if earlier["complete"] and earlier["options"] != about["options"]:
            raise InputError(f"{address} was made with another model or other options; --overwrite replaces it")
        return bool(earlier["complete"])

    @cached_property
    def _options(self) -> dict[str, Any]:
        """What a resumed job must share with the one that it continues."""
        weights = digest_of(weights_file("detection", self.scorer.weights))
        scorer = self.scorer
        return {"weights": weights, "threshold": scorer.threshold, "min_score": scorer.min_score, "column": self.column}


def _write(rows: Iterator[Record], report: Report, address: str, about: dict[str, Any]) -> None:
    """A failure to write stops the job, since the next shard would be scored in vain too."""
    with tempfile.TemporaryDirectory() as scratch:
        with pq.ParquetWriter(finished := Path(scratch, "rows.parquet"), COLUMNS, compression="zstd") as writer:
            while some := list(map(storable, itertools.islice(rows, _ROWS_AT_ONCE))):
                writer.write_table(pa.Table.from_pylist(some, COLUMNS))
            if report.error:
                writer.write_table(pa.Table.from_pylist([storable(error_row(report))], COLUMNS))
            writer.add_key_value_metadata({ABOUT: json.dumps(about | {"complete": report.error is None})})
        if report.tallies or not report.error:
            publish(finished, address)


def _with_own_names(shards: Iterable[Shard]) -> Iterator[Shard]:
    """Of two shards whose results would share a file, the second fails."""
    owners: dict[str, str] = {}
    for shard in shards:
        if (owner := owners.setdefault(shard.name, shard.address)) != shard.address:
            advice = "name the folder that holds both, or do them apart"
            shard = replace(shard, error=f"its result would have the name of that of {without_query(owner)}; {advice}")
        yield shard


def error_row(report: Report) -> Record:
    return {"path": report.path, "error": report.error}


def storable(row: Record) -> Record:
    """A file's name need not be valid Unicode, but Parquet's strings must."""
    return row | {"path": row["path"].encode(errors="backslashreplace").decode()}
