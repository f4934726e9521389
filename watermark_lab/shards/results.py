"""A shard's result: one Parquet file, which appears whole or not at all and says what it was made from."""

from __future__ import annotations

import json
import posixpath
import shutil
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from watermark_lab.errors import InputError
from watermark_lab.files import atomic
from watermark_lab.shards.addresses import locate, naming_failures
from watermark_lab.shards.listing import Shard

ABOUT = "watermark_lab"  # the key in the file's metadata


def result_address(folder: str, shard: Shard) -> str:
    return posixpath.join(folder, f"{shard.name}.parquet")


def read_about(address: str) -> dict[str, Any] | None:
    """None if there is no such file. Any other file than a result is an error, so that it is never replaced."""
    with naming_failures(address):
        files, path = locate(address)
        if not files.exists(path):
            return None
        with files.open(path, "rb") as file:
            try:
                return dict(json.loads((pq.read_metadata(file).metadata or {})[ABOUT.encode()]))
            except (KeyError, ValueError) as error:
                raise InputError(f"{address} exists and is not a result of detect; choose another --out") from error


def publish(finished: Path, address: str) -> None:
    with naming_failures(address):
        files, path = locate(address)
        if isinstance(files, LocalFileSystem):
            with atomic(Path(path)) as partial:
                shutil.copyfile(finished, partial)
        else:  # An object store shows an upload only once it is complete.
            files.put_file(str(finished), path)
