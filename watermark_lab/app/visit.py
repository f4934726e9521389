"""What the tabs share: a visitor's files, and the messages that they get."""

from __future__ import annotations

import hashlib
import html
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr

from watermark_lab.errors import InputError, describe

PREVIEW_SIDE = 1280
MOST_PICTURES = 50


def new_folder(request: gr.Request) -> Path:
    """For one result. Its name cannot be guessed, and it goes when the visitor leaves."""
    (own := _own_folder(request)).mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=own))


def forget(request: gr.Request) -> None:
    shutil.rmtree(_own_folder(request), ignore_errors=True)


def given_pictures(uploads: list[str] | None) -> list[Path]:
    if not 0 < len(uploads or []) <= MOST_PICTURES:
        raise InputError(f"give from 1 to {MOST_PICTURES} pictures; the command line takes any number")
    return [Path(upload) for upload in uploads or []]


def message(error: Exception) -> str:
    """As on the command line, with files called by the names that the visitor knows."""
    return re.sub(re.escape(os.environ["GRADIO_TEMP_DIR"]) + r"([/\\]\w+)+[/\\]", "", describe(error))


@contextmanager
def showing_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise gr.Error(html.escape(message(error)), print_exception=False) from error  # Gradio shows it as HTML.


def _own_folder(request: gr.Request) -> Path:
    return Path(os.environ["GRADIO_TEMP_DIR"], hashlib.sha256(str(request.session_hash).encode()).hexdigest())
