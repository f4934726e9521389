"""`watermark-lab emboss`."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from watermark_lab.cli import options
from watermark_lab.terminal import printable


def _parse_point(_context: click.Context, _option: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter("expected X,Y,Z, such as 35,0,30") from None


@click.command("emboss")
@click.argument("mesh", required=False, type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="An .stl, .3mf or .obj file."
)
@click.option("--text", help="Up to 96 bytes of UTF-8; 16 bytes take 44 × 44 mm.")
@click.option("--pitch", type=float, metavar="MM", help="Between bumps; by default 2, and 3 with --layout paper.")
@click.option(
    "--at", metavar="X,Y,Z", callback=_parse_point, help="The code's centre, in mm; by default the best face."
)
@click.option("--units", type=click.Choice(["mm", "cm", "inch", "m"]), help="Those of MESH. The output is in mm.")
@click.option(
    "--layout",
    type=click.Choice(["text", "paper"]),
    default="text",
    help="paper: a two-colour plate of 20×20 raw bits (Zhang et al., 2018).",
)
@click.option("--bits", type=options.FILE, help="For --layout paper: 20 lines of 20 digits; by default random.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of those random bits.")
@options.overwrite
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    """Emboss a code on MESH (STL, 3MF or OBJ, with z up as it is printed), or on a new tag.

    An output in MESH's format keeps all else that the file holds. A picture beside it shows where the code went.
    """
    from watermark_lab.cli.batch import say
    from watermark_lab.prints.meshes import MeshError
    from watermark_lab.tools.emboss import emboss

    try:
        done = emboss(**arguments)
    except MeshError as error:
        if as_json:
            mesh = str(arguments["mesh"])
            click.echo(json.dumps({"path": mesh, "error": str(error).removeprefix(f"{mesh}: ")}))
        say(str(error))
        raise click.exceptions.Exit(1) from error
    for note in done.notes:
        say(f"{done.path}: {note}")
    if as_json:
        click.echo(json.dumps(asdict(done), default=str))
        return
    centre = ",".join(f"{value:g}" for value in done.centre)
    click.echo(f"{done.size_mm:g} × {done.size_mm:g} mm around {centre}, with room for {done.capacity_bytes} bytes")
    for path in done.files:
        click.echo(f"wrote {printable(path)}")
