"""The settings that slicers keep beside a 3MF's meshes: what each volume is, and what must follow an edit."""

from __future__ import annotations

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from watermark_lab.prints.meshes.package import Element, Package
from watermark_lab.prints.meshes.parts import MeshError, Role

_ROLES: dict[str, Role] = {
    "ModelPart": "solid",
    "NegativeVolume": "negative",
    "normal_part": "solid",
    "negative_part": "negative",
}
_OBJECT_LINE = re.compile(rb"object_id=(\d+)\|(.*)")


@dataclass(frozen=True)
class Edit:
    """What happened to one use of a mesh. Objects' ids run from the build item's down to the mesh's."""

    old_ids: Sequence[str]
    new_ids: Sequence[str]  # others, where a shared object was copied
    position: int  # of the mesh among its object's components
    instance: int  # how many earlier build items had the same object
    faces: range  # of the volume, before
    added_faces: int
    added_height: float  # mm


class Settings(ABC):
    """One slicer's settings. Some files number the objects in the order in which that slicer loads them."""

    _numbered: tuple[str, ...]  # those files; the first holds the variable layer heights
    _level: int  # which of an edit's ids is what this slicer calls an object

    def __init__(self, package: Package, name: str, model: Element) -> None:
        self._package, self._name, self._model = package, name, model
        self._config = package.xml(name)
        self._objects = {entry.get("id"): entry for entry in self._config.iterfind("object")}
        self._order = self._load_order()

    def follow(self, edit: Edit) -> None:
        """Call this after the model has changed."""
        old, new = edit.old_ids[self._level], edit.new_ids[self._level]
        if (entry := self._objects.get(old)) is not None:
            if new != old:
                original, entry = entry, copy.deepcopy(entry)
                entry.set("id", new)
                original.addnext(entry)
                self._split_instance(original, entry, edit)
            self._resize(entry, edit)
            self._package.change(self._name)
        order = self._load_order()
        origins = [self._order.index(old if each == new else each) + 1 for each in order]
        for name in filter(self._package.members.__contains__, self._numbered):
            if name.endswith(".txt"):
                grows = name == self._numbered[0] and new in order
                self._renumber_lines(name, origins, {order.index(new) + 1: edit.added_height} if grows else {})
            elif new != old:
                self._renumber_elements(name, origins)

    @abstractmethod
    def _load_order(self) -> list[str]: ...

    @abstractmethod
    def _split_instance(self, original: Element, entry: Element, edit: Edit) -> None: ...

    @abstractmethod
    def _resize(self, entry: Element, edit: Edit) -> None: ...

    def _renumber_lines(self, name: str, origins: list[int], rises: dict[int, float]) -> None:
        lines = self._package.read(name).splitlines()
        values = {int(match[1]): match[2] for match in map(_OBJECT_LINE.match, lines) if match}
        new_lines = [line for line in lines if line and not _OBJECT_LINE.match(line)]
        for number, origin in enumerate(origins, start=1):
            if value := values.get(origin):
                if rises.get(number):  # Slicers discard a profile that does not end at the object's top.
                    top, layer_height = value.split(b";")[-2:]
                    value += b";%f;%s" % (float(top) + rises[number], layer_height)
                new_lines.append(b"object_id=%d|%s" % (number, value))
        if new_lines != lines:
            self._package.change(name, b"\n".join([*new_lines, b""]))

    def _renumber_elements(self, name: str, origins: list[int]) -> None:
        root = self._package.xml(name)
        entries = {entry.get("id"): entry for entry in root.iterfind("object")}
        root[:] = [child for child in root if child.tag != "object"]
        for number, origin in enumerate(origins, start=1):
            if str(origin) in entries:
                root.append(copy.deepcopy(entries[str(origin)]))
                root[-1].set("id", str(number))
        self._package.change(name)


