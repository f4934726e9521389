import shutil
import subprocess
import zipfile

import numpy as np
import pytest
import trimesh
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image
from trimesh.creation import box, cylinder
from trimesh.transformations import rotation_matrix, translation_matrix

from watermark_lab import InputError, emboss
from watermark_lab.prints import code, embossing
from watermark_lab.prints.bumps import attach
from watermark_lab.prints.meshes import Part, open_mesh
from watermark_lab.prints.paper_layout import as_matrix, as_rows

from ..prints.feeling import felt_bits
from ..prints.ordinary_parts import slab

TEXT = "sn-2027-000481"  # In small letters, it takes version 1.


@pytest.fixture
def mark(tmp_path):
    """Saves a mesh, embosses it, and returns the result with the mesh as loaded again."""

    def run(mesh, suffix=".stl", text=TEXT, **options):
        mesh.export(tmp_path / f"part{suffix}")
        done = emboss(tmp_path / f"part{suffix}", out=tmp_path / f"marked{suffix}", text=text, **options)
        return done, trimesh.load_mesh(done.path)

    return run


def load_parts(path):
    return {part.name: part.placed() for part in open_mesh(path).parts}


@pytest.mark.parametrize("suffix", [".stl", ".3mf", ".obj"])
def test_a_part_stays_one_solid_in_place(mark, suffix):
    part = box(bounds=[[100, -30, 5], [170, 30, 15]])
    done, marked = mark(part, suffix)
    assert marked.is_volume
    assert marked.body_count == 1
    assert np.allclose(marked.bounds, part.bounds + np.array([[0, 0, 0], [0, 0, 0.76]]), atol=1e-4)
    assert (done.centre, done.normal, done.size_mm, done.capacity_bytes) == ([135, 0, 15], [0, 0, 1], 44, 16)
    assert done.up == [0, 1, 0]
    assert np.array_equal(felt_bits(marked, done), code.encode(TEXT))
    added = marked.vertices[np.linalg.norm(marked.vertices[:, None] - part.vertices, axis=-1).min(1) > 1e-4]
    assert np.abs(added - done.centre).max() < 22
    assert Image.open(done.files[-1]).getpixel((360, 360))[2] < 60  # orange


def test_a_tag_with_sixteen_bytes_fits_fifty_millimetres(tmp_path):
    tag = trimesh.load_mesh(emboss(out=tmp_path / "tag.stl", text="x" * 16).path)
    assert tag.is_volume
    assert tag.extents.max() <= 50


def test_a_wall_is_not_mirrored(mark):
    done, marked = mark(slab(8, 60, 60))
    assert (abs(done.normal[0]), done.up) == (1, [0, 0, 1])
    assert np.array_equal(felt_bits(marked, done), code.encode(TEXT))


@settings(max_examples=8, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.integers(0, 359), st.floats(-30, 30), st.floats(-300, 300))
def test_the_code_keeps_clear_of_holes_and_edges(turn, hole, shift):
    pose = translation_matrix([shift, shift, 0]) @ rotation_matrix(np.radians(turn), [0, 0, 1])
    part = box([150, 54, 4]).difference(cylinder(1, 10, transform=translation_matrix([hole, 0, 0])))
    marker = embossing.Marker.on([Part("part", part.apply_transform(pose))], [(22, 22)], [2.0])
    marked = marker.part.placed_with(attach(marker.part, marker.bumps(code.encode(TEXT))))
    x, y, z = trimesh.transform_points(marker.fit.site.centre[None], np.linalg.inv(pose))[0]
    assert abs(x - hole) > 23
    assert (abs(x) <= 52, abs(y) <= 4, z) == (True, True, pytest.approx(2))
    assert trimesh.Trimesh(marked.vertices.astype("f4"), marked.faces).is_volume


def test_bumps_follow_the_normals_of_a_cylinder(mark):
    done, marked = mark(cylinder(35, 60, sections=96), at=(36, 0, 0))
    radii = np.hypot(*marked.vertices[:, :2].T)
    assert marked.is_volume
    assert done.normal == [1, 0, 0]
    assert radii.max() == pytest.approx(35.76, abs=0.02)
    # Each flat top is level with the wall. It has 12 corners, and older versions of manifold3d keep its centre.
    assert (radii > 35.7).sum() / code.encode(TEXT).sum() in (12, 13)


