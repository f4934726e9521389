"""`watermark-lab stamp`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from watermark_lab.cli import options
from watermark_lab.cli.mark_options import mark_options
from watermark_lab.stamping.style import Style


@click.command("stamp")
@options.paths
@options.out_folder
@mark_options
@options.file_format
@options.as_json
@options.overwrite
@options.shard
def command(
    paths: tuple[Path, ...],
    out: Path,
    logo: Path | None,
    text: str | None,
    colour: str | None,
    font: Path | None,
    file_format: str | None,
    as_json: bool,
    overwrite: bool,
    shard: tuple[int, int],
    **style_options: Any,
) -> None:
    """Put a logo or text on pictures.

    Files keep their format and metadata. Run it again to resume.
    """
    from watermark_lab.cli.batch import Batch, Job, Outcome, Outputs, run
    from watermark_lab.cli.saving import save_result
    from watermark_lab.stamping.mark import Mark
    from watermark_lab.tools.stamp import stamp_one

    style, artwork = Style(**style_options), Mark(logo, text, colour, font).artwork()

    def handle(job: Job) -> Outcome:
        stamped = stamp_one(job.path, artwork, style)
        notes = save_result(job, stamped.pictures, file_format, stamped.check_written)
        return Outcome({"output": str(job.output), "notes": notes}, "; ".join(["stamped", *notes]), "stamped")

    outputs = Outputs(out, file_format and f".{file_format}", overwrite, spared=[logo])
    run(Batch(paths, outputs, shard), handle, as_json=as_json)
