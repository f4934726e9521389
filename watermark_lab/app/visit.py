"""What the tabs share: a visitor's files, and the messages that they get."""

from __future__ import annotations

import html
import os
import re
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from watermark_lab.errors import InputError, describe

PREVIEW_SIDE = 1280
MOST_PICTURES = 50


def new_folder() -> Path:
    """For one result, under a name that cannot be guessed."""
    (folder := Path(os.environ["GRADIO_TEMP_DIR"], secrets.token_hex(16))).mkdir()
    return folder


def downloads(paths: list[Path]) -> dict[str, Any]:
    """An update for a list of files. Several also come as one archive."""
    if len(paths) > 1:
        with zipfile.ZipFile(archive := new_folder() / "all.zip", "w") as packed:
            for number, path in enumerate(paths, start=1):
                packed.write(path, f"{number}/{path.name}" if path.name in packed.namelist() else path.name)
        paths = [archive, *paths]
    return gr.update(value=[str(path) for path in paths] or None, visible=bool(paths))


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
