"""`watermark-lab audit`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from watermark_lab.cli import options
from watermark_lab.cli.mark_options import mark_options
from watermark_lab.errors import InputError
from watermark_lab.terminal import printable


@click.command("audit")
@options.paths
@options.out_folder
@mark_options
@click.option(
    "--side",
    type=click.IntRange(64, 4096),
    default=640,
    show_default=True,
    metavar="PIXELS",
    help="Shrink the photos to this size first, as for a website.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one line of JSON.")
@options.weights
@options.detector_weights
@options.device
@options.overwrite
def command(paths: tuple[Path, ...], out: Path, side: int, as_json: bool, overwrite: bool, **choices: Any) -> None:
    """Measure how much of your mark survives removal, and write DIR/audit.html.

    Give ten or more of your own clean photos, and the mark as you would stamp it.
    """
    from watermark_lab.cli.batch import Batch, Job, load_each, progress_bar
    from watermark_lab.tools.audit import audit
    from watermark_lab.tools.detect import read_shrunk

    page = out / "audit.html"
    if page.exists() and not overwrite:
        raise InputError(f"{page} exists; --overwrite replaces it")
    batch = Batch(paths)
    failures: list[Job] = []
    photos = load_each(batch, lambda job: read_shrunk(job.path, side), failures, as_json=as_json)
    with progress_bar(batch) as bar:
        result = audit(photos, side=side, progress=bar.update, **choices)
    result.save(page, paths=paths, overwrite=overwrite)

    if as_json:
        click.echo(json.dumps({"path": str(page), **result.figures(), "command": result.command(paths)}))
    else:
        lines = [
            f"{variant.survives:5.0%} survives, {variant.trace:4.0%} as the mark's own shape: {variant.name}"
            for variant in result.ranked
        ]
        lines += [f"Not ranked, as {why}: {one.name}" for one in result.variants if (why := result.why_unranked(one))]
        if result.variants[0].is_visible and not result.variants[0].faced_both_attacks:
            lines.append("The stronger, same-mark attack needs to find the mark on ten different photos.")
        for line in [result.verdict, *lines, f"Best: {result.command(paths)}", f"Page: {page}"]:
            click.echo(printable(line))
    if failures:
        raise click.exceptions.Exit(1)
