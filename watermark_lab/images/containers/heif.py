"""The items of a HEIC or AVIF file (ISO/IEC 23008-12): coded pictures, tiles, maps and metadata, and their links.

The encoders write none of a phone's maps, and the one for deep AVIF no metadata. So they only code the pixels, and
their items are grafted into the source's container.
"""

from __future__ import annotations

import io
import itertools
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_ALPHA = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1", b"urn:mpeg:avc:2015:auxid:1")
_SEQUENCE_BRANDS = {b"msf1", b"hevc", b"hevx", b"avis", b"iso8"}


class Property(NamedTuple):
    kind: bytes
    payload: bytes
    essential: bool = False


@dataclass
class Item:
    kind: bytes  # such as hvc1, av01, grid, tmap, Exif or mime
    label: bytes = b"\0"  # its name and content type
    hidden: bool = False
    data: bytes = b""
    is_inline: bool = False  # stored among the boxes, and not in `mdat`
    properties: list[Property] = field(default_factory=list)
    links: dict[bytes, list[int]] = field(default_factory=dict)  # dimg: made from; auxl, thmb, cdsc: belongs to

    def find(self, kind: bytes, prefix: bytes = b"") -> bytes:
        """The payload of a property, or nothing."""
        return next(
            (one.payload for one in self.properties if one.kind == kind and one.payload.startswith(prefix)), b""
        )

    @property
    def exif(self) -> bytes:
        """Of an Exif item, from its TIFF header on."""
        return self.data[4 + int.from_bytes(self.data[:4]) :]

    @property
    def bit_depth(self) -> int:
        """Of a coded picture or tile."""
        if av1 := self.find(b"av1C"):
            return 8 + 2 * (av1[2] >> 5 & 0b11).bit_count()
        return 8 + (int.from_bytes(self.find(b"hvcC")[17:18]) & 0b111)