class PrusaSettings(Settings):
    """PrusaSlicer and its forks: an object is one mesh, and its volumes are ranges of that mesh's triangles."""

    _numbered = (
        "metadata/slic3r_pe_layer_heights_profile.txt",
        "metadata/slic3r_pe_sla_support_points.txt",
        "metadata/slic3r_pe_sla_drain_holes.txt",
        "metadata/prusa_slicer_layer_config_ranges.xml",
        "metadata/prusa_slicer_cut_information.xml",
    )
    _level = -1

    def volumes(self, object_id: str) -> list[tuple[range, Role | None]]:
        """A role of None is a modifier, or a shape that blocks or enforces supports."""
        found = []
        for volume in self._objects[object_id].iterfind("volume") if object_id in self._objects else ():
            values = _values(volume)
            kind = values.get("volume_type", "Modifier" if values.get("modifier") == "1" else "ModelPart")
            found.append((range(int(volume.get("firstid")), int(volume.get("lastid")) + 1), _ROLES.get(kind)))
        return found

    def _load_order(self) -> list[str]:
        return [each.get("id") for each in self._model.iterfind("{*}resources/{*}object[{*}mesh]")]

    def _split_instance(self, original: Element, entry: Element, edit: Edit) -> None:
        if original.get("instances_count"):
            _add(original, "instances_count", -1)
            entry.set("instances_count", "1")

    def _resize(self, entry: Element, edit: Edit) -> None:
        for volume in entry.iterfind("volume"):
            _add(volume, "firstid", edit.added_faces * (int(volume.get("firstid")) >= edit.faces.stop))
            _add(volume, "lastid", edit.added_faces * (int(volume.get("lastid")) >= edit.faces.stop - 1))


class BambuSettings(Settings):
    """Bambu Studio, OrcaSlicer and their forks: an object is what a build item names, and its parts are meshes."""

    _numbered = (
        "metadata/layer_heights_profile.txt",
        "metadata/brim_ear_points.txt",
        "metadata/layer_config_ranges.xml",
        "metadata/cut_information.xml",
    )
    _level = 0

    def role(self, object_id: str, mesh_id: str, position: int) -> Role | None:
        part = _part(self._objects[object_id], mesh_id, position) if object_id in self._objects else None
        return "solid" if part is None else _ROLES.get(part.get("subtype", "normal_part"))

    def _load_order(self) -> list[str]:
        return list(dict.fromkeys(item.get("objectid") for item in self._model.iterfind("{*}build/{*}item")))

    def _split_instance(self, original: Element, entry: Element, edit: Edit) -> None:
        """Plates and the assembly view name an instance by its object and its number."""
        places = [((item, "object_id"), (item, "instance_id")) for item in self._config.iterfind("*/assemble_item")]
        for instance in self._config.iterfind("plate/model_instance"):
            fields = {field.get("key"): (field, "value") for field in instance}
            places.append((fields["object_id"], fields["instance_id"]))
        for (owner, owner_key), (number, number_key) in places:
            if owner.get(owner_key) == original.get("id") and number.get(number_key):
                if int(number.get(number_key)) == edit.instance:
                    owner.set(owner_key, entry.get("id"))
                    number.set(number_key, "0")
                elif int(number.get(number_key)) > edit.instance:
                    _add(number, number_key, -1)

    def _resize(self, entry: Element, edit: Edit) -> None:
        counters = entry.findall("metadata[@face_count]")
        if (part := _part(entry, edit.old_ids[-1], edit.position)) is not None:
            part.set("id", edit.new_ids[-1])
            counters += part.findall("mesh_stat[@face_count]")
        for counter in counters:
            _add(counter, "face_count", edit.added_faces)


def read_settings(package: Package, model: Element) -> list[Settings]:
    if "metadata/prusaslicer3_project.json" in package.members:
        raise MeshError("a PrusaSlicer 3 project, whose painting and volumes would not survive; export the part as STL")
    found: list[Settings] = []
    for name in package.members:
        if re.fullmatch(r"metadata/\w+_model\.config", name):
            found.append(PrusaSettings(package, name, model))
        elif name == "metadata/model_settings.config":
            found.append(BambuSettings(package, name, model))
    return found


def _part(entry: Element, mesh_id: str, position: int) -> Element | None:
    """By its position where that fits, since an object may hold one mesh twice."""
    parts = entry.findall("part")
    return next((part for part in [*parts[position : position + 1], *parts] if part.get("id") == mesh_id), None)


def _values(element: Element) -> dict[str, str]:
    return {field.get("key"): field.get("value") for field in element.iterfind("metadata")}


def _add(element: Element, key: str, amount: int) -> None:
    element.set(key, str(int(element.get(key)) + amount))
