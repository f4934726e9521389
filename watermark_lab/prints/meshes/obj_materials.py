"""The material libraries and textures that an OBJ links to."""

from __future__ import annotations

import os
import re
from pathlib import Path

_TEXTURE = re.compile(rb"(?im)^[ \t]*(?:map_\w+|bump|disp|decal|refl|norm)[ \t]+(.+)")


def material_files(folder: Path, statements: list[bytes]) -> list[Path]:
    """Those that exist, relative to the OBJ's folder, from its `mtllib` lines."""
    found = []
    for statement in statements:
        words = statement.split()[1:]
        # The format allows several names, but exporters also write one name with spaces.
        for library in _existing(folder, [b" ".join(words)]) or _existing(folder, words):
            found.append(library)
            for line in _TEXTURE.findall((folder / library).read_bytes()):
                words = line.split()  # options, then the name
                found += _existing(folder, [b" ".join(words[at:]) for at in range(len(words))], library.parent)[:1]
    return list(dict.fromkeys(found))


def _existing(folder: Path, names: list[bytes], base: Path = Path()) -> list[Path]:
    paths = (Path(os.path.normpath(base / os.fsdecode(name).replace("\\", "/"))) for name in names)
    return [path for path in paths if os.path.isfile(folder / path)]  # noqa: PTH113 (is_file raises for a long name)
