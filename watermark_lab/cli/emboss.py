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


def _as_point(point: list[float]) -> str:
    return ",".join(f"{value:g}" for value in point)


@click.command("emboss")
@click.argument("mesh", required=False, type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="An .stl, .3mf or .obj file. With --csv: a folder, or one .3mf with all the parts arranged.",
)
@click.option("--text", help="Up to 96 bytes of UTF-8. Nine digits fit on a 20 mm face, and 15 capitals on 27 mm.")
@click.option("--csv", type=options.FILE, help="Make one part for each row of this file's column `text`.")
@click.option("--label", is_flag=True, help="Add the text in raised letters, where there is room.")
@click.option("--nozzle", type=float, default=0.4, metavar="MM", help="Of the printer; by default 0.4.")
@click.option(
    "--pitch",
    type=float,
    metavar="MM",
    help="Between bumps; by default the largest that fits, from 3.75 to 5 nozzles, and 3 with --layout paper.",
)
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
        result = emboss(**arguments)
    except MeshError as error:
        if as_json:
            mesh = str(arguments["mesh"] or arguments["out"])
            click.echo(json.dumps({"path": mesh, "error": str(error).removeprefix(f"{mesh}: ")}))
        say(str(error))
        raise click.exceptions.Exit(1) from error
    parts = result if isinstance(result, list) else [result]
    first = parts[0]
    for note in first.notes:
        say(f"{arguments['out']}: {note}")
    if as_json:
        for part in parts:
            click.echo(json.dumps(asdict(part), default=str))
        return
    click.echo(f"{first.summary}, around {_as_point(first.centre)}")
    if arguments["pitch"] is None and arguments["layout"] == "text":
        click.echo(f"that is the largest pitch for a {arguments['nozzle']:g} mm nozzle that suits this face")
    if first.label_centre:
        click.echo(f"the label is around {_as_point(first.label_centre)}")
    if len(parts) > 1:
        click.echo(printable(f"{len(parts)} parts, from {first.text} to {parts[-1].text}"))
    for path in dict.fromkeys([*(part.path for part in parts), *first.files]):
        click.echo(f"wrote {printable(path)}")
