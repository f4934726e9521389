"""Streaming the samples of a shard."""

from __future__ import annotations

import itertools
import re
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from watermark_lab.errors import InputError
from watermark_lab.images.finding import PICTURE_SUFFIXES
from watermark_lab.shards.addresses import is_url, locate, naming_failures, shard_suffix, without_query
from watermark_lab.shards.listing import Shard

LARGEST_SAMPLE = 500_000_000  # bytes
_KEY_COLUMNS = ("key", "__key__", "uid", "id")
_PICTURE_COLUMNS = ("jpg", "png", "webp", "image")
_ROWS_AT_ONCE = 32
_BLOCK = 4 << 20  # bytes in one request to a server
_WEBDATASET_KEY = re.compile(r"(.*/)?[^/.]*", re.DOTALL)


class Sample(NamedTuple):
    path: str
    key: str | None  # None for a loose picture
    picture: bytes | Path | InputError


def read_samples(shard: Shard, column: str | None = None) -> Iterator[Sample]:
    """`column` names the picture's column, or its suffix in a tar. Raises InputError where a shard is damaged."""
    if shard.error:
        raise InputError(shard.error)
    if shard.pictures:
        yield from (Sample(without_query(address), None, _loose(address)) for address in shard.pictures)
        return
    with naming_failures(shard.address):
        files, path = locate(shard.address)
        if shard_suffix(path) == ".parquet":
            with files.open(path, "rb", block_size=_BLOCK) as file:
                yield from (Sample(str(shard), *sample) for sample in _rows(file, column))
        else:
            is_web = shard.address.startswith(("http://", "https://"))  # 0 streams, which needs no range requests
            with files.open(path, "rb", block_size=0 if is_web else _BLOCK) as file:
                yield from (Sample(str(shard), *sample) for sample in _members(file, column))


def only_describes(shard: Shard) -> bool:
    """Whether it is the table without pictures that img2dataset writes beside each tar or folder."""
    if shard.error or shard_suffix(shard.address) != ".parquet":
        return False
    with suppress(InputError), naming_failures(shard.address):  # A fault is named when the shard is read.
        files, path = locate(shard.address)
        if any(files.exists(path[: -len(".parquet")] + suffix) for suffix in (".tar", "")):
            with files.open(path, "rb") as file:
                return not any(_holds_files(field.type) for field in pq.read_schema(file))
    return False


def _loose(address: str) -> bytes | Path | InputError:
    if not is_url(address):
        return Path(address)
    try:
        with naming_failures(address):
            files, path = locate(address)
            return bytes(files.cat_file(path))
    except InputError as error:
        return error


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the archive's end, which would lose samples in silence."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> _StrictHeader:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError("cut short or damaged" if archive.offset else "not a tar file") from error


def _members(file: IO[bytes], column: str | None) -> Iterator[tuple[str, bytes | InputError]]:
    """Neighbouring files with the same name up to the first dot are a sample. Several pictures each keep their name."""
    suffixes = (f".{column.lower().lstrip('.')}",) if column else tuple(PICTURE_SUFFIXES)
    with tarfile.open(fileobj=file, mode="r|*", tarinfo=_StrictHeader, errors="backslashreplace") as archive:
        for key, members in itertools.groupby(_files_in(archive), _key_of):
            pictures, failure = {}, None
            try:
                for member in members:
                    if member.name.lower().endswith(suffixes):
                        pictures[member.name] = _content(archive, member)
                    if len(pictures) > 1:
                        key = ""
                        yield (name := next(iter(pictures))), pictures.pop(name)
            except tarfile.ReadError as error:
                failure = error  # The picture before the break is whole.
            yield from ((key or name, picture) for name, picture in pictures.items())
            if failure:
                raise failure
            if not pictures:
                yield key, InputError("no picture in this sample")


def _files_in(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    while member := archive.next():
        archive.members.clear()  # type: ignore[attr-defined]  # or it keeps every header
        if not member.isdir() and not member.name.rpartition("/")[2].startswith("."):  # as a Mac's `._a.jpg`
            yield member


def _key_of(member: tarfile.TarInfo) -> str:
    found = _WEBDATASET_KEY.match(member.name)
    assert found
    return found[0]


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes | InputError:
    if member.size > LARGEST_SAMPLE:
        return InputError(f"larger than the limit of {LARGEST_SAMPLE // 10**6} MB")
    content = archive.extractfile(member) if member.isfile() else None
    return content.read() if content else InputError("a link, not a file")


def _rows(file: IO[bytes], column: str | None) -> Iterator[tuple[str, bytes | InputError]]:
    """Without a column of keys, a sample's key is its row number."""
    table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)  # so that no row group is held whole
    names, column = table.schema_arrow.names, _picture_column(table.schema_arrow, column)
    key = next((name for name in _KEY_COLUMNS if name in names), None)
    wanted = [name for name in (key, column, "error_message") if name in names]
    batches = table.iter_batches(_ROWS_AT_ONCE, columns=wanted, use_threads=False)
    for number, row in enumerate(row for batch in batches for row in batch.to_pylist()):
        picture = row[column]["bytes"] if isinstance(row[column], dict) else row[column]
        if picture is None:  # img2dataset keeps a row for each download that failed
            picture = InputError(": ".join(filter(None, ["no picture in this sample", row.get("error_message")])))
        yield str(number if row.get(key) is None else row[key]), picture


def _picture_column(schema: pa.Schema, column: str | None) -> str:
    names = [field.name for field in schema if _holds_files(field.type)]
    usual = names if len(names) == 1 else [name for name in names if name in _PICTURE_COLUMNS]
    if column in names or (column is None and len(usual) == 1):
        return column or usual[0]
    if names:
        raise InputError(f"say with --column which of these holds the pictures: {', '.join(names)}")
    raise InputError(f"no column holds pictures as bytes; there are {', '.join(schema.names)}")


def _holds_files(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):  # Hugging Face's
        return any(field.name == "bytes" and _holds_files(field.type) for field in kind)
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())
