"""Which jobs are repeats of one setting, and what tells the settings apart."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from watermark_lab.suite.checks import Config
from watermark_lab.suite.job_folder import LAST_CHECKPOINT, LEAVE_RESULTS_ALONE

MISSING = "–"
_STORED = ("weights", "ckpt_path")
_TRAINING = "training."  # before the keys of the job that trained a retested model
_TELLING = ("model.family", "model._target_", "model.", "loss.", "data.")  # the keys that best name a setting
_SAMPLED_NUMBER = re.compile(r"\d\.\d{8,}(e-?\d+)?")


def varied_of(config: Config) -> dict[str, str]:
    """What its sweep varied. For a retested model, the path gives way to what the sweep that trained it varied."""
    varied = config["job"]["varied"]
    if (training := config["job"].get("training")) is None or not varied.keys() & {*_STORED}:
        return varied
    earlier = {_TRAINING * (key in varied) + key: value for key, value in training["job"]["varied"].items()}
    return earlier | {key: value for key, value in varied.items() if key not in _STORED} | {"seed": str(config["seed"])}


def setting_of(config: Config, folder: Path) -> dict[str, str]:
    """Every value but the seed that decides a job's result, by its dotted key."""
    ignored = {*LEAVE_RESULTS_ALONE, "seed", "module", "datamodule"}
    training = config["job"].get("training")
    if Path(config.get("ckpt_path") or "").resolve() == (folder / LAST_CHECKPOINT).resolve():
        ignored.add("ckpt_path")  # It was trained on in its own folder.
    if training is None:
        return dict(_flat(config, "", ignored))
    earlier = {_TRAINING + key: value for key, value in _flat(training, "", ignored)}
    return dict(_flat(config, "", {*ignored, *_STORED})) | earlier


def _flat(node: Any, key: str, ignored: set[str]) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for name, value in node.items():
            if (inner := f"{key}.{name}".lstrip(".")) not in ignored:
                yield from _flat(value, inner, ignored)
    elif node is not None:
        yield key, str(node).lower() if isinstance(node, bool) else str(node)


def telling_columns(varied: pd.DataFrame, settings: pd.DataFrame) -> pd.DataFrame:
    """The varied keys, and as few more as it takes for jobs of different settings to differ. Rows are jobs."""
    shown = varied.drop(columns="seed", errors="ignore").fillna(MISSING)
    settings = settings.fillna(MISSING)
    candidates = sorted(settings, key=lambda key: ([not key.startswith(start) for start in _TELLING], key))
    while True:
        rows = _rows(shown)
        counts = {key: len({*zip(rows, settings[key], strict=True)}) for key in candidates}
        if max(counts.values(), default=0) <= len({*rows}):
            return shown
        best = max(counts, key=counts.__getitem__)
        shown[best] = settings[best]


def labels(shown: pd.DataFrame) -> list[str]:
    """A name for each row, which only equal rows share."""
    rows = _rows(shown)
    brief = [" ".join(_word(*pair) for pair in zip(shown, row, strict=True) if pair[1] != MISSING) for row in rows]
    if len({*brief}) < len({*rows}):
        brief = [" ".join(f"{key}={value}" for key, value in zip(shown, row, strict=True)) for row in rows]
    return [label or "all" for label in brief]


def _rows(table: pd.DataFrame) -> Sequence[tuple[str, ...]]:
    return [tuple(row) for row in table.to_numpy()]


def _word(key: str, value: str) -> str:
    return f"{key.rpartition('.')[2]}={value.lower()}" if value.lower() in ("true", "false") else short(value)


def short(value: str) -> str:
    return f"{float(value):.3g}" if _SAMPLED_NUMBER.fullmatch(value) else value
