"""`emboss` edits an STL or an OBJ in place."""

import numpy as np
import pytest
import trimesh
from trimesh.creation import box

from watermark_lab import InputError, emboss

SLAB = box(bounds=[[0, 0, 0], [40, 40, 2]])
KNOB = box(bounds=[[50, 0, 0], [59, 9, 9]])
RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
QUADS = [(1, 2, 4, 3), (5, 7, 8, 6), (1, 5, 6, 2), (3, 4, 8, 7), (1, 3, 7, 5), (2, 6, 8, 4)]


def mark(path, content, out=None, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return emboss(path, out=out or path.with_stem("out"), text="SN-1", **options)


@pytest.mark.parametrize("padding", [b"", b"\0", b"\r\n", bytes(100), b"\x1a" * 50, b"endsolid part\n"])
def test_a_binary_stl_keeps_its_header_and_colours(tmp_path, padding):
    header = b"solid part, (c) the owner".ljust(80)
    records = np.frombuffer(SLAB.export(file_type="stl"), RECORD, offset=84).copy()
    records["colour"] = np.where(SLAB.face_normals[:, 2] > 0, 0x801F, 0xFC00)
    done = mark(tmp_path / "a.stl", header + b"\x0c\0\0\0" + records.tobytes() + padding)
    after = np.frombuffer(done.path.read_bytes(), RECORD, offset=84)
    assert done.path.read_bytes()[:80] == header
    assert trimesh.load_mesh(done.path).is_volume
    on_top = after["corners"][..., 2].min(1) >= 2
    assert (after["colour"][on_top] == 0x801F).all()
    assert after[~on_top].tobytes() == records[records["colour"] == 0xFC00].tobytes()


def test_triangles_beyond_the_headers_count_are_not_taken_for_padding(tmp_path):
    content = (SLAB + KNOB).export(file_type="stl")
    with pytest.raises(InputError, match="counts 12 triangles, but more follow"):
        mark(tmp_path / "a.stl", content[:80] + b"\x0c" + content[81:])


@pytest.mark.parametrize("spell", [str, str.upper, lambda text: text.replace("\n", "\r\n")])
def test_a_text_stl_keeps_its_named_solids(tmp_path, spell):
    lid, knob = (
        spell(f"solid {name}\n" + part.export(file_type="stl_ascii").partition("\n")[2])
        for name, part in (("lid facet", SLAB), ("knob", KNOB))
    )
    done = mark(tmp_path / "a.stl", lid + knob)
    after = done.path.read_bytes().decode()
    assert after.startswith(lid[:15]) and after.endswith(knob)
    marked = trimesh.load_mesh(done.path)
    assert (marked.is_volume, marked.body_count) == (True, 2)
    assert marked.volume > SLAB.volume + KNOB.volume + 50


def obj_block(name, part, material, offset=None):
    """Quads with colours, normals and a texture that follow x and y. Without an offset, indices count back."""
    lines = [f"o {name}", *(f"v {x} {y} {z} {x / 64} {y / 64} 1" for x, y, z in part.vertices)]
    lines += [f"vt {x / 64} {y / 64}" for x, y, _ in part.vertices]
    lines += [f"vn {x} {y} {z}" for x, y, z in [(-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)]]
    lines += [f"usemtl {material}", "s off"]
    for side, quad in enumerate(QUADS, start=1):
        shift, normal = (-9, side - 7) if offset is None else (8 * offset, side + 6 * offset)
        lines.append("f " + " ".join(f"{v + shift}/{v + shift}/{normal}" for v in quad))
    return "\n".join(lines) + "\n"


def read_obj(text):
    """For each object and material: its polygons' corners as vertex, colour, texture and normal. Reads in one pass."""
    tables, state, found = {"v": [], "vt": [], "vn": []}, {}, {}
    for keyword, *words in (line.split() for line in text.splitlines() if line.strip()):
        if keyword in tables:
            tables[keyword].append([float(word) for word in words])
        elif keyword == "f":
            corners = [zip(tables.values(), map(int, word.split("/")), strict=True) for word in words]
            polygon = [[x for table, i in corner for x in table[i - (i > 0)]] for corner in corners]
            found.setdefault((state["o"], state["usemtl"]), []).append(polygon)
        else:
            state[keyword] = " ".join(words)
    return found


@pytest.mark.parametrize("counts_back", [False, True])
@pytest.mark.parametrize("slab_first", [False, True])
def test_an_obj_keeps_its_names_materials_and_texture(tmp_path, counts_back, slab_first):
    blocks = [("the lid", SLAB, "red"), ("knob", KNOB, "blue")][:: 1 if slab_first else -1]
    text = "# CC0\n" + "".join(obj_block(*block, None if counts_back else n) for n, block in enumerate(blocks))
    done = mark(tmp_path / "a.obj", text)
    before, after = read_obj(text), read_obj(done.path.read_text())
    assert done.path.read_text().startswith("# CC0\n") and not done.notes
    assert after.keys() == before.keys() and after["knob", "blue"] == before["knob", "blue"]
    assert after["the lid", "red"][:5] == before["the lid", "red"][:5]
    top = np.array(after["the lid", "red"][5:])
    # A bump takes its colours from the face under its centre, so they may be off by its radius.
    assert np.allclose(top[..., 3:5], top[..., :2] / 64, atol=0.7 / 64)
    assert np.allclose(top[..., 6:8], top[..., :2] / 64, atol=0.7 / 64)
    assert np.allclose(top[:, 0, 8:], trimesh.triangles.normals(top[..., :3])[0], atol=1e-3)
    marked = trimesh.load_mesh(done.path)
    marked.merge_vertices(merge_tex=True, merge_norm=True)
    assert counts_back or (marked.is_volume and marked.body_count == 2)  # trimesh counts back from the file's end.


@pytest.mark.parametrize("name", ["a.obj", "a.stl"])
def test_other_units_become_millimetres(tmp_path, name):
    content = SLAB.copy().apply_scale(0.1).export(file_type="obj" if name == "a.obj" else "stl_ascii")
    marked = trimesh.load_mesh(mark(tmp_path / name, content, units="cm").path)
    assert marked.is_volume and np.allclose(marked.extents, [40, 40, 2.76])


def test_materials_follow_an_obj_to_another_folder(tmp_path):
    (tmp_path / "in/maps").mkdir(parents=True)
    (tmp_path / "in/my lid.mtl").write_text("newmtl red\nmap_Kd -s 1 1 1 maps\\red wood.png\nbump ../private.png\n")
    (tmp_path / "in/maps/red wood.png").write_text("wood")
    (tmp_path / "private.png").write_text("private")
    text, out = "mtllib my lid.mtl\n" + obj_block("lid", SLAB, "red", 0), tmp_path / "far/away/b.obj"
    done = mark(tmp_path / "in/a.obj", text, out)
    written = {path.relative_to(out.parent).as_posix() for path in (tmp_path / "far").rglob("*.*")}
    assert written == {"b.obj", "b.obj.png", "my lid.mtl", "maps/red wood.png"}
    assert "private.png" in done.notes[0]
    assert len(mark(tmp_path / "in/a.obj", text, out.with_stem("c")).files) == 2
    (out.parent / "my lid.mtl").write_text("mine")
    with pytest.raises(InputError, match=r"my lid\.mtl exists"):
        mark(tmp_path / "in/a.obj", text, out.with_stem("d"))


def test_the_bumps_of_an_open_mesh_face_the_same_way_as_it(tmp_path):
    inside_out = trimesh.Trimesh(SLAB.vertices, SLAB.faces[1:, ::-1])
    done = mark(tmp_path / "a.stl", inside_out.export(file_type="stl"))
    bumps = [each for each in trimesh.load_mesh(done.path).split(only_watertight=False) if each.extents.max() < 2]
    assert len(bumps) == "".join(done.bits).count("1")
    assert all(each.volume < 0 for each in bumps)
