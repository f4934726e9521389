"""A 3MF's zip archive. Only the members that are asked for are unpacked, and only changed ones are packed again."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

import zipremove
from lxml import etree

from watermark_lab.prints.meshes.parts import LARGEST_FILE_MB, MeshError

Element: TypeAlias = etree._Element

_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'


def member_name(reference: str) -> str:
    """References are URIs, and their case does not matter."""
    return unquote(reference).replace("\\", "/").lstrip("/").lower()


class Package:
    def __init__(self, path: Path) -> None:
        self._content = path.read_bytes()
        self._archive = zipremove.ZipFile(io.BytesIO(self._content))
        self.members = {member_name(info.filename): info for info in self._archive.infolist()}
        self._unpacked = 0
        self._documents: dict[str, Element] = {}
        self._changes: dict[str, bytes | Element] = {}

    def read(self, name: str) -> bytes:
        if name not in self.members:
            raise MeshError(f"not a complete 3MF file: it lacks {name}")
        info = self.members[name]
        self._unpacked += info.file_size
        if self._unpacked > LARGEST_FILE_MB * 10**6:
            raise MeshError(f"its meshes unpack to more than the limit of {LARGEST_FILE_MB} MB; simplify them first")
        with self._archive.open(info) as member:
            return member.read(info.file_size)

    def xml(self, name: str) -> Element:
        """A member's root element. Call `change` after editing it."""
        if name not in self._documents:
            # Slicers' settings use prefixes that they never declare, which only a recovering parser lets pass.
            parser = etree.XMLParser(recover=True, resolve_entities=False, huge_tree=True)
            root = etree.fromstring(self.read(name), parser)
            if faults := parser.error_log.filter_from_fatals():
                raise ValueError(f"{name}, line {faults[0].line}: {faults[0].message}")
            if root.getroottree().docinfo.doctype:
                raise ValueError(f"{name} has a DOCTYPE, which the format forbids")
            self._documents[name] = root
        return self._documents[name]

    def change(self, name: str, content: bytes | None = None) -> None:
        """Give a member new content; by default its XML, as that is when the package is saved."""
        self._changes[name] = self.xml(name) if content is None else content

    def saved(self) -> bytes:
        file = io.BytesIO(self._content)
        with zipremove.ZipFile(file, "a") as archive:
            archive.repack([archive.remove(self.members[name].filename) for name in self._changes])
            for name, content in self._changes.items():
                if not isinstance(content, bytes):
                    content = _DECLARATION + etree.tostring(content.getroottree(), encoding="utf-8") + b"\n"
                info = zipremove.ZipInfo(self.members[name].filename, self.members[name].date_time)
                archive.writestr(info, content, zipremove.ZIP_DEFLATED, compresslevel=3)
        return file.getvalue()
