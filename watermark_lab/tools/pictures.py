"""What the picture tools take and give."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, Picture, find_pictures, is_picture, output_paths, write_picture

Pictures: TypeAlias = "AnyPicture | Iterable[AnyPicture]"
Result = TypeVar("Result")


def listed(pictures: Any) -> Iterable[Any]:
    """Each picture as the caller gave it, for `as_source`."""
    if isinstance(pictures, str | os.PathLike):
        return find_pictures(pictures)
    return [pictures] if is_picture(pictures) or not isinstance(pictures, Iterable) else pictures


def one_or_all(pictures: Pictures, tool: Callable[[Iterable[AnyPicture]], Iterable[Result]]) -> Result | list[Result]:
    """One result for one picture, and a list for a folder or a collection, whose failure names its place."""
    given = listed(pictures)
    answers, results = tool(given), list[Result]()
    try:
        for answer in answers:
            results.append(answer)
    except InputError as error:
        if given is pictures:
            raise InputError(f"pictures[{len(results)}]: {str(error).removeprefix('the picture: ')}") from error
        raise
    is_folder = isinstance(pictures, str | os.PathLike) and Path(pictures).is_dir()
    return results if is_folder or given is pictures else results[0]


@dataclass
class EditedPage:
    picture: Picture

    @property
    def pixels(self) -> np.ndarray:
        """Upright, with the source's own channels and bit depth."""
        return self.picture.pixels


@dataclass
class Edited:
    """A picture after a tool, or all pages of a file. It keeps its own copy of the file that it came from."""

    pages: Sequence[EditedPage]

    def __post_init__(self) -> None:
        source = self.pictures[0].path
        self._source = source and source.absolute()

    @property
    def pixels(self) -> np.ndarray:
        """Those of the first page."""
        return self.pages[0].pixels

    @property
    def pictures(self) -> list[Picture]:
        return [page.picture for page in self.pages]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> list[str]:
        """Write in the source's format, or as PNG. Returns a note on each thing that could not be kept.

        As PNG, further pages go beside the first: a.png, a.page2.png, and so on.
        """
        path, source = Path(path), self._source
        as_png = path.suffix.lower() == ".png"
        own = source.suffix if source else _usual_suffix(self.pictures[0])
        if not as_png and (own is None or _named_format(path.suffix) != _named_format(own)):
            raise InputError(f"{path}: save it as .png" + (f" or {own}" if own else ""))
        for existing in filter(Path.exists, output_paths(self.pictures, path, as_png=as_png)):
            if source and source.exists() and existing.samefile(source):
                raise InputError(f"{existing} is the input, which is never overwritten")
            if not overwrite:
                raise InputError(f"{existing} exists; pass overwrite=True to replace it")
        return write_picture(self.pictures, path, as_png=as_png, check=self.check_written)

    def check_written(self, path: Path) -> None:
        """Raise InputError if this file, about to be saved, does not hold what the tool claims."""


def _named_format(suffix: str) -> str | None:
    return Image.registered_extensions().get(suffix.lower())


def _usual_suffix(picture: Picture) -> str | None:
    """For a file that was given as bytes."""
    file_format = picture.page.format if picture.page else None
    return file_format and {"JPEG": ".jpg", "MPO": ".jpg", "HEIF": ".heic"}.get(file_format, f".{file_format.lower()}")
