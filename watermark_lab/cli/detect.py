"""`watermark-lab detect`."""

from __future__ import annotations

from pathlib import Path

import click

from watermark_lab.cli import options


@click.command("detect")
@options.paths
@options.as_json
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="S",
    help="List the boxes from this score, not from the model's threshold. The verdict stays the same.",
)
@options.draw
@options.weights
@options.overwrite
@options.shard
@options.resume
def command(
    paths: tuple[Path, ...],
    as_json: bool,
    min_score: float | None,
    draw: Path | None,
    weights: Path | None,
    overwrite: bool,
    shard: tuple[int, int],
    resume: Path | None,
) -> None:
    """Say which pictures carry a visible watermark, and where."""
    from watermark_lab.cli.batch import Batch, Job, Outcome, Outputs, run_in_groups
    from watermark_lab.images import write_pixels
    from watermark_lab.tools.detect import GROUP_SIZE, Detection, Finder, drawing

    finder = Finder(weights)

    def finish(job: Job, found: Detection) -> Outcome:
        if job.output:
            write_pixels(drawing(job.path, found), job.output)
        boxes = [
            {"xyxy": box.round(1).tolist(), "score": round(float(score), 4)}
            for box, score in zip(found.boxes, found.scores, strict=True)
        ]
        verdict = "watermarked" if found.watermarked else "clean"
        places = "".join(" [{:.0f}, {:.0f}, {:.0f}, {:.0f}]".format(*box) for box in found.boxes)
        record = {"watermarked": found.watermarked, "score": round(found.score, 4), "boxes": boxes}
        return Outcome(record, f"{verdict} ({found.score:.2f}){places}", verdict)

    run_in_groups(
        Batch(paths, Outputs(draw, ".jpg", overwrite, extras=True) if draw else None, shard, resume),
        lambda job: finder.glance(job.path),
        lambda glances: finder.find(glances, min_score),
        finish,
        group_size=GROUP_SIZE,
        as_json=as_json,
    )
