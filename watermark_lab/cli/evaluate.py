"""`watermark-lab evaluate`."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from watermark_lab.cli import options
from watermark_lab.terminal import printable

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("evaluate")
@click.argument("results", type=_FOLDER)
@click.option("--truth", required=True, type=_FOLDER, metavar="DIR", help="The clean pictures.")
@click.option("--masks", type=_FOLDER, metavar="DIR", help="The true masks, white on black. Adds RMSEw.")
@click.option("--marked", type=_FOLDER, metavar="DIR", help="The method's inputs. Adds their PSNR.")
@click.option("--found-masks", type=_FOLDER, metavar="DIR", help="The masks that it predicted. Adds F1 and IoU.")
@click.option("--side", type=int, metavar="N", help="Resize all pictures to N×N first. Papers use 256.")
@click.option("--lpips", is_flag=True, help="Add LPIPS, which downloads VGG-16.")
@click.option("--out", type=options.OUTPUT_FOLDER, metavar="DIR", help="Save the scores there, for `report`.")
@options.overwrite
@click.option("--json", "as_json", is_flag=True, help="Print JSON: a line for each failure, then one for the folder.")
def command(results: Path, truth: Path, as_json: bool, **more: Any) -> None:
    """Score any method's restored pictures, in the folder RESULTS, against the clean ones of the same names."""
    from tqdm import tqdm

    from watermark_lab.tools.evaluate import evaluate

    scores = evaluate(results, truth, progress=partial(tqdm, unit=" pictures", leave=False, disable=None), **more)
    for path, cause in scores.failures:
        click.echo(json.dumps({"path": str(path), "error": cause}) if as_json else printable(cause), err=not as_json)
    means = [f"{name} {value:.4g}" for name, value in scores.summary.items() if name != "count"]
    click.echo(json.dumps(scores.summary) if as_json else ", ".join([f"{len(scores.pictures)} pictures", *means]))
    if scores.failures:
        sys.exit(1)
