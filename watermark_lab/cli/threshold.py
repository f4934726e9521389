"""`watermark-lab threshold`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from watermark_lab.cli import options
from watermark_lab.errors import InputError
from watermark_lab.terminal import printable


@click.command("threshold")
@click.option("--marked", required=True, multiple=True, metavar="PATH", help="Pictures or shards that have a mark.")
@click.option("--clean", required=True, multiple=True, metavar="PATH", help="Pictures or shards that have none.")
@click.option(
    "--false-alarms",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.01,
    show_default=True,
    metavar="SHARE",
    help="The share of the clean pictures that may be flagged.",
)
@click.option(
    "--out",
    type=options.OUTPUT_FILE,
    default="threshold.png",
    show_default=True,
    help="The plot: a .png, .svg or .pdf.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one line of JSON.")
@options.column
@options.weights
@options.device
@options.int8
@options.overwrite
def command(
    marked: tuple[str, ...],
    clean: tuple[str, ...],
    false_alarms: float,
    out: Path,
    as_json: bool,
    column: str | None,
    overwrite: bool,
    **model: Any,
) -> None:
    """Measure the detector on your own pictures, and find the --threshold for a false-alarm rate."""
    from tqdm import tqdm

    from watermark_lab.cli.batch import say
    from watermark_lab.cli.shard_loop import name_of
    from watermark_lab.tools.batch_detector import BatchDetector
    from watermark_lab.tools.detect_shards import ShardJob, error_row
    from watermark_lab.tools.records import Record
    from watermark_lab.tools.threshold import OperatingPoint

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out}: the plot is a .png, .svg or .pdf")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; --overwrite replaces it")
    if any(out.resolve().is_relative_to(Path(one).resolve()) for one in marked + clean):
        raise InputError(f"{out} would lie among the pictures; choose another --out")
    job, failures = ShardJob(BatchDetector(**model), column), list[Record]()

    def scores_of(side: str, addresses: tuple[str, ...]) -> list[float]:
        scores: list[float] = []

        def take(row: Record) -> None:
            bar.update()
            if "error" in row:
                failures.append(row)
                say(f"{name_of(row)}: {row['error']}")
            else:
                scores.append(row["score"])

        with tqdm(desc=side, disable=None, unit=" pictures", leave=False) as bar:
            for shard in job.shards(addresses):
                if (report := job.run(shard, take)).error:
                    take(error_row(report))
        if not scores:
            raise InputError(f"--{side} has no picture that can be read")
        return scores

    point = OperatingPoint(scores_of("marked", marked), scores_of("clean", clean), false_alarms)
    point.plot(out)
    figures = point.figures()
    if as_json:
        click.echo(json.dumps({"path": str(out), **figures}))
    else:
        click.echo(_IN_WORDS.format(**figures, plot=printable(out)))
    if 0 < false_alarms * len(point.clean) < 1:
        say(f"A rate of {100 * false_alarms:g}% takes at least {1 / false_alarms:,.0f} clean pictures to measure.")
    if failures:
        raise click.exceptions.Exit(1)


_IN_WORDS = """AUC {auc:.3f}, on {marked} marked and {clean} clean pictures
--threshold {threshold:g} flags {recall:.1%} of the marked and {false_alarms:.1%} of the clean ones
On more clean pictures like these, expect up to {false_alarms_at_most:.1%} (95% confidence).
Plot: {plot}"""
