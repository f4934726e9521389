"""Finding the entries of an EXIF-like block, to edit it in place: maker notes break if any byte moves."""

from __future__ import annotations

import struct
from dataclasses import dataclass

_SHORT = 3


@dataclass(frozen=True)
class Entry:
    count_at: int  # the position of its count
    value_at: int  # the position of its value, or of the offset of a longer one
    kind: int
    count: int


class Directory:
    """The directory at `offset` of a block that starts with a TIFF header; by default the first.

    Raises struct.error where the block is damaged.
    """

    def __init__(self, block: bytearray, offset: int | None = None) -> None:
        self.block, self.order = block, "<" if block.startswith(b"II") else ">"
        self.start = self.long_at(4) if offset is None else offset
        (count,) = struct.unpack_from(f"{self.order}H", block, self.start)
        self.link_at = self.start + 2 + 12 * count  # where the offset of the next directory is
        self.entries = {}
        for position in range(self.start + 2, self.link_at, 12):
            tag, kind, length = struct.unpack_from(f"{self.order}HHI", block, position)
            self.entries[tag] = Entry(position + 4, position + 8, kind, length)

    def numbers(self, tag: int) -> tuple[int, ...]:
        """The values of an entry of integers; none if it is missing."""
        if not (entry := self.entries.get(tag)):
            return ()
        layout = f"{self.order}{entry.count}{'H' if entry.kind == _SHORT else 'I'}"
        is_inline = struct.calcsize(layout) <= 4
        return struct.unpack_from(layout, self.block, entry.value_at if is_inline else self.long_at(entry.value_at))

    def long_at(self, position: int) -> int:
        return int(struct.unpack_from(f"{self.order}I", self.block, position)[0])

    def set_long(self, position: int, value: int) -> None:
        struct.pack_into(f"{self.order}I", self.block, position, value)