class Container:
    def __init__(self, content: bytes) -> None:
        top = dict(_boxes(memoryview(content)))
        self.has_more = bool(top.keys() - {b"ftyp", b"meta", b"mdat", b"free", b"skip"})  # such as a clip
        self._brands = [bytes(top[b"ftyp"][start : start + 4]) for start in range(0, len(top[b"ftyp"]), 4)]
        meta = {kind: bytes(payload) for kind, payload in _boxes(top[b"meta"][4:])}
        self._handler = b"".join(_box(kind, meta[kind]) for kind in (b"hdlr", b"dinf") if kind in meta)
        self.primary = int.from_bytes(meta[b"pitm"][4:])
        self.items = dict(_items(meta[b"iinf"]))
        self.groups = list(_groups(meta.get(b"grpl", b"")))
        self._read_data(meta[b"iloc"], content, meta.get(b"idat", b""))
        self._read_properties(meta[b"iprp"])
        self._read_links(meta.get(b"iref", bytes(4)))

    def linked_to(self, target: int, kind: bytes) -> list[int]:
        return [number for number, item in self.items.items() if target in item.links.get(kind, ())]

    def alpha_of(self, number: int) -> list[int]:
        auxiliaries = self.linked_to(number, b"auxl")
        return [one for one in auxiliaries if self.items[one].find(b"auxC")[4:].startswith(_ALPHA)]

    def coded_part(self, number: int) -> Item:
        """The item itself, or one of its tiles."""
        parts = (self.items[part] for part in sorted(self.with_parts([number])))
        return next((item for item in parts if b"dimg" not in item.links), self.items[number])

    def with_parts(self, numbers: Iterable[int]) -> set[int]:
        """These items, and all that they are made from."""
        found, due = set(), list(numbers)
        while due:
            if (number := due.pop()) in self.items and number not in found:
                found.add(number)
                due += self.items[number].links.get(b"dimg", ())
        return found

    def keep_only(self, numbers: set[int]) -> None:
        self.items = {number: item for number, item in self.items.items() if number in numbers}
        for item in self.items.values():
            links = {kind: [to for to in targets if to in numbers] for kind, targets in item.links.items()}
            item.links = {kind: targets for kind, targets in links.items() if targets}
        self.groups = [group for group in self.groups if numbers.issuperset(group.members)]

    def graft(self, number: int, donor: Container) -> None:
        """Put the donor's picture in the place of an item, and add its tiles and alpha."""
        first = max([*self.items, *(group.number for group in self.groups)]) + 1
        numbers = dict(zip(donor.items, itertools.count(first))) | {donor.primary: number}
        for old, item in donor.items.items():
            item.links = {kind: [numbers[target] for target in targets] for kind, targets in item.links.items()}
            self.items[numbers[old]] = item

    def tobytes(self) -> bytes:
        untrue = _SEQUENCE_BRANDS | ({b"tmap"} - {item.kind for item in self.items.values()})
        brands = [brand for brand in self._brands[2:] if brand not in untrue]
        major = b"mif1" if self._brands[0] in untrue else self._brands[0]
        head = _box(b"ftyp", major, self._brands[1], *brands)
        start = len(head) + len(self._meta(0)) + 8
        data = (item.data for item in self.items.values() if not item.is_inline)
        return b"".join([head, self._meta(start), _box(b"mdat", *data)])

    def _meta(self, data_start: int) -> bytes:
        shared: dict[tuple[bytes, bytes], int] = {}
        entries, places, links, associations = [], [], [], []
        ends = {False: data_start, True: 0}
        for number, item in self.items.items():
            entries.append(_box(b"infe", struct.pack(">B2xBHH4s", 2, item.hidden, number, 0, item.kind), item.label))
            places.append(struct.pack(">4H2I", number, item.is_inline, 0, 1, ends[item.is_inline], len(item.data)))
            ends[item.is_inline] += len(item.data)
            for kind, targets in item.links.items():
                links.append(_box(kind, struct.pack(f">{2 + len(targets)}H", number, len(targets), *targets)))
            indices = [(shared.setdefault(one[:2], len(shared) + 1), one.essential) for one in item.properties]
            associations += [(number, indices)] if indices else []
        width = 1 if len(shared) < 128 else 2
        rows = [
            struct.pack(">HB", number, len(indices))
            + b"".join((index | essential << (8 * width - 1)).to_bytes(width) for index, essential in indices)
            for number, indices in sorted(associations)
        ]
        properties = _box(b"ipco", *itertools.starmap(_box, shared))
        inline = [item.data for item in self.items.values() if item.is_inline]
        return _box(
            b"meta",
            bytes(4),
            self._handler,
            _box(b"pitm", struct.pack(">IH", 0, self.primary)),
            _box(b"iloc", struct.pack(">B3xBxH", 1, 0x44, len(places)), *places),
            _box(b"iinf", struct.pack(">IH", 0, len(entries)), *entries),
            _box(b"iref", bytes(4), *links) if links else b"",
            _box(b"iprp", properties, _box(b"ipma", struct.pack(">II", width - 1, len(rows)), *rows)),
            _box(b"idat", *inline) if inline else b"",
            _box(b"grpl", *(_box(group.kind, group.payload) for group in self.groups)) if self.groups else b"",
        )

    def _read_data(self, locations: bytes, content: bytes, inline: bytes) -> None:
        fields, version = _Fields(locations[4:]), locations[0]
        (offset_size, length_size), (base_size, index_size) = divmod(fields.take(1), 16), divmod(fields.take(1), 16)
        number_size = 2 if version < 2 else 4
        for _ in range(fields.take(number_size)):
            item = self.items.get(fields.take(number_size), Item(b""))
            item.is_inline = bool(version and fields.take(2) & 15)
            store = inline if item.is_inline else content
            fields.take(2)
            base, extents = fields.take(base_size), []
            for _ in range(fields.take(2)):
                fields.take(index_size if version else 0)
                start = base + fields.take(offset_size)
                extents.append(memoryview(store)[start : start + (fields.take(length_size) or len(store))])
            if sum(map(len, extents)) > len(store):
                raise ValueError("an item is larger than its file")
            item.data = b"".join(extents)

    def _read_properties(self, box: bytes) -> None:
        shared = [(kind, bytes(payload)) for kind, payload in _boxes(dict(_boxes(box))[b"ipco"])]
        for payload in (payload for kind, payload in _boxes(box) if kind == b"ipma"):
            fields, width = _Fields(payload[4:]), 1 + (payload[3] & 1)
            for _ in range(fields.take(4)):
                item = self.items.get(fields.take(4 if payload[0] else 2), Item(b""))
                for _ in range(fields.take(1)):
                    essential, index = divmod(fields.take(width), 1 << (8 * width - 1))
                    item.properties += [Property(*shared[index - 1], bool(essential))] if index else []

    def _read_links(self, box: bytes) -> None:
        size = 4 if box[0] else 2
        for kind, payload in _boxes(box[4:]):
            fields = _Fields(payload)
            targets = self.items.get(fields.take(size), Item(b"")).links.setdefault(kind, [])
            targets += [fields.take(size) for _ in range(fields.take(2))]


class Group(NamedTuple):
    """Items that belong together, such as a stereo pair or a picture and its HDR alternative."""

    kind: bytes
    number: int
    members: list[int]
    payload: bytes


class _Fields:
    def __init__(self, payload: bytes | memoryview) -> None:
        self._stream = io.BytesIO(payload)

    def take(self, size: int) -> int:
        if len(field := self._stream.read(size)) < size:
            raise ValueError("a box is cut off")
        return int.from_bytes(field)


def _items(box: bytes) -> Iterator[tuple[int, Item]]:
    for _, entry in _boxes(box[8 if box[0] else 6 :]):
        end = 6 if entry[0] == 2 else 8
        kind, label = bytes(entry[end + 2 : end + 6]), bytes(entry[end + 6 :])
        yield int.from_bytes(entry[4:end]), Item(kind, label or b"\0", hidden=bool(entry[3] & 1))


def _groups(box: bytes) -> Iterator[Group]:
    for kind, payload in _boxes(box):
        fields = _Fields(payload[4:])
        yield Group(kind, fields.take(4), [fields.take(4) for _ in range(fields.take(4))], bytes(payload))


def _boxes(content: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    rest = memoryview(content)
    while len(rest) >= 8:
        (size, kind), header = struct.unpack_from(">I4s", rest), 8
        if size == 1:
            size, header = int.from_bytes(rest[8:16]), 16
        size = max(size or len(rest), header)
        yield kind, rest[header:size]
        rest = rest[size:]


def _box(kind: bytes, *parts: bytes) -> bytes:
    return b"".join([struct.pack(">I4s", 8 + sum(map(len, parts)), kind), *parts])
