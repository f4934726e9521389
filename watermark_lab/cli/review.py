"""`watermark-lab review`."""

from __future__ import annotations

from pathlib import Path

import click

from watermark_lab.cli import options
from watermark_lab.errors import InputError
from watermark_lab.terminal import printable


@click.command("review")
@click.argument("results", nargs=-1, required=True, metavar="RESULTS...")
@click.option("--out", type=options.OUTPUT_FILE, default="review.html", show_default=True, help="The page to write.")
@click.option(
    "--per-band", type=click.IntRange(1, 500), default=24, show_default=True, help="Pictures in each band of scores."
)
@options.column
@options.overwrite
def command(results: tuple[str, ...], out: Path, per_band: int, column: str | None, overwrite: bool) -> None:
    """Write one page with a sample of the pictures in each band of scores, to see where to cut.

    RESULTS are the --out folder of detect, Parquet files from it, or a file of its --json lines.
    """
    from watermark_lab.cli.batch import say
    from watermark_lab.tools.review import Review

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: the page's name must end in .html")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; --overwrite replaces it")
    review = Review(results, per_band, column)
    for problem in review.problems:
        say(problem)
    review.save(out)
    click.echo(f"{printable(out)}: {review.shown} of {review.scored:,} pictures")
    if review.problems:
        raise click.exceptions.Exit(1)
