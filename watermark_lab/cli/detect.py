"""`watermark-lab detect`."""

from __future__ import annotations

from functools import partial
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
    from watermark_lab.cli.records import Record, file_record
    from watermark_lab.cli.saving import save_extra
    from watermark_lab.images import page_path, write_pixels
    from watermark_lab.tools.detect import (
        GROUP_SIZE,
        Detection,
        ResizedInput,
        detect_resized,
        drawing,
        load_detector,
        with_further_pages,
    )

    detector = load_detector(weights)

    def finish(job: Job, resized: ResizedInput, first: Detection) -> Outcome:
        found = with_further_pages(detector, resized, first, min_score)
        if job.output:
            for number, page in enumerate(zip([job.path, *resized.further_pages], found.pages, strict=True), start=1):
                save_extra(job, page_path(job.output, number), partial(write_pixels, drawing(*page)))
        record = file_record(verdict_on(found), [(verdict_on(page), boxes_of(page)) for page in found.pages])
        verdict = "watermarked" if found.watermarked else "clean"
        return Outcome(record, f"{verdict} ({found.score:.2f})" + "".join(map(place_of, record["boxes"])), verdict)

    def verdict_on(found: Detection) -> Record:
        return {"watermarked": found.watermarked, "score": round(found.score, 4)}

    def boxes_of(found: Detection) -> list[Record]:
        return [
            {"xyxy": box.round(1).tolist(), "score": round(float(score), 4)}
            for box, score in zip(found.boxes, found.scores, strict=True)
        ]

    def place_of(box: Record) -> str:
        return " [{:.0f}, {:.0f}, {:.0f}, {:.0f}]".format(*box["xyxy"]) + (
            f" on page {box['page']}" if "page" in box else ""
        )

    run_in_groups(
        Batch(paths, Outputs(draw, ".jpg", overwrite, extras=True) if draw else None, shard, resume),
        lambda job: ResizedInput.read(job.path, detector),
        lambda inputs: detect_resized(detector, inputs, min_score),
        finish,
        group_size=GROUP_SIZE,
        as_json=as_json,
    )
