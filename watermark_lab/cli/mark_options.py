"""The options that say what a mark looks like, and how it is laid on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from watermark_lab.cli.options import FILE
from watermark_lab.stamping.style import PLACES, Style

Command = TypeVar("Command", bound=Callable[..., Any])

_SHARE = click.FloatRange(0, 1, min_open=True)
_ARTWORK = (
    click.option("--logo", type=FILE, help="A PNG or SVG, usually with a transparent background."),
    click.option("--text", help="The text of the mark."),
    click.option(
        "--colour", "--color", "colour", metavar="COLOUR", help="Of the text: a name or #rrggbb; white by default."
    ),
    click.option("--font", type=FILE, help="A TrueType or OpenType file for the text."),
)
_STYLE = (
    click.option("--opacity", type=_SHARE, default=Style.opacity, show_default=True, metavar="A"),
    click.option("--size", type=_SHARE, metavar="SHARE", help="Of the picture's longer side: 0.4, or 0.25 when tiled."),
    click.option("--place", type=click.Choice(PLACES), default=Style.place, help="detail: over the busiest part."),
    click.option("--angle", type=float, metavar="DEGREES", help="Anticlockwise: 0, or 30 when tiled."),
    click.option("--tile", is_flag=True, help="Repeat the mark all over the picture."),
    click.option("--harden", is_flag=True, help="Vary the mark from picture to picture, to resist removal."),
    click.option("--seed", type=int, default=Style.seed, help="For --harden and --place random."),
)


def artwork_options(command: Command) -> Command:
    """Adds `logo`, `text`, `colour` and `font`."""
    return _with(_ARTWORK, command)


def mark_options(command: Command) -> Command:
    """Adds those, and the fields of `Style`."""
    return _with(_ARTWORK + _STYLE, command)


def _with(options: Sequence[Callable[[Command], Command]], command: Command) -> Command:
    for option in reversed(options):
        command = option(command)
    return command
