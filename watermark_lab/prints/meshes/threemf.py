"""3MF files, edited in place so that a slicer's project opens as the same project."""

from __future__ import annotations

import copy
import itertools
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from trimesh import Trimesh

from watermark_lab.prints.meshes import painting
from watermark_lab.prints.meshes.package import Element, Package, member_name
from watermark_lab.prints.meshes.parts import MeshError, MeshFile, Part, Patch, Role
from watermark_lab.prints.meshes.slicer_settings import BambuSettings, Edit, PrusaSettings, read_settings
from watermark_lab.prints.meshes.threemf_mesh import MeshElement

_MILLIMETRES_PER = {"micron": 0.001, "centimeter": 10.0, "inch": 25.4, "foot": 304.8, "meter": 1000.0}
_PRODUCTION = "{http://schemas.microsoft.com/3dmanufacturing/production/2015/06}"
_OBJECT_ROLES: dict[str, Role] = {"model": "solid", "surface": "solid", "support": "support", "solidsupport": "support"}
_CURA_MODIFIERS = ("cura:infill_mesh", "cura:cutting_mesh", "cura:anti_overhang_mesh", "cura:support_mesh")
_MOST_USES = 10_000  # of objects, as items and components
_DEEPEST_NESTING = 50
_SUNK_MM = 1.0


@dataclass(frozen=True)
class _Step:
    """A build item or a component, and the object that it places."""

    reference: Element
    position: int  # among its siblings
    member: str  # the model file that holds the object
    target: Element


@dataclass(frozen=True)
class _Volume:
    """A run of one mesh's triangles and vertices; in most files, all of them."""

    mesh: Trimesh
    role: Role | None
    first_vertex: int = 0
    first_face: int = 0


