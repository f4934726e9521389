"""`watermark-lab report`"""

from pathlib import Path

import click

from watermark_lab.terminal import printable


@click.command()
@click.argument("sweep_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(sweep_folder: Path) -> None:
    """Compare the jobs of a sweep. Prints the table, and writes it with its plots to SWEEP_FOLDER/report."""
    from watermark_lab.suite.report import failures, write_report

    click.echo(write_report(sweep_folder))
    for failure in failures(sweep_folder):
        click.echo(printable(failure), err=True)
