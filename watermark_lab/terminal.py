"""Showing names and texts that strangers may have chosen."""

from __future__ import annotations

import os
import re

import click

# Control characters, line separators, and what reverses the direction of the text after it.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str | os.PathLike[str]) -> str:
    """As one line that cannot command the terminal: each such character is spelt as Python's escape."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], click.format_filename(text))