class ThreeMfFile(MeshFile):
    def __init__(self, path: Path, scale: float | None) -> None:
        self._package, self._opened_with = Package(path), (path, scale)
        if any(name.startswith("metadata/") and name.endswith(".gcode") for name in self._package.members):
            raise MeshError(
                "a sliced file, whose G-code would print without the code; "
                "emboss the project or mesh that it was sliced from, then slice again"
            )
        self._root = _root_member(self._package)
        self._model = self._package.xml(self._root)
        self._scale = scale or _MILLIMETRES_PER.get(self._model.get("unit"), 1.0)
        self._settings = read_settings(self._package, self._model)
        self._objects: dict[str, dict[str, Element]] = {}  # by member, then by id
        self._volumes: dict[Element, list[_Volume]] = {}
        self._sources: dict[Part, tuple[list[_Step], _Volume]] = {}
        self._uses = itertools.count(1)
        self._items = self._model.findall("{*}build/{*}item")
        printed = [number for number, item in enumerate(self._items) if item.get("printable") not in ("0", "false")]
        if not printed:
            raise MeshError("every object is switched off for printing" if self._items else "holds no objects to print")
        self._has_unprinted = len(printed) < len(self._items)
        self.parts = [part for number in printed for part in self._item_parts(number)]

    def can_split(self, part: Part, faces: np.ndarray) -> bool:
        steps, volume = self._sources[part]
        return MeshElement(steps[-1].target.find("{*}mesh")).can_split(faces + volume.first_face)

    def patched(self, part: Part, patch: Patch) -> bytes:
        steps, volume = self._sources[part]
        if any(name.endswith("}slicestackid") for step in steps for name in step.target.attrib):
            raise MeshError("its object is already sliced into layers, which would print without the code")
        old_ids = [step.target.get("id") for step in steps]
        instance = sum(item.get("objectid") == old_ids[0] for item in self._items[: part.item])
        objects = self._unshare(steps)
        MeshElement(objects[-1].find("{*}mesh")).patch(part.mesh, patch, volume.first_vertex, volume.first_face)
        self._package.change(steps[-1].member)
        top = max(_top(each) for each in self.parts if each.item == part.item and each.role == "solid")
        edit = Edit(
            old_ids=old_ids,
            new_ids=[each.get("id") for each in objects],
            position=steps[-1].position,
            instance=instance,
            faces=range(volume.first_face, volume.first_face + len(part.mesh.faces)),
            added_faces=len(patch.faces) - len(patch.removed),
            added_height=max(0, round(_top(part.patched(patch)) - top, 6)),
        )
        try:
            for settings in self._settings:
                settings.follow(edit)
        except (ValueError, KeyError, TypeError) as error:
            raise MeshError(f"its slicer settings are damaged ({error}); save the project again") from error
        if self._scale != 1 or self._model.get("unit") in _MILLIMETRES_PER:
            self._convert_to_millimetres()
        return self._package.saved()

    def reopened(self) -> MeshFile:
        return ThreeMfFile(*self._opened_with)

    def extras(self) -> list[str]:
        models = [self._package.xml(member) for member in self._objects]
        attributes = {
            name for model in models for each in model.iter("{*}object", "{*}triangle") for name in each.attrib
        }
        held = {
            "separate objects": len(self.parts) > 1,
            "object names": "name" in attributes,
            "colours": any(name.endswith(("pid", *painting.COLOUR_PAINT)) for name in attributes),
            "painted supports and seams": any(name.endswith(painting.OTHER_PAINT) for name in attributes),
            "slicer settings and modifiers": self._settings or any("cura" in name for name in self._package.members),
            "objects that are switched off": self._has_unprinted,
            "title, copyright and licence": any(each.text for each in self._model.iterfind("{*}metadata")),
        }
        return [name for name, is_held in held.items() if is_held]

    def _item_parts(self, number: int) -> list[Part]:
        parts = []
        for steps, transform in self._walk(self._items[number], 0, [], np.diag([*[self._scale] * 3, 1])):
            name = next((step.target.get("name") for step in steps[::-1] if step.target.get("name")), "part")
            for volume in self._volumes_of(steps[-1].target):
                if (role := self._role(steps, volume)) and len(volume.mesh.faces) and np.linalg.det(transform):
                    parts.append(Part(name, volume.mesh, transform, number, role))
                    self._sources[parts[-1]] = steps, volume
        solids = [part for part in parts if part.role == "solid"]
        # A slicer cuts off what its project has sunk into the bed. Other files are lifted onto it.
        if self._settings and any(
            part.bounds[0, 2] < -_SUNK_MM and _heights(part).min() < -_SUNK_MM for part in solids
        ):
            corners = np.vstack([part.bounds for part in solids])
            below = trimesh.creation.box(bounds=np.array([corners.min(0), [*corners.max(0)[:2], 0]]))
            parts.append(Part("below the bed", below, item=number, role="negative"))
        return parts

    def _walk(
        self, reference: Element, position: int, above: list[_Step], transform: np.ndarray
    ) -> Iterator[tuple[list[_Step], np.ndarray]]:
        """Each mesh that an item or component places, with the way to it."""
        if next(self._uses) > _MOST_USES:
            raise MeshError(f"places more than the limit of {_MOST_USES:,} objects and components")
        if len(above) > _DEEPEST_NESTING:
            raise MeshError(f"its components contain themselves, or nest more than {_DEEPEST_NESTING} deep")
        member = _member_of(reference, above[-1].member if above else self._root)
        target = self._objects_in(member).get(reference.get("objectid"))
        if target is None:
            raise ValueError(f"{member} has no object {reference.get('objectid')}")
        steps, transform = [*above, _Step(reference, position, member, target)], transform @ _matrix(reference)
        if target.find("{*}mesh") is not None:
            yield steps, transform
        for index, component in enumerate(target.iterfind("{*}components/{*}component")):
            yield from self._walk(component, index, steps, transform)

    def _objects_in(self, member: str) -> dict[str, Element]:
        if member not in self._objects:
            found = self._package.xml(member).iterfind("{*}resources/{*}object")
            self._objects[member] = {each.get("id"): each for each in found}
        return self._objects[member]

    def _volumes_of(self, target: Element) -> list[_Volume]:
        if target not in self._volumes:
            whole = MeshElement(target.find("{*}mesh")).read()
            prusa = next((each for each in self._settings if isinstance(each, PrusaSettings)), None)
            listed = prusa.volumes(target.get("id")) if prusa else []
            self._volumes[target] = [_cut_out(whole, *volume) for volume in listed] or [_Volume(whole, "solid")]
        return self._volumes[target]

    def _role(self, steps: list[_Step], volume: _Volume) -> Role | None:
        """None for what is not printed and cuts nothing away."""
        first, last = steps[0].target, steps[-1].target
        flags = (flag for step in steps for flag in step.target.iterfind("{*}metadatagroup/{*}metadata"))
        if any(flag.get("name") in _CURA_MODIFIERS and flag.text == "True" for flag in flags):
            return None
        bambu = (each for each in self._settings if isinstance(each, BambuSettings))
        roles = [volume.role, *(each.role(first.get("id"), last.get("id"), steps[-1].position) for each in bambu)]
        # Bambu Studio gives its negative volumes the type "other", so a slicer's word comes first.
        return next((role for role in roles if role != "solid"), _OBJECT_ROLES.get(last.get("type", "model")))

    def _unshare(self, steps: list[_Step]) -> list[Element]:
        """The objects along the way, copied from the first shared one down, so that only this use will change."""
        models = {member: self._package.xml(member) for member in {self._root, *self._objects}}
        references = [
            (member, each) for member, model in models.items() for each in model.iter("{*}item", "{*}component")
        ]
        uses = Counter((_member_of(each, member), each.get("objectid")) for member, each in references)
        shared = next((at for at, step in enumerate(steps) if uses[step.member, step.target.get("id")] > 1), None)
        objects = [step.target for step in steps]
        if shared is None:
            return objects
        taken = [each.get("id") for model in models.values() for each in model.iterfind("{*}resources/*[@id]")]
        new_ids = itertools.count(1 + max(map(int, [*taken, *(object_id for _, object_id in uses)])))
        reference = steps[shared].reference
        for at in range(shared, len(steps)):
            if at > shared:
                reference = objects[at - 1].findall("{*}components/{*}component")[steps[at].position]
            objects[at] = _copy(steps[at].target, str(next(new_ids)))
            reference.set("objectid", objects[at].get("id"))
        # An object must be defined before it is used.
        for at, step in reversed(list(enumerate(steps))):
            if at >= shared or step.member == steps[at + 1].member:
                step.target.getparent().append(objects[at])
            self._package.change(step.member)
        self._package.change(self._root)
        return objects

    def _convert_to_millimetres(self) -> None:
        """By scaling the build items, which leaves the meshes' numbers alone."""
        for item in self._items:
            item.set("transform", " ".join(f"{value:.12g}" for value in (_matrix(item)[:3] * self._scale).T.ravel()))
        for member in {self._root, *self._objects}:
            self._package.xml(member).set("unit", "millimeter")
            self._package.change(member)


