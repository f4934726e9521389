"""The texts of a batch, from a CSV file as spreadsheets save it."""

from __future__ import annotations

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from watermark_lab.errors import InputError, describe
from watermark_lab.prints import code

MOST_ROWS = 10_000
_LARGEST_FILE_MB = 20
_COLUMN = "text"
_HEADER_LINES = 50  # a title may stand above the header
# How people and programs stop a spreadsheet from taking a cell for a number or a formula.
_GUARDED = re.compile(r"""="(.*)"|'([\d=+@-].*)""")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_FAILED_FORMULA = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)|Err:\d+")


def read_serials(path: Path) -> list[str]:
    """The column `text`, exactly as written. Raises InputError for the first row that must not be printed."""
    lines: dict[str, int] = {}
    texts = []
    for line, cell in _column(path):
        guarded = _GUARDED.fullmatch(cell)
        text = cell if guarded is None else guarded[1] or guarded[2] or ""
        try:
            _check(text)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        if (first := lines.setdefault(unicodedata.normalize("NFC", text), line)) != line:
            raise InputError(f"{path}, line {line}: {text!r} repeats line {first}; each part needs its own serial")
        texts.append(text)
        if len(texts) > MOST_ROWS:
            raise InputError(f"{path}: has more than the limit of {MOST_ROWS:,} rows")
    if not texts:
        raise InputError(f"{path}: has no rows below its header")
    return texts


def _check(text: str) -> None:
    code.size_for(text)
    if _ROUNDED.fullmatch(text):
        raise InputError(
            f"{text!r} is a number that a spreadsheet has rounded; format the column as text, and retype it"
        )
    if _FAILED_FORMULA.fullmatch(text):
        raise InputError(f"{text!r} is a spreadsheet's error, and not a serial")
    if not text.isprintable():
        raise InputError(f"{text!r} holds a line break or an invisible character")


def _column(path: Path) -> Iterator[tuple[int, str]]:
    """Each row that is not blank: its line, and its cell in the column."""
    lines = io.StringIO(_content(path), newline="").readlines()
    start, delimiter, header = _header(path, lines)
    column = header.index(_COLUMN)
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            cells, line = [cell.strip() for cell in row], start + rows.line_num
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line}: has more cells than the header; quote a text with {delimiter!r}"
                )
            if any(cells) and _names(row) != header:
                yield line, cells[column] if column < len(cells) else ""
    except csv.Error as error:
        raise InputError(f"{path}, line {start + rows.line_num}: {error}") from error


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line, the delimiter under which it has the column, and its names."""
    for number, line in enumerate(lines[:_HEADER_LINES], 1):
        for delimiter in ",;\t|":
            names = _names(next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter)))
            if names.count(_COLUMN) > 1:
                raise InputError(f"{path}, line {number}: has several columns named {_COLUMN}")
            if _COLUMN in names:
                return number, delimiter, names
    raise InputError(f"{path}: has no column named {_COLUMN}; write that word above the serials")


def _names(row: list[str]) -> list[str]:
    return [cell.strip('\ufeff" \xa0\t').lower() for cell in row]


def _content(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_FILE_MB * 10**6:
            raise InputError(f"{path}: larger than the limit of {_LARGEST_FILE_MB} MB")
        content = path.read_bytes()
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # Excel's "Unicode Text"
        return content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except OSError as error:
        raise InputError(describe(error)) from error
