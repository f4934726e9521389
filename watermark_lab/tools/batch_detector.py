"""The detector as a function from a batch of rows to the same rows with verdicts, for data-frame libraries."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from watermark_lab.detection.inference import Detector
from watermark_lab.errors import InputError, describe
from watermark_lab.images import is_picture
from watermark_lab.tools.detect import Criteria, Detection, detect_each, load_detector
from watermark_lab.tools.records import Record

_ONE_ROW = "this is one row, not a batch; use map_batches, or batched=True"
_BOX = pa.struct([("xyxy", pa.list_(pa.float64())), ("score", pa.float64())])
VERDICT = pa.schema(
    [("watermarked", pa.bool_()), ("score", pa.float64()), ("boxes", pa.list_(_BOX)), ("error", pa.string())]
)


@dataclass
class BatchDetector:
    """Adds the columns `watermarked`, `score`, `boxes` and `error` for the pictures in `column`.

    It fits `map_batches` of Ray Data, `mapInPandas` of Spark and a batched `map` of Hugging Face's datasets. Only the
    options are pickled, and the model loads on the first batch. The other options are those of `detect`.
    """

    SPARK_COLUMNS: ClassVar[str] = (
        "watermarked boolean, score double, boxes array<struct<xyxy: array<double>, score: double>>, error string"
    )

    column: str = "jpg"
    threshold: float | None = None
    min_score: float | None = None
    weights: str | Path | None = None
    device: str = "auto"
    int8: bool = True

    def __post_init__(self) -> None:
        self._criteria = Criteria(self.threshold, self.min_score)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "detector"}

    @cached_property
    def detector(self) -> Detector:
        return load_detector(self.weights, self.device, self.int8)

    def __call__(self, batch: Any) -> Any:
        """A dict of columns, a pandas frame or an Arrow table gives the same kind; so does an iterator of them."""
        if isinstance(batch, Iterator):
            return (self(one) for one in batch)
        if isinstance(batch, Mapping) and hasattr(batch, "pa_table"):
            # Hugging Face's lazy batch would raise as it decoded a bad picture, and it merges the columns itself.
            # It guesses types from the first batch's values, unless they are Arrow's.
            verdicts = self._verdicts(list(batch), lambda: self._undecoded(batch))
            return {name: list(verdicts[name]) for name in VERDICT.names}
        import pandas as pd  # which the command line does without

        if isinstance(batch, pa.Table | pa.RecordBatch):
            verdicts = self._verdicts(batch.column_names, lambda: batch[self.column].to_pylist())
            names = batch.column_names + verdicts.column_names
            return pa.table([*batch.columns, *verdicts.columns], names=names)
        if not isinstance(batch, Mapping | pd.DataFrame):
            raise InputError(
                f"a batch is a dict of columns, a data frame or an Arrow table, not {type(batch).__name__}"
            )
        verdicts = self._verdicts(list(batch), lambda: batch[self.column])
        # In Arrow's types, since a batch without any box or error would otherwise get other types than the next.
        if isinstance(batch, pd.DataFrame):
            return pd.concat([batch, verdicts.to_pandas(types_mapper=pd.ArrowDtype).set_axis(batch.index)], axis=1)
        if isinstance(batch[self.column], np.ndarray):  # as Ray Data gives them
            return {**batch, **{name: verdicts[name].combine_chunks() for name in VERDICT.names}}
        return {**batch, **verdicts.to_pydict()}

    def records(self, pictures: Iterable[Any]) -> Iterator[Record]:
        """For each picture, its line of `detect --json` without the path. A bad one gives `{"error"}`."""
        for found in detect_each(self.detector, map(_unwrapped, pictures), self._criteria):
            yield found.record() if isinstance(found, Detection) else {"error": _cause(found)}

    def _undecoded(self, batch: Any) -> list[Any]:
        if type(batch).__name__ == "LazyRow":
            raise InputError(_ONE_ROW)
        return list(batch.pa_table[self.column].to_pylist())

    def _verdicts(self, names: Sequence[str], read: Callable[[], Any]) -> pa.Table:
        if self.column not in names:
            raise InputError(f"the batch has no column {self.column!r}; it has {', '.join(map(str, names))}")
        if taken := [name for name in VERDICT.names if name in names]:
            raise InputError(f"the batch already has a column {taken[0]!r}; rename it, so that it is not lost")
        if isinstance(pictures := read(), Mapping) or is_picture(pictures):
            raise InputError(_ONE_ROW)
        return pa.Table.from_pylist([{"boxes": []} | record for record in self.records(pictures)], VERDICT)


def _unwrapped(cell: Any) -> Any:
    """Hugging Face stores a picture as `{"bytes", "path"}`."""
    if isinstance(cell, Mapping):
        cell = cell.get("bytes") or cell.get("path")
    return InputError("no picture") if cell is None else cell


def _cause(error: Exception) -> str:
    return describe(error).removeprefix("the picture: ").encode(errors="replace").decode()