def test_a_dome_is_marked_on_top(mark):
    ball = trimesh.creation.icosphere(4, 70)
    done, marked = mark(ball.intersection(box(bounds=[[-70, -70, 50], [70, 70, 80]])))
    assert done.centre == pytest.approx([0, 0, 70], abs=0.1)
    assert marked.is_volume


@pytest.mark.parametrize("defect", ["hole", "flipped face", "inside out", "doubled face"])
def test_parts_that_slicers_accept_are_marked(mark, defect):
    part = slab(60, 60, 5)
    faces = {
        "hole": part.faces[1:],
        "flipped face": np.where(part.face_normals[:, 2:] > 0, part.faces[:, ::-1], part.faces),
        "inside out": part.faces[:, ::-1],
        "doubled face": np.vstack([part.faces, part.faces[:1]]),
    }[defect]
    done, marked = mark(trimesh.Trimesh(part.vertices, faces, process=False))
    assert done.normal == [0, 0, 1]
    assert np.array_equal(felt_bits(marked, done), code.encode(TEXT))


def test_a_3mf_in_inches_keeps_its_parts_and_their_places(tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(slab(1, 1, 1), geom_name="knob", transform=translation_matrix([5, 0, 0]))
    scene.add_geometry(slab(3, 3, 0.25), geom_name="base", transform=translation_matrix([1, 2, 0]))
    scene.export(tmp_path / "mm.3mf")
    with zipfile.ZipFile(tmp_path / "mm.3mf") as source, zipfile.ZipFile(tmp_path / "inch.3mf", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'"millimeter"', b'"inch"'))
    parts = load_parts(emboss(tmp_path / "inch.3mf", out=tmp_path / "out.3mf", text=TEXT).path)
    assert np.allclose(parts["knob"].bounds, [[127, 0, 0], [152.4, 25.4, 25.4]])
    assert np.allclose(parts["base"].bounds, [[25.4, 50.8, 0], [101.6, 127, 6.35 + 0.76]])


def test_declared_units_are_converted(mark):
    _, marked = mark(slab(3, 3, 0.25), units="inch")
    assert marked.extents[:2] == pytest.approx([76.2, 76.2])


