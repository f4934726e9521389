"""`watermark-lab remove`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from watermark_lab.cli import options
from watermark_lab.cli.mark_options import artwork_options


def _parse_regions(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> list[list[float]] | None:
    try:
        return [[float(number) for number in text.split(",")] for text in texts] or None
    except ValueError:
        raise click.BadParameter("expected LEFT,TOP,RIGHT,BOTTOM, such as 0.7,0.9,1,1") from None


@click.command("remove")
@options.paths
@options.out_folder
@options.file_format
@click.option(
    "--mask",
    type=click.Path(exists=True, path_type=Path),
    metavar="FILE|DIR",
    help="Where the mark is, white on black; a folder is paired by name. Nothing else is changed.",
)
@click.option(
    "--region",
    multiple=True,
    callback=_parse_regions,
    metavar="L,T,R,B",
    help="The same as a box, in shares of the picture: 0.7,0.9,1,1 is the bottom right.",
)
@artwork_options
@click.option(
    "--pair", type=options.FILE, nargs=2, metavar="CLEAN MARKED", help="Learn the mark from an original and its export."
)
@click.option("--same-mark", is_flag=True, help="Estimate the one mark that ten or more of the pictures share.")
@click.option("--save-matte", is_flag=True, help="Also write the opacity of what was removed, as NAME.matte.png.")
@options.as_json
@options.weights
@options.detector_weights
@options.device
@options.overwrite
@options.shard
def command(
    paths: tuple[Path, ...],
    out: Path,
    file_format: str | None,
    save_matte: bool,
    as_json: bool,
    weights: Path | None,
    detector_weights: Path | None,
    device: str,
    overwrite: bool,
    shard: tuple[int, int],
    **given: Any,
) -> None:
    """Remove visible watermarks from pictures that you have the right to change.

    Files keep their format and metadata, and clean ones are copied as they are. Run it again to resume.
    """
    from watermark_lab.cli.batch import Batch, Job, Outcome, Outputs, run, say
    from watermark_lab.cli.saving import save_extra, save_result
    from watermark_lab.images import page_path, write_pixels
    from watermark_lab.tools.records import Record, file_record
    from watermark_lab.tools.remove import Evidence, PageRemoval, Removal, RemovalPipeline

    evidence = Evidence(**given, roots=paths)
    spared = [given["mask"], given["logo"], *(given["pair"] or ())]
    batch = Batch(paths, Outputs(out, file_format and f".{file_format}", overwrite, spared=spared), shard)
    pipeline = RemovalPipeline(evidence, weights, detector_weights, device)
    if evidence.same_mark:
        # From all shards' pictures, done or not, so that every run learns the same mark.
        failure = pipeline.learn(job.path for job in replace(batch, shard=(1, 1)).jobs())
        shared = pipeline.shared_mark
        say(f"Estimated the mark from {shared.pictures} pictures." if shared else str(failure))

    def handle(job: Job) -> Outcome:
        assert job.output
        removal = pipeline.remove(job.path)
        for number, page in enumerate(removal.pages, start=1):
            if save_matte and page.matte is not None:
                name = f"{page_path(job.output, number).name}.matte.png"
                save_extra(job, job.output.with_name(name), partial(write_pixels, page.matte))
            page.matte = None  # writing a huge JPEG needs all the memory that can be spared
        notes = save_result(job, removal.pictures, file_format)

        removed = f"removed ({removal.method})" if evidence.same_mark else "removed"
        tally = "to review" if removal.review else removed if removal.watermarked else "clean"
        summary = removal.summary.replace("removed", removed, 1)
        record = file_record(verdict_on(removal), [(verdict_on(page), boxes_of(page)) for page in removal.pages])
        return Outcome({"output": str(job.output), **record, "notes": notes}, "; ".join([summary, *notes]), tally)

    def verdict_on(removal: Removal | PageRemoval) -> Record:
        names = ("watermarked", "changed", "method", "guessed", "review", "reason")
        return {name: getattr(removal, name) for name in names}

    def boxes_of(page: PageRemoval) -> list[Record]:
        return [{"xyxy": box} for box in page.boxes.astype(float).round(1).tolist()]

    run(batch, handle, as_json=as_json)
