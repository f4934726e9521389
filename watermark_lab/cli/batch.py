"""The loop over PATH... that the commands share: progress, printing and the exit status.

A command builds a `Batch`, loads its model, and hands `run` a function from `Job` to `Outcome`.
Any error from that function fails the one input, and the rest go on.
"""

from __future__ import annotations

import itertools
import json
import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import click
from tqdm import tqdm

from watermark_lab.cli.jobs import Batch, Job, Outputs
from watermark_lab.errors import describe
from watermark_lab.terminal import printable

__all__ = ["Batch", "Job", "Outcome", "Outputs", "load_each", "progress_bar", "run", "run_in_groups", "say"]

Value = TypeVar("Value")
Answer = TypeVar("Answer")

_LOADING_THREADS = min(4, os.cpu_count() or 1)


@dataclass(frozen=True)
class Outcome:
    record: Mapping[str, object]  # the line of --json, less "path"
    summary: str  # printed after the path without --json
    tally: str = "done"  # the heading under which the closing line counts it
    succeeded: bool = True  # False makes the exit status 1
    details: Sequence[str] = ()  # further lines after the summary


def run(batch: Batch, handle: Callable[[Job], Outcome], *, as_json: bool) -> None:
    """Handle the jobs one at a time. Exits with status 1 at the end if any failed."""
    _report(batch, ((job, _attempt(batch, job, handle)) for job in batch.jobs()), as_json)


def run_in_groups(
    batch: Batch,
    load: Callable[[Job], Value],
    infer: Callable[[list[Value]], Sequence[Answer]],
    finish: Callable[[Job, Value, Answer], Outcome],
    *,
    group_size: int,
    as_json: bool,
) -> None:
    """Like `run`, but threads `load` the next group while `infer` takes this one in one call."""

    def finish_with(value: Value, answer: Answer | None, job: Job) -> Outcome:
        return finish(job, value, infer([value])[0] if answer is None else answer)

    def outcomes() -> Iterator[tuple[Job, Outcome]]:
        loading = _load_ahead(batch, load, group_size)
        while group := list(itertools.islice(loading, group_size)):
            loaded = [value for _, value in group if not isinstance(value, Outcome)]
            answers: Iterator[Answer] = iter(())
            with suppress(Exception):  # Each is then tried alone, so that only the one at fault fails.
                answers = iter(infer(loaded) if loaded else ())
            for job, value in group:
                if isinstance(value, Outcome):
                    yield job, value
                else:
                    yield job, _attempt(batch, job, partial(finish_with, value, next(answers, None)))

    _report(batch, outcomes(), as_json)


def progress_bar(batch: Batch) -> tqdm:
    """Shown only on a terminal, and only there is it worth counting the inputs first."""
    is_shown = sys.stderr.isatty()
    total = sum(1 for _ in batch.jobs()) if is_shown else None
    return tqdm(total=total, disable=not is_shown, unit="file", leave=False)


def load_each(batch: Batch, load: Callable[[Job], Value], failures: list[Job], *, as_json: bool) -> Iterator[Value]:
    """For a command with one answer for all inputs: name the ones that fail to load, and list them in `failures`."""
    for job, value in _load_ahead(batch, load, ahead=1):
        if isinstance(value, Outcome):
            failures.append(job)
            _print(job, value, as_json)
        else:
            yield value


def say(message: str) -> None:
    """Print a message on standard error, above the progress bar."""
    tqdm.write(printable(message), file=sys.stderr)


def _load_ahead(batch: Batch, load: Callable[[Job], Value], ahead: int) -> Iterator[tuple[Job, Value | Outcome]]:
    pending: deque[Future[tuple[Job, Value | Outcome]]] = deque()
    with ThreadPoolExecutor(_LOADING_THREADS) as threads:
        for job in batch.jobs():
            pending.append(threads.submit(lambda job: (job, _attempt(batch, job, load)), job))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _attempt(batch: Batch, job: Job, step: Callable[[Job], Value]) -> Value | Outcome:
    if job.error:
        return _failure(job, job.error)
    if job.kept and not (batch.outputs and batch.outputs.extras):
        return Outcome({"output": str(job.kept), "skipped": True}, "done before", "skipped")
    try:
        return step(job)
    except Exception as error:  # One odd picture must not cost the rest of a long run.
        return _failure(job, error)


def _failure(job: Job, error: Exception) -> Outcome:
    cause = describe(error).removeprefix(f"{job.path}: ")
    return Outcome({"error": cause}, cause, "failed", succeeded=False)


def _report(batch: Batch, outcomes: Iterable[tuple[Job, Outcome]], as_json: bool) -> None:
    tallies: Counter[str] = Counter()
    kept = 0
    all_succeeded = True
    with progress_bar(batch) as bar:
        for job, outcome in outcomes:
            _print(job, outcome, as_json)
            bar.update()
            tallies[outcome.tally] += 1
            kept += job.kept is not None
            all_succeeded &= outcome.succeeded
    say(", ".join(f"{count} {tally}" for tally, count in tallies.items()) or "nothing to do")
    if kept:
        say(f"Existing outputs were kept ({kept}); --overwrite replaces them.")
    if not all_succeeded:
        raise click.exceptions.Exit(1)


def _print(job: Job, outcome: Outcome, as_json: bool) -> None:
    line = printable(f"{job.path}: {outcome.summary}")
    has_failed = "error" in outcome.record
    if has_failed:
        say(line)
    with tqdm.external_write_mode():
        if as_json:
            click.echo(json.dumps({"path": str(job.path), **outcome.record}))
        elif not has_failed:
            click.echo("\n".join([line, *map(printable, outcome.details)]))
