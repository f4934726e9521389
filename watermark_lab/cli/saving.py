"""Writing the results of a job."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from watermark_lab.cli.jobs import Job
from watermark_lab.errors import InputError
from watermark_lab.images import Picture, output_paths, write_picture


def save_result(
    job: Job, pages: Sequence[Picture], file_format: str | None, check: Callable[[Path], None] | None = None
) -> list[str]:
    """Returns the notes for the job's line."""
    assert job.output
    further = output_paths(pages, job.output, as_png=file_format == "png")[1:]
    for path in further:
        if not job.claim(path):
            raise InputError(f"{path} exists; --overwrite replaces it")
    notes = write_picture(pages, job.output, as_png=file_format == "png", check=check)
    if further:
        notes.append(f"a PNG holds one page, so each of the {len(pages)} has its own file, up to {further[-1].name}")
    return notes


def save_extra(job: Job, path: Path, write: Callable[[Path], None]) -> None:
    """Write a preview or a matte, unless that would replace what must stay. That does not fail the job."""
    is_free = path == job.output
    with suppress(InputError):
        is_free = is_free or job.claim(path)
    if is_free:
        write(path)
