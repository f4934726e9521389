"""`watermark-lab remove`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from watermark_lab.cli import options


@click.command("remove")
@options.paths
@options.out_folder
@options.file_format
@click.option("--mask", type=options.FILE, help="Where the mark is, white on black. Nothing else is changed.")
@click.option("--same-mark", is_flag=True, help="Estimate the one mark that ten or more of the pictures share.")
@click.option("--save-matte", is_flag=True, help="Also write the opacity of what was removed, as NAME.matte.png.")
@options.as_json
@options.weights
@options.detector_weights
@options.overwrite
@options.shard
def command(
    paths: tuple[Path, ...],
    out: Path,
    file_format: str | None,
    mask: Path | None,
    same_mark: bool,
    save_matte: bool,
    as_json: bool,
    weights: Path | None,
    detector_weights: Path | None,
    overwrite: bool,
    shard: tuple[int, int],
) -> None:
    """Remove visible watermarks from pictures that you have the right to change.

    Files keep their format and metadata, and clean ones are copied as they are. Run it again to resume.
    """
    from watermark_lab.cli.batch import Batch, Job, Outcome, Outputs, run, say
    from watermark_lab.images import write_picture, write_pixels
    from watermark_lab.tools.remove import Eraser

    batch = Batch(paths, Outputs(out, file_format and f".{file_format}", overwrite, spared=mask), shard)
    eraser = Eraser(mask, weights, detector_weights)
    if same_mark:
        # From all shards' pictures, done or not, so that every run learns the same mark.
        failure = eraser.learn(job.path for job in replace(batch, shard=(1, 1)).jobs())
        say(f"Estimated the mark from {eraser.shared_mark.pictures} pictures." if eraser.shared_mark else str(failure))

    def handle(job: Job) -> Outcome:
        assert job.output
        removal = eraser.erase(job.path)
        matte = job.output.with_name(f"{job.output.name}.matte.png")
        is_kept = matte.exists() and (not overwrite or (mask and matte.samefile(mask)))
        if save_matte and removal.matte is not None and not is_kept:
            write_pixels(removal.matte, matte)
        removal.matte = None  # writing a huge JPEG needs all the memory that can be spared
        notes = write_picture(removal.picture, job.output, as_png=file_format == "png")

        if not removal.watermarked:
            tally = summary = "clean"
        elif not removal.changed:
            tally, summary = "unchanged", "a mark was detected, but nothing was found to remove; try --mask"
            if mask:
                summary = "nothing was found to remove under the mask"
        else:
            tally = f"removed ({removal.method})" if same_mark else "removed"
            summary = tally + "; an opaque part was filled in, so it is a guess" * removal.guessed
        record = {
            "output": str(job.output),
            **{name: getattr(removal, name) for name in ("watermarked", "changed", "method", "guessed")},
            "boxes": [{"xyxy": box} for box in removal.boxes.astype(float).round(1).tolist()],
            "notes": notes,
        }
        return Outcome(record, "; ".join([summary, *notes]), tally)

    run(batch, handle, as_json=as_json)
