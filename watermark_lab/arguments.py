"""Refusing a Python argument of the wrong type by its name, before it fails somewhere deeper."""

import reprlib
from types import UnionType

from watermark_lab.errors import InputError


def expect(name: str, value: object, kind: type | UnionType, description: str) -> None:
    """A bool passes only as itself, although Python counts it as a number."""
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise InputError(f"{name} must be {description}, not {reprlib.repr(value)}")
