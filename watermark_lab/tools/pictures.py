"""What the picture tools take and give."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.images import Picture, PictureSource, find_pictures, output_paths, write_picture
from watermark_lab.images.opening import checked_path

Pictures = PictureSource | Iterable[PictureSource]
Result = TypeVar("Result")


def is_single(pictures: Pictures) -> bool:
    if isinstance(pictures, str | os.PathLike):
        return not Path(pictures).is_dir()
    return isinstance(pictures, Image.Image | np.ndarray)


def listed(pictures: Pictures) -> Iterable[PictureSource]:
    if isinstance(pictures, Image.Image | np.ndarray):
        return [pictures]
    if isinstance(pictures, Iterable) and not isinstance(pictures, str | bytes | io.IOBase):
        return pictures
    return find_pictures(checked_path(pictures))


def one_or_all(
    pictures: Pictures, tool: Callable[[Iterable[PictureSource]], Iterable[Result]]
) -> Result | list[Result]:
    """One result for one picture, and a list for a folder or a collection."""
    results = list(tool(listed(pictures)))
    return results[0] if is_single(pictures) else results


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
        if not as_png and (source is None or _named_format(path) != _named_format(source)):
            raise InputError(f"{path}: save it as .png" + (f" or {source.suffix}" if source else ""))
        for existing in filter(Path.exists, output_paths(self.pictures, path, as_png=as_png)):
            if source and source.exists() and existing.samefile(source):
                raise InputError(f"{existing} is the input, which is never overwritten")
            if not overwrite:
                raise InputError(f"{existing} exists; pass overwrite=True to replace it")
        return write_picture(self.pictures, path, as_png=as_png, check=self.check_written)

    def check_written(self, path: Path) -> None:
        """Raise InputError if this file, about to be saved, does not hold what the tool claims."""


def _named_format(path: Path) -> str | None:
    return Image.registered_extensions().get(path.suffix.lower())
