"""From the addresses in a call to the shards that they stand for."""

from __future__ import annotations

import hashlib
import itertools
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from watermark_lab.errors import InputError
from watermark_lab.images import find_pictures
from watermark_lab.images.finding import PICTURE_SUFFIXES
from watermark_lab.shards.addresses import (
    expand_ranges,
    is_pattern,
    is_url,
    locate,
    naming_failures,
    shard_suffix,
    without_query,
)

LOOSE_PER_SHARD = 10_000
_LOCAL_SUFFIXES = PICTURE_SUFFIXES | {".tar", ".gz", ".tgz", ".parquet"}


@dataclass(frozen=True)
class Shard:
    """A tar or a Parquet file, or some loose picture files that are treated as one."""

    address: str
    name: str  # the relative path of its result, without a suffix
    pictures: tuple[str, ...] = ()
    error: str | None = None  # why it cannot be read

    def __str__(self) -> str:
        return without_query(self.address)

    def identity(self) -> str:
        """The same from any working directory."""
        if self.pictures:
            return hashlib.sha256(b"\0".join(os.fsencode(_in_full(one)) for one in self.pictures)).hexdigest()
        return _in_full(self.address)


def names_shards(addresses: Iterable[str]) -> bool:
    """Whether any is a shard, a URL, a pattern, or a folder that holds shards and no pictures."""

    def holds_only_shards(folder: str) -> bool:
        files = map(str, find_pictures(folder, failures=[], suffixes=_LOCAL_SUFFIXES))
        return not any(find_pictures(folder, failures=[])) and any(map(shard_suffix, files))

    return any(
        holds_only_shards(one) if os.path.isdir(one) else is_url(one) or shard_suffix(one) or is_pattern(one)  # noqa: PTH112
        for one in addresses
    )


def list_shards(addresses: Iterable[str], skip: str | None = None) -> Iterator[Shard]:
    """Each shard once. Folders are searched, but not the folder `skip`."""
    seen, loose, batches = set[str](), list[str](), itertools.count()

    def gathered() -> Shard:
        name, pictures = f"pictures-{next(batches):05}", tuple(loose)
        loose.clear()
        return Shard(name, name, pictures)

    for found in itertools.chain.from_iterable(_found_at(address, skip) for address in addresses):
        if isinstance(found, str):
            loose.append(found)
            if len(loose) == LOOSE_PER_SHARD:
                yield gathered()
        elif (identity := found.identity()) not in seen:
            seen.add(identity)
            yield found
    if loose:
        yield gathered()


def _found_at(address: str, skip: str | None) -> Iterator[Shard | str]:
    """Shards, and the addresses of loose pictures."""
    is_empty = True
    try:
        with naming_failures(address):
            root, files = _expanded(address, skip)
            for file in files:
                is_empty = False
                suffix = shard_suffix(file)
                yield Shard(file, without_query(file)[len(root) : -len(suffix)].lstrip("/")) if suffix else file
        if is_empty:
            raise InputError("no shards or pictures there")
    except InputError as error:
        yield Shard(address, address, error=str(error).removeprefix(f"{without_query(address)}: "))


def _expanded(address: str, skip: str | None) -> tuple[str, Iterable[str]]:
    """The files, and the start of their addresses that the results' names leave out."""
    if is_pattern(address):
        root = posixpath.dirname(re.split(r"[*{]", address)[0])
        matches = (_matches(one) if "*" in without_query(one) else [one] for one in expand_ranges(address))
        return root, itertools.chain.from_iterable(matches)
    if not _is_wanted(address) if is_url(address) else os.path.isdir(address):  # noqa: PTH112
        address = address if is_url(address) else Path(address).as_posix()
        return "" if address == "." else address, filter(_is_wanted, _files_below(address, skip))
    return posixpath.dirname(without_query(address)), [address]


def _matches(pattern: str) -> list[str]:
    files, path = locate(pattern)
    root = posixpath.dirname(pattern.partition("*")[0])
    inner = posixpath.dirname(path.partition("*")[0])
    found = (posixpath.join(root, one[len(inner) :].lstrip("/")) for one in sorted(files.glob(path)))
    return [one for one in found if _is_wanted(one) and not posixpath.basename(one).startswith(".")]


def _files_below(folder: str, skip: str | None = None) -> Iterator[str]:
    if not is_url(folder):
        local = Path(skip) if skip and not is_url(skip) else None
        failures: list[tuple[Path, InputError]] = []
        found_here = find_pictures(folder, skip=local, failures=failures, suffixes=_LOCAL_SUFFIXES)
        yield from map(Path.as_posix, found_here)
        if failures:
            raise failures[0][1]
        return
    files, path = locate(folder)
    for found in sorted(files.find(path)):
        relative = found[len(path) :].lstrip("/")
        address = posixpath.join(folder, relative)
        if "/." not in f"/{relative}" and not (skip and address.startswith(f"{skip.rstrip('/')}/")):
            yield address


def _is_wanted(address: str) -> bool:
    return bool(shard_suffix(address)) or posixpath.splitext(without_query(address))[1].lower() in PICTURE_SUFFIXES


def _in_full(address: str) -> str:
    return without_query(address) if is_url(address) else os.path.realpath(address)