@pytest.mark.parametrize(
    ("part", "options", "advice"),
    [
        (slab(32, 32, 3), {}, r"up to 24 digits, 15 capitals or 10 other bytes would fit.*--pitch 1\.4"),
        (slab(3, 3, 0.25), {}, "--units inch"),
        (slab(0.08, 0.08, 0.01), {}, "--units m"),
        (slab(60, 60, 3), {"text": "x" * 97}, "holds 96"),
        (slab(60, 60, 3), {"text": 481}, "must be a string"),
        (slab(60, 60, 3), {"text": b"481"}, "must be a string"),
        (slab(60, 60, 3), {"pitch": "2"}, "--pitch must"),
        (slab(60, 60, 3), {"nozzle": 40}, "--nozzle must"),
        (slab(60, 60, 3), {"csv": "a.csv"}, "not both"),
        (slab(60, 60, 3), {"at": "123"}, "three numbers"),
        (slab(60, 60, 3), {"at": (30, 30, 0)}, "on the bed"),
        (slab(60, 60, 3), {"at": (30, 30, 50)}, "47.0 mm from the surface"),
        (slab(60, 60, 3), {"at": (5, 5, 3)}, "leave out --at"),
        (slab(60, 60, 3), {"pitch": float("nan")}, "--pitch must"),
        (slab(60, 60, 3).union(box(bounds=[[29, 0, 1], [31, 60, 3.4]])), {}, "no room"),
        (trimesh.creation.cone(22, 50), {}, "no room"),  # only its base would do
    ],
)
def test_a_refusal_says_what_to_do_and_writes_nothing(mark, tmp_path, part, options, advice):
    with pytest.raises(InputError, match=advice):
        mark(part, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["part.stl"]


@pytest.mark.parametrize("suffix", [".stl", ".3mf", ".obj"])
def test_a_broken_file_is_named(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    slab(60, 60, 3).export(path)
    path.write_bytes(path.read_bytes()[:130])
    with pytest.raises(InputError, match=path.name):
        emboss(path, out=tmp_path / "out.stl", text=TEXT)


def test_nothing_is_overwritten_unasked(tmp_path):
    out = tmp_path / "tag.stl"
    out.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        emboss(out=out, text=TEXT)
    with pytest.raises(InputError, match="is the input"):
        emboss(out, out=out, text=TEXT, overwrite=True)
    assert out.read_text() == "mine"
    assert trimesh.load_mesh(emboss(out=out, text=TEXT, overwrite=True).path).is_volume


def test_the_papers_plate_has_its_bits_and_clockwise_landmarks(tmp_path):
    done = emboss(out=tmp_path / "plate.3mf", layout="paper")
    parts = load_parts(done.path)
    assert all(part.is_volume for part in parts.values())
    assert as_rows(felt_bits(parts["plate"], done)) == done.bits
    assert (tmp_path / "plate.bits.txt").read_text().split() == done.bits
    sides = [tuple(np.sign(dot.centroid - done.centre)[:2]) for dot in parts["landmarks"].split()]
    assert [sides.count(corner) for corner in [(-1, 1), (1, 1), (1, -1), (-1, -1)]] == [1, 2, 3, 4]


def test_the_plate_as_two_stls_from_a_bits_file(tmp_path):
    rows = as_rows(np.eye(20, dtype=bool))
    (tmp_path / "bits.csv").write_text("\r\n".join(",".join(row) for row in rows), encoding="utf-8-sig")
    done = emboss(out=tmp_path / "plate.stl", layout="paper", bits=tmp_path / "bits.csv")
    plate, landmarks = (trimesh.load_mesh(path) for path in done.files[:2])
    assert np.array_equal(felt_bits(plate, done), as_matrix(rows))
    assert (plate.is_volume, landmarks.body_count, landmarks.bounds[0, 2]) == (True, 10, 0)


@pytest.mark.skipif(not shutil.which("prusa-slicer"), reason="needs PrusaSlicer")
def test_prusaslicer_slices_the_plate_up_to_its_bumps(tmp_path):
    plate = emboss(out=tmp_path / "plate.3mf", layout="paper").path
    command = ["prusa-slicer", "-g", "--dont-arrange", plate, "-o", tmp_path / "plate.gcode"]
    subprocess.run(command, check=True, capture_output=True)
    heights = [float(line[3:]) for line in (tmp_path / "plate.gcode").read_text().splitlines() if line[:3] == ";Z:"]
    assert max(heights) > 2.9


@pytest.mark.parametrize("first", range(6))
def test_an_obj_with_concave_faces_keeps_its_shape(tmp_path, first):
    outline = np.roll([[120, 0], [120, 50], [50, 50], [50, 120], [0, 120], [0, 0]], first, axis=0)
    lines = [f"v {x} {y} {z}" for z in (0, 10) for x, y in outline] + ["f 1 6 5 4 3 2", "f -6 -5 -4 -3 -2 -1"]
    lines += [f"f {a} {a % 6 + 1} {a % 6 + 7} {a + 6}" for a in range(1, 7)]
    (tmp_path / "a.obj").write_text("\r\n".join(lines))
    (part,) = load_parts(tmp_path / "a.obj").values()
    assert part.is_volume and part.area == pytest.approx(23_800)


@pytest.mark.parametrize("bits", [np.zeros((20, 20), bool), np.eye(20, dtype=bool).tolist(), list(np.eye(20))])
def test_the_plate_takes_bits_as_python_holds_them(tmp_path, bits):
    done = emboss(layout="paper", out=tmp_path / "plate.3mf", bits=bits)
    assert np.array_equal(felt_bits(load_parts(done.path)["plate"], done), bits)


def test_a_plate_that_is_overwritten_keeps_no_stale_key(tmp_path):
    rows = emboss(layout="paper", out=tmp_path / "plate.3mf").bits[::-1]
    assert emboss(layout="paper", out=tmp_path / "plate.3mf", bits=rows, overwrite=True).bits == rows
    assert (tmp_path / "plate.bits.txt").read_text().split() == rows
