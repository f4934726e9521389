"""`watermark-lab export`."""

from __future__ import annotations

from pathlib import Path

import click

from watermark_lab.cli import options
from watermark_lab.terminal import printable


@click.command("export")
@click.argument("task", type=click.Choice(["detection", "removal", "retrieval"]))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The ONNX file to write.")
@options.weights
@options.overwrite
def command(task: str, out: Path, weights: Path | None, overwrite: bool) -> None:
    """Write a task's network as ONNX, for any picture size, and check it against torch."""
    from watermark_lab.tools.export import export

    difference = export(task, out, weights=weights, overwrite=overwrite)
    click.echo(f"{printable(out)}: differs from torch by at most {difference:.1e}")
