"""`watermark-lab dataset`"""

from contextlib import closing
from pathlib import Path

import click

from watermark_lab.terminal import printable

_FOLDER = click.Path(exists=True, file_okay=False)
_INTERRUPTED = 130  # the status that shells give a program stopped by Ctrl-C


@click.command()
@click.argument("photos", type=_FOLDER)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The dataset's folder.")
@click.option("--per-mark", default=750, show_default=True, type=click.IntRange(1), help="Pictures for each mark.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
@click.option("--longest-side", default=512, show_default=True, type=click.IntRange(64), help="Photos shrink to this.")
@click.option("--fonts", type=_FOLDER, help="A folder of further fonts.")
@click.option("--logos", type=_FOLDER, help="A folder of further logos, each an extra mark.")
@click.option("--workers", type=click.IntRange(1), help="Threads.  [default: one for each core]")
def command(
    photos: str, out: Path, per_mark: int, seed: int, longest_side: int, fonts: str, logos: str, workers: int | None
) -> None:
    """Put Cheng et al.'s 80 marks on PHOTOS, in the LVW layout with COCO boxes. Run it again to resume."""
    from tqdm import tqdm

    from watermark_lab.datasets.writer import DatasetWriter

    writer = DatasetWriter(Path(photos), out, per_mark, seed, longest_side, fonts, logos)
    try:
        with closing(writer.write(workers)) as pictures:
            for _ in tqdm(pictures, total=len(writer), unit="picture", disable=None):
                pass
    except KeyboardInterrupt:
        click.echo("\nStopped. Run the same command again to resume.", err=True)
        raise click.exceptions.Exit(_INTERRUPTED) from None
    for cause in sorted(writer.skipped):
        click.echo(f"skipped {printable(cause)}", err=True)
    click.echo(f"{len(writer)} pictures are in {printable(out)}; {len(writer.skipped)} photos were skipped", err=True)
    if writer.skipped:
        raise click.exceptions.Exit(1)
