"""`detect` over shards: progress, printing and the exit status."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator

import click
from tqdm import tqdm

from watermark_lab.cli.batch import say
from watermark_lab.cli.jobs import is_in_share
from watermark_lab.terminal import printable
from watermark_lab.tools.detect_shards import Report, ShardJob, error_row
from watermark_lab.tools.records import Record, summary_of


def run_shards(
    job: ShardJob, addresses: Iterable[str], share: tuple[int, int], ray_address: str | None, *, as_json: bool
) -> None:
    """Exits with status 1 at the end if a shard or a sample failed."""
    shards = (shard for shard in job.shards(addresses) if is_in_share(shard.name, share))
    tallies: Counter[str] = Counter()
    skipped = broken = 0

    def on_row(row: Record) -> None:
        bar.update()
        if job.out is None:
            _print_row(row, as_json)

    def reports() -> Iterator[Report]:
        if ray_address is None:
            yield from (job.run(shard, on_row) for shard in shards)
            return
        from watermark_lab.tools.ray_job import run_on_ray

        for report, rows in run_on_ray(job, shards, ray_address):
            bar.update(report.tallies.total() - len(rows))
            for row in rows:
                on_row(row)
            yield report

    with tqdm(disable=None, unit=" samples", leave=False) as bar:
        for report in reports():
            tallies += report.tallies
            skipped += report.skipped
            broken += report.error is not None
            if job.out is None:
                if report.error:
                    _print_row(error_row(report), as_json)
            else:
                _print_report(report, as_json)
    whole = [f"shards {state}: {count}" for state, count in (("done before", skipped), ("failed", broken)) if count]
    say("; ".join(filter(None, [_counted(tallies), *whole])) or "nothing to do")
    if broken or tallies["failed"]:
        raise click.exceptions.Exit(1)


def name_of(row: Record) -> str:
    return ": ".join(row[part] for part in ("path", "key") if part in row)


def _counted(tallies: Counter[str]) -> str:
    return ", ".join(f"{tallies[name]} {name}" for name in ("watermarked", "clean", "failed") if tallies[name])


def _print_row(row: Record, as_json: bool) -> None:
    _print(row, f"{name_of(row)}: {row.get('error') or summary_of(row)}", as_json)


def _print_report(report: Report, as_json: bool) -> None:
    record: Record = {"path": report.path, "output": report.output, **report.tallies}
    record |= {"error": report.error} if report.error else {"skipped": True} if report.skipped else {}
    summary = report.error or ("done before" if report.skipped else _counted(report.tallies) or "no samples")
    _print(record, f"{report.path}: {summary}", as_json)


def _print(record: Record, line: str, as_json: bool) -> None:
    if "error" in record:
        say(line)
    with tqdm.external_write_mode():
        if as_json:
            click.echo(json.dumps(record))
        elif "error" not in record:
            click.echo(printable(line))
