"""`watermark-lab detect`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from watermark_lab.cli import options
from watermark_lab.cli.path_list import PathList
from watermark_lab.errors import InputError


@click.command("detect")
@click.argument("words", nargs=-1, required=True, metavar="PATH...")
@options.as_json
@click.option("--out", metavar="DIR", help="Write one Parquet file for each shard there. Run it again to resume.")
@click.option(
    "--threshold", type=options.SCORE, metavar="S", help="Watermarked from this score, not from the model's own."
)
@click.option(
    "--min-score",
    type=options.SCORE,
    metavar="S",
    help="List the boxes from this score, not from the threshold. The verdict stays the same.",
)
@click.option("--ray", metavar="local|ADDRESS", help="Run on Ray Data: on all of this machine, or on that cluster.")
@options.column
@options.draw
@options.weights
@options.device
@options.int8
@options.overwrite
@options.shard
@options.resume
def command(
    words: tuple[str, ...],
    as_json: bool,
    out: str | None,
    ray: str | None,
    column: str | None,
    draw: Path | None,
    overwrite: bool,
    shard: tuple[int, int],
    resume: Path | None,
    **choices: Any,
) -> None:
    """Say which pictures carry a visible watermark, and where.

    A PATH is a picture, a .tar or .parquet shard, a folder of them, an address such as s3://bucket/folder, or - for a
    list of these on standard input.
    """
    from watermark_lab.shards.listing import names_shards

    paths = PathList(words)
    if not (out or ray or names_shards(paths)):
        _detect_in_files(paths, draw, overwrite, shard, resume, as_json=as_json, **choices)
        return
    if draw or resume:
        instead = "`watermark-lab review` shows their results" if draw else "with --out, running it again resumes"
        raise InputError(f"--{'draw' if draw else 'resume'} is not for shards, --out or --ray; {instead}")
    from watermark_lab.cli.shard_loop import run_shards
    from watermark_lab.tools.batch_detector import BatchDetector
    from watermark_lab.tools.detect_shards import ShardJob

    run_shards(ShardJob(BatchDetector(**choices), column, out, overwrite), paths, shard, ray, as_json=as_json)


def _detect_in_files(
    paths: Iterable[str],
    draw: Path | None,
    overwrite: bool,
    shard: tuple[int, int],
    resume: Path | None,
    *,
    as_json: bool,
    threshold: float | None,
    min_score: float | None,
    **model: Any,
) -> None:
    from watermark_lab.cli.batch import Batch, Job, Outcome, Outputs, run_in_groups
    from watermark_lab.cli.saving import save_extra
    from watermark_lab.images import page_path, write_pixels
    from watermark_lab.tools.detect import (
        GROUP_SIZE,
        Criteria,
        Detection,
        ResizedInput,
        detect_resized,
        drawing,
        load_detector,
        with_further_pages,
    )
    from watermark_lab.tools.records import summary_of, tally_of

    criteria, detector = Criteria(threshold, min_score), load_detector(**model)

    def finish(job: Job, resized: ResizedInput, first: Detection) -> Outcome:
        found = with_further_pages(detector, resized, first, criteria)
        if job.output:
            for number, page in enumerate(zip([job.path, *resized.further_pages], found.pages, strict=True), start=1):
                save_extra(job, page_path(job.output, number), partial(write_pixels, drawing(*page)))
        record = found.record()
        return Outcome(record, summary_of(record), tally_of(record))

    run_in_groups(
        Batch(paths, Outputs(draw, ".jpg", overwrite, extras=True) if draw else None, shard, resume),
        lambda job: ResizedInput.read(job.path, detector),
        lambda inputs: detect_resized(detector, inputs, criteria),
        finish,
        group_size=GROUP_SIZE,
        as_json=as_json,
    )
