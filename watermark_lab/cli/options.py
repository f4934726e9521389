"""Arguments that several commands share. Importing this loads no library but click."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import watermark_lab

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
SCORE = click.FloatRange(0, 1)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)
OUTPUT_FOLDER = click.Path(file_okay=False, path_type=Path)


def _parse_shard(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise click.BadParameter("expected I/N with I from 1 to N, such as 2/4")
    return int(index), int(count)


def _import_models(_context: click.Context, _option: click.Parameter, modules: tuple[str, ...]) -> None:
    for module in modules:
        watermark_lab.import_models(module)


# A missing or unreadable PATH is a failed input, not a wrong call: the others are still done.
paths = click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="PATH...",
    type=click.Path(readable=False, path_type=Path),
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one line per input.")
out_folder = click.option("--out", required=True, type=OUTPUT_FOLDER, metavar="DIR", help="Where the results go.")
draw = click.option("--draw", type=OUTPUT_FOLDER, metavar="DIR", help="Save pictures that show what was found.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace existing results. Inputs are never replaced.")
shard = click.option(
    "--shard",
    default="1/1",
    metavar="I/N",
    callback=_parse_shard,
    help="Do only share I of N, to split the work between processes or machines.",
)
resume = click.option("--resume", type=FILE, help="Skip the inputs that this earlier --json output has answered.")
_weights = click.option(
    "--weights",
    type=click.Path(exists=True, path_type=Path),
    metavar="JOB_FOLDER",
    help="Use a model that the suite trained instead of the shipped one.",
)
_import = click.option(
    "--import",
    multiple=True,
    expose_value=False,
    callback=_import_models,
    metavar="MODULE",
    help="Your module or .py file, if the weights are those of a network that it defines.",
)
device = click.option(
    "--device",
    default="auto",
    metavar="NAME",
    help="cpu, cuda, cuda:1, mps, ... By default a GPU, if torch can use it.",
)
int8 = click.option(
    "--int8/--no-int8", default=True, help="Whether the shipped model runs in int8 on a CPU, as it does by default."
)
column = click.option("--column", metavar="NAME", help="Where a shard has the picture: its column, or suffix in a tar.")
file_format = click.option(
    "--format", "file_format", type=click.Choice(["png"], case_sensitive=False), help="Instead of each file's own."
)
detector_weights = click.option(
    "--detector-weights",
    type=click.Path(exists=True, path_type=Path),
    metavar="JOB_FOLDER",
    help="The same for the detector.",
)


def weights(command: Callable[..., Any]) -> Callable[..., Any]:
    return _weights(_import(command))
