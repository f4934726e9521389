"""`watermark-lab read`."""

from __future__ import annotations

from pathlib import Path

import click

from watermark_lab.cli import options


@click.command("read")
@options.paths
@click.option(
    "--layout",
    type=click.Choice(["text", "paper"]),
    default="text",
    help="paper: a plate of 20×20 raw bits with four coloured landmarks.",
)
@options.as_json
@options.draw
@options.weights
@options.device
@options.int8
@click.option(
    "--decoder",
    type=click.Choice(["lattice", "paper"]),
    default="lattice",
    help="paper: the method of Zhang et al. (2018), for comparison.",
)
@click.option(
    "--registration",
    type=click.Choice(["homography", "affine"]),
    default="homography",
    help="How --decoder paper straightens the plate.",
)
@options.overwrite
@options.shard
@options.resume
def command(
    paths: tuple[Path, ...],
    layout: str,
    as_json: bool,
    draw: Path | None,
    weights: Path | None,
    device: str,
    int8: bool,
    decoder: str,
    registration: str,
    overwrite: bool,
    shard: tuple[int, int],
    resume: Path | None,
) -> None:
    """Read every embossed code in photos of prints.

    The exit status is 1 if a photo shows no readable code.
    """
    from watermark_lab.cli.batch import Batch, Job, Outcome, Outputs, run
    from watermark_lab.retrieval.figures import save_drawing
    from watermark_lab.tools.read import reader

    read = reader(layout, weights, decoder, registration, device, int8)

    def handle(job: Job) -> Outcome:
        reading = read(job.path)
        if job.output:
            save_drawing(job.output, job.path, reading)
        codes = [{"text": code.text, "corners": code.corners.round(1).tolist()} for code in reading.codes]
        record = {"text": reading.text, "bits": reading.bits, "bumps": reading.bumps.round(1).tolist(), "codes": codes}
        if reading.bits is None:
            advice = f"no code; {reading.advice}"
            return Outcome(record | {"advice": reading.advice}, advice, "without a code", succeeded=False)
        if reading.text is None:
            return Outcome(record, "", "read", details=reading.bits)
        texts = sorted(code.text if code.text.isprintable() else repr(code.text) for code in reading.codes)
        if len(texts) > 1:
            return Outcome(record, f"{len(texts)} codes", "read", details=texts)
        return Outcome(record, texts[0], "read")

    outputs = Outputs(draw, ".jpg", overwrite, extras=True) if draw else None
    run(Batch(paths, outputs, shard, resume, answer_key="bits"), handle, as_json=as_json)
