"""`watermark-lab export`."""

from __future__ import annotations

from pathlib import Path

import click

from watermark_lab.cli import options
from watermark_lab.terminal import printable


@click.command("export")
@click.argument("task", type=click.Choice(["detection", "removal", "retrieval"]))
@click.option("--out", required=True, type=options.OUTPUT_FILE, help="The ONNX file to write.")
@click.option(
    "--int8", is_flag=True, help="Quantise a detector or reader, for speed on a CPU. Give the file as --weights."
)
@options.weights
@options.overwrite
def command(task: str, out: Path, int8: bool, weights: Path | None, overwrite: bool) -> None:
    """Write a task's network as ONNX, for any picture size, and check it against torch."""
    from watermark_lab.tools.export import export

    difference = export(task, out, weights=weights, int8=int8, overwrite=overwrite)
    how = (
        f"int8 moves a score by {difference:.3f} on average"
        if int8
        else f"differs from torch by at most {difference:.1e}"
    )
    click.echo(f"{printable(out)}: {how}")
