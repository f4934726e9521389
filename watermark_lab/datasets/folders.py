"""Folders of marked pictures and of their clean originals, matched by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from watermark_lab.datasets.backgrounds import existing_folder
from watermark_lab.datasets.pairs import PairedSource
from watermark_lab.datasets.splitting import split_by_folder
from watermark_lab.errors import InputError
from watermark_lab.images import find_pictures, read_rgb
from watermark_lab.sampling import SPLITS


def pictures_by_name(folder: Path) -> dict[str, Path]:
    """A picture's name is its path within the folder without the suffix, so that a PNG can answer to a JPEG."""
    named: dict[str, Path] = {}
    for path in find_pictures(folder):
        if (other := named.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)) != path:
            raise InputError(f"{other} and {path.name} differ only in their suffix; keep one of them")
    if not named:
        raise InputError(f"no pictures in {folder}")
    return named


def pictures_of_kind(root: Path, kind: str, needed: bool = True) -> dict[str, Path]:
    """Those in `root/KIND`, or else in `root/train/KIND` and its siblings. Their names then begin with that folder."""
    if (root / kind).is_dir():
        return pictures_by_name(root / kind)
    parts = [part for part in sorted(root.glob("[!.]*")) if (part / kind).is_dir()]
    if needed and not parts:
        raise InputError(
            f"{root} has no folder {kind}, neither directly nor in train/; data.marked and data.clean name them"
        )
    return {f"{part.name}/{name}": path for part in parts for name, path in pictures_by_name(part / kind).items()}


@dataclass
class _PairFiles:
    names: list[str]
    paths: dict[str, dict[str, Path]]  # by kind and name
    longest_side: int | None

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> dict[str, Any]:
        name = self.names[index]
        if name not in self.paths["clean"]:
            raise InputError(f"{self.paths['marked'][name]}: no clean picture has its name")
        found = {kind: read_rgb(paths[name], self.longest_side) for kind, paths in self.paths.items() if name in paths}
        return found | {"name": name}


def folder_pairs(
    root: str, marked: str, clean: str, masks: str, longest_side: int | None, sizes: Mapping[str, int | None]
) -> PairedSource:
    folder = existing_folder(root)
    paths = {"marked": pictures_of_kind(folder, marked), "clean": pictures_of_kind(folder, clean)}
    if 2 * len(paths["marked"].keys() & paths["clean"].keys()) < len(paths["marked"]):
        raise InputError(
            f"most pictures in {marked} have none of their name in {clean}. For a detector, data=sorted needs no pairs"
        )
    paths["mask"] = pictures_of_kind(folder, masks, needed=False)
    names = split_by_folder(paths["marked"])
    train, val, test = (_PairFiles(names[split], paths, longest_side) for split in SPLITS)
    return PairedSource(train, val, test, sizes)