def _root_member(package: Package) -> str:
    links = package.xml("_rels/.rels").iterfind("{*}Relationship") if "_rels/.rels" in package.members else ()
    targets = (link.get("Target") for link in links if link.get("Type", "").endswith("/3dmodel"))
    return member_name(next(targets, "3D/3dmodel.model"))


def _member_of(reference: Element, own: str) -> str:
    path = reference.get(f"{_PRODUCTION}path")
    return member_name(path) if path else own


def _matrix(reference: Element) -> np.ndarray:
    matrix = np.eye(4)
    if numbers := reference.get("transform", "").split():
        matrix[:3] = np.array(numbers, float).reshape(4, 3).T
    if not np.isfinite(matrix).all():
        raise ValueError("a transform holds something other than finite numbers")
    return matrix


def _cut_out(whole: Trimesh, run: range, role: Role | None) -> _Volume:
    if not 0 <= run.start < run.stop <= len(whole.faces):
        raise ValueError("the slicer's settings name triangles that are not there")
    faces = whole.faces[run.start : run.stop]
    first = int(faces.min())
    return _Volume(
        Trimesh(whole.vertices[first : faces.max() + 1], faces - first, process=False), role, first, run.start
    )


def _copy(original: Element, new_id: str) -> Element:
    twin = copy.deepcopy(original)
    twin.set("id", new_id)
    for element in [twin, *twin.iterfind("{*}components/{*}component")]:
        if old := element.get(f"{_PRODUCTION}UUID"):
            element.set(f"{_PRODUCTION}UUID", str(uuid.uuid5(uuid.NAMESPACE_OID, f"{old}/{new_id}")))
    return twin


def _heights(part: Part) -> np.ndarray:
    return part.mesh.vertices[part.mesh.referenced_vertices] @ part.transform[2, :3] + part.transform[2, 3]


def _top(part: Part) -> float:
    return float(_heights(part).max())
