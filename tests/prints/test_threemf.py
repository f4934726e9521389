"""`emboss` edits a 3MF in place."""

import re
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from trimesh.creation import box

from watermark_lab import InputError
from watermark_lab.prints.meshes import package

from .threemf_files import (
    MODEL,
    SLAB,
    TOP,
    find,
    mark,
    members,
    mesh,
    model,
    obj,
    solid,
    triangles,
    use,
)


def test_all_but_one_mesh_stays_as_it_was(project):
    colours = '<m:colorgroup id="5"><m:color color="#FF0000"/><m:color color="#0000FF"/></m:colorgroup>'
    painted = mesh(SLAB, attributes=lambda face: f'pid="5" p1="{int(face == TOP[0])}" paint_supports="4"')
    resources = colours + obj(1, painted, 'name="Deckel ö"') + obj(2, mesh([[50, 0, 0], [60, 9, 9]]))
    head = '<metadata name="Copyright">© A &amp; B</metadata><!-- a comment -->'
    source = project(model(resources, use("item", 1) + use("item", 2), head), {"Metadata/thumbnail.png": b"\x89PNG"})
    before, after = members(source), members(mark(source).path)

    def outside_the_first_mesh(files):
        rest = re.sub(rb"(?s)<mesh>.*?</mesh>", b"", files[MODEL], count=1)
        return files | {MODEL: ElementTree.canonicalize(rest, with_comments=True)}

    assert outside_the_first_mesh(after) == outside_the_first_mesh(before)
    assert set(re.findall(rb"<([\w:]*triangle) ", after[MODEL])) == {
        b"triangle"
    }  # Slicers match tags by their letters.
    corners, attributes = triangles(find(after[MODEL], "object")[0])
    assert solid(corners).is_volume and solid(corners).body_count == 1
    on_bump = corners[..., 2].max(1) > 2
    blue = np.array([each["p1"] == "1" for each in attributes])
    x, y, _ = corners.mean(1).T
    inside = trimesh.triangles.points_to_barycentric(
        box(bounds=SLAB).triangles[[TOP[0]] * len(x)], np.column_stack([x, y, np.full(len(x), 2)])
    ).min(1)
    assert blue[on_bump & (inside > 0.04)].all() and not blue[inside < -0.04].any()
    assert ["paint_supports" not in each for each in attributes] == on_bump.tolist()


def test_one_of_a_hundred_copies_gets_the_code(project):
    row = "".join(use("component", 1, x=50 * n, more=f'p:UUID="{n}"') for n in range(10))
    items = "".join(use("item", 2, y=50 * n) for n in range(10))
    done = mark(project(model(obj(1, mesh(SLAB)) + obj(2, row), items)), at=(170, 220, 2))
    content = members(done.path)[MODEL]
    meshes = trimesh.load_scene(done.path).dump()
    (marked,) = (each for each in meshes if len(each.faces) > 12)
    assert (len(meshes), len(find(content, "item"))) == (100, 10)
    assert np.allclose(marked.bounds, [[150, 200, 0], [190, 240, 2.76]])
    assert len(set(re.findall(rb'UUID="(.*?)"', content))) == 20
    defined = []
    for each in find(content, "object"):
        assert {component.get("objectid") for component in each.findall(".//{*}component")} <= set(defined)
        defined.append(each.get("id"))


@pytest.mark.parametrize(
    ("more", "item"),
    [("", 'printable="0"'), ("", 'printable="false"'), ('type="support"', ""), ('type="other"', "")],
)
def test_what_is_not_the_product_gets_no_code(project, more, item):
    resources = obj(1, mesh([[50, 0, 0], [150, 99, 9]]), more) + obj(2, mesh(SLAB))
    done = mark(project(model(resources, use("item", 1, more=item) + use("item", 2))))
    assert done.centre == [20, 20, 2]
    assert item.encode() in members(done.path)[MODEL]


@pytest.mark.parametrize("matrix", ["-2 0 0 0 1 0 0 0 3 0 0 0", "0 0 1 0 1 0 -1 0 0 0 0 0"])
def test_bumps_have_their_true_size_on_a_scaled_mirrored_or_turned_object(project, matrix):
    source = project(model(obj(1, mesh(SLAB)), f'<item objectid="1" transform="{matrix}"/>'))
    done = mark(source)
    before, after = trimesh.load_mesh(source), trimesh.load_mesh(done.path)
    assert after.is_volume and after.body_count == 1
    assert ((after.vertices - done.centre) @ done.normal).max() == pytest.approx(0.76, abs=1e-4)
    assert (after.volume - before.volume) / "".join(done.bits).count("1") == pytest.approx(0.83, abs=0.03)


def test_neighbours_on_the_bed_do_not_hide_a_wall(project):
    resources = obj(1, mesh([[0, 0, 0], [2, 40, 40]])) + obj(2, mesh([[0, 10, 0], [2, 30, 40]]))
    done = mark(project(model(resources, use("item", 1) + use("item", 2, x=9) + use("item", 2, x=-9))))
    assert done.centre[1:] == [20, 20]


def test_a_code_does_not_span_two_objects(project):
    with pytest.raises(InputError, match="no room"):
        mark(project(model(obj(1, mesh([[0, 0, 0], [9, 40, 2]])), use("item", 1) + use("item", 1, x=9))))


def test_an_unused_member_is_never_unpacked(project, monkeypatch):
    monkeypatch.setattr(package, "LARGEST_FILE_MB", 1)
    source = project(model(obj(1, mesh(SLAB))), {"3D/unused.model": bytes(50_000_000)})
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="--at"):
            mark(source, at=(0, 0, 99))
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert members(mark(source).path)["3D/unused.model"] == bytes(50_000_000)
    with pytest.raises(InputError, match="unpack to more than the limit"):
        mark(project(model(obj(1, mesh(SLAB))) + " " * 2_000_000), ".stl")


DOUBLINGS = "".join(obj(n, use("component", n - 1) * 2) for n in range(2, 41))


@pytest.mark.parametrize(
    ("content", "others", "cause"),
    [
        (model("", ""), {"Metadata/plate_1.gcode": "G28"}, "a sliced file"),
        (model(obj(1, mesh(SLAB))), {"Metadata/plate_2.gcode": "G28"}, "a sliced file"),
        (model("", ""), {}, "no objects"),
        (model(obj(1, mesh(SLAB)), use("item", 1, more='printable="0"')), {}, "switched off"),
        (model(obj(1, mesh(SLAB))), {"Metadata/PrusaSlicer3_project.json": "{}"}, "PrusaSlicer 3"),
        (model(obj(1, use("component", 1))), {}, "contain themselves"),
        (model(obj(1, mesh(SLAB)) + DOUBLINGS, use("item", 40)), {}, "limit of 10,000"),
        (model(obj(1, mesh(SLAB)), use("item", 7)), {}, "no object 7"),
        (model(obj(1, use("component", 2, more='p:path="/3D/gone.model"'))), {}, "lacks 3d/gone.model"),
        (model(obj(1, mesh(SLAB).replace('v1="1"', 'v1="99"'))), {}, "vertex that is not there"),
        (model(obj(1, mesh(SLAB)))[:-20], {}, "line 21"),
        ('<!DOCTYPE model [<!ENTITY a "b">]>' + model(obj(1, mesh(SLAB))), {}, "DOCTYPE"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_that_cannot_be_marked_says_why(project, tmp_path, content, others, cause):
    with pytest.raises(InputError, match=f"in.3mf: .*{cause}"):
        mark(project(content, others))
    assert [path.name for path in tmp_path.iterdir()] == ["in.3mf"]
