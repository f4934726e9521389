"""Paths and URLs. Importing this loads no library until an address is opened."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from watermark_lab.errors import InputError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_SHARD_SUFFIX = re.compile(r"\.(tar|tar\.gz|tgz|parquet)$", re.IGNORECASE)
_RANGE = re.compile(r"\{(\d+)\.\.(\d+)\}")
_MOST_IN_RANGE = 1_000_000


def is_url(address: str) -> bool:
    return "://" in address


def is_pattern(address: str) -> bool:
    is_literal = not is_url(address) and Path(address).exists()
    return not is_literal and ("*" in without_query(address) or _RANGE.search(address) is not None)


def without_query(address: str) -> str:
    """A signed web address carries its secret after the `?`."""
    return address.partition("?")[0] if address.startswith(("http://", "https://")) else address


def shard_suffix(address: str) -> str:
    """Empty if the address does not name a shard."""
    found = _SHARD_SUFFIX.search(without_query(address))
    return found[0].lower() if found else ""


def expand_ranges(address: str) -> Iterator[str]:
    """WebDataset's `{000..127}`."""
    if not (found := _RANGE.search(address)):
        yield address
        return
    numbers = range(int(found[1]), int(found[2]) + 1)
    if not 0 < len(numbers) <= _MOST_IN_RANGE:
        raise InputError(f"{address}: a range runs upwards, over at most {_MOST_IN_RANGE:,} numbers")
    for number in numbers:
        yield from expand_ranges(address.replace(found[0], str(number).zfill(len(found[1])), 1))


def locate(address: str) -> tuple[AbstractFileSystem, str]:
    """The file system, and the path within it."""
    import fsspec

    if not is_url(address):  # whose name may hold what fsspec takes for syntax
        return fsspec.filesystem("file"), Path(address).absolute().as_posix()
    return fsspec.url_to_fs(address)


@contextmanager
def naming_failures(address: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{without_query(address)}: No such file or directory") from error
    except Exception as error:  # The errors of storage clients and file readers share no base class.
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{without_query(address)}: {cause.replace(address, without_query(address))}") from error
