"""A project of PrusaSlicer, Bambu Studio or OrcaSlicer keeps its paint, volumes and settings."""

import re
import shutil
import subprocess

import numpy as np
import pytest
import trimesh

from watermark_lab import InputError
from watermark_lab.prints.meshes import painting

from .threemf_files import (
    BAMBU,
    MODEL,
    PRUSA,
    SLAB,
    TOP,
    config,
    find,
    mark,
    members,
    mesh,
    model,
    obj,
    prusa_volumes,
    solid,
    triangles,
    use,
)


@pytest.mark.parametrize("attribute", ["paint_color", "slic3rpe:mmu_segmentation"])
def test_paint_on_part_of_a_face_survives_and_colours_the_bumps(project, attribute):
    # Halved from the first corner: the child at the second corner has filament 4, and the other filament 2.
    source = project(model(obj(1, mesh(SLAB, attributes=lambda face: f'{attribute}="1C81"' * (face == TOP[0])))))
    old_corners, old_attributes = triangles(find(members(source)[MODEL], "object")[0])
    corners, attributes = triangles(find(members(mark(source).path)[MODEL], "object")[0])
    assert np.array_equal(corners[:12], old_corners) and attributes[:12] == old_attributes
    weights = trimesh.triangles.points_to_barycentric(old_corners[[TOP[0]] * (len(corners) - 12)], corners[12:].mean(1))
    paints = np.array(["".join(each.values()) for each in attributes[12:]])
    for lead, paint in ((weights[:, 1] - weights[:, 2], "1C"), (weights[:, 2] - weights[:, 1], "8")):
        assert set(paints[(weights.min(1) > 0.05) & (lead > 0.1)]) == {paint}
    assert set(paints[weights.min(1) < -0.05]) == {""}


@pytest.mark.parametrize(
    ("paint", "near_corners"),
    [("480C1C3", ["4", "8", "0C"]), ("480C2", ["4", "8", "0C"]), ("480C6", ["0C", "4", "8"]), ("2FC", ["2FC"] * 3)],
)
def test_paint_is_read_at_a_point(paint, near_corners):
    weights = np.array([[0.8, 0.1, 0.1], [0.25, 0.7, 0.05], [0.05, 0.15, 0.8]])
    found = [each["paint_color"] for each in painting.colours_at({"paint_color": paint}, weights)]
    assert found == near_corners


@pytest.fixture
def prusa_project(project):
    """Two instances of a slab with a flush pocket and a modifier, variable layers, and a second object."""
    blocks = [[20, 10, 1], [44, 30, 2]], [[0, 0, 0], [84, 40, 2]], [[0, 0, -5], [84, 40, 9]]
    dense = 'ParameterModifier <metadata type="volume" key="perimeters" value="5"/>'
    entries = f'<object id="1" instances_count="2">{prusa_volumes("NegativeVolume", "ModelPart", dense)}</object>'
    return project(
        model(
            obj(1, mesh(*blocks)) + obj(2, use("component", 1)) + obj(3, mesh([[0, 0, 0], [9, 9, 1]])),
            use("item", 1, 10, 10) + use("item", 2, 10, 60) + use("item", 3, 120, 10),
            '<metadata name="slic3rpe:Version3mf">1</metadata>',
        ),
        {
            PRUSA: config(entries),
            "Metadata/Slic3r_PE_layer_heights_profile.txt": "object_id=1|0.0;0.35;0.35;0.35;0.35;0.25;2.0;0.25\n",
            "Metadata/Prusa_Slicer_layer_config_ranges.xml": '<objects><object id="1"><range min_z="0" max_z="1">'
            '<option opt_key="layer_height">0.3</option></range></object></objects>',
        },
    )


def test_a_prusa_project_keeps_its_volumes_and_layer_heights(prusa_project):
    done = mark(prusa_project)
    after = members(done.path)
    assert done.centre[0] > 10 + 44 + 12 and done.centre[2] == 2
    *_, marked = (each for each in find(after[MODEL], "object") if each.find("{*}mesh") is not None)
    entries = {each.get("id"): each for each in find(after[PRUSA], "object")}
    assert [each.get("instances_count") for each in entries.values()] == ["1", "1"]
    runs = [slice(int(each.get("firstid")), int(each.get("lastid")) + 1) for each in entries[marked.get("id")]]
    volumes = [solid(triangles(marked)[0][run]) for run in runs]
    assert [(each.is_volume, each.bounds[1, 2]) for each in volumes] == [(True, 2), (True, 2.76), (True, 9)]
    numbers = np.array([[int(each.get(f"v{n}")) for n in (1, 2, 3)] for each in marked.findall(".//{*}triangle")])
    assert numbers[runs[1]].max() < numbers[runs[2]].min()  # PrusaSlicer gives a volume one run of vertices.
    first, copy = after["Metadata/Slic3r_PE_layer_heights_profile.txt"].decode().split()
    assert copy == first.replace("=1", "=3") + ";2.760000;0.25"
    assert [each.get("id") for each in find(after["Metadata/Prusa_Slicer_layer_config_ranges.xml"], "object")] == [
        "1",
        "3",
    ]


@pytest.mark.skipif(not shutil.which("prusa-slicer"), reason="needs PrusaSlicer")
def test_prusaslicer_prints_the_same_project_with_bumps_on_top(prusa_project):
    def perimeters(path):
        """The length of plastic in the walls at each height."""
        gcode = path.with_suffix(".gcode")
        options = ["--dont-arrange", "--use-relative-e-distances", "--layer-gcode", "G92 E0"]
        subprocess.run(["prusa-slicer", "-g", *options, path, "-o", gcode], check=True, capture_output=True)
        lengths = {}
        for layer in gcode.read_text().split(";Z:")[1:]:
            walls = "".join(run for run in layer.split(";TYPE:") if run.startswith(("Perimeter", "External")))
            lengths[float(layer.split()[0])] = sum(map(float, re.findall(r"G1 X\S+ Y\S+ E([\d.]+)", walls)))
        return lengths

    before, after = perimeters(prusa_project), perimeters(mark(prusa_project).path)
    below = [z for z in before if z < 1.9]
    assert [z for z in after if z < 1.9] == below
    assert [after[z] for z in below] == pytest.approx([before[z] for z in below], rel=0.002)
    assert max(after) > max(before) + 0.5


def test_a_bambu_instance_becomes_an_object_on_the_same_plate(project):
    part_file = "3D/Objects/object_1.model"
    path = f'p:path="/{part_file}"'
    parts = obj(1, mesh(SLAB)) + obj(2, mesh([[-9, -9, 0], [60, 60, 9]]), 'type="other"')
    entry = (
        '<object id="3"><metadata key="extruder" value="2"/><metadata face_count="24"/>'
        '<part id="1" subtype="normal_part"><mesh_stat face_count="12"/></part>'
        '<part id="2" subtype="modifier_part"><slic3rpe:text text="a&#10;b"/></part></object>'
    )
    instances = "".join(
        '<model_instance><metadata key="object_id" value="3"/>'
        f'<metadata key="instance_id" value="{n}"/></model_instance>'
        for n in range(3)
    )
    source = project(
        model(
            obj(3, use("component", 1, more=path) + use("component", 2, more=path)),
            "".join(use("item", 3, x=99 * n) for n in range(3)),
        ),
        {
            part_file: model(parts, ""),
            BAMBU: config(
                f'{entry}<plate>{instances}</plate><assemble><assemble_item object_id="3" instance_id="0"/></assemble>'
            ),
            "Metadata/brim_ear_points.txt": "brim_points_format_version=0\nobject_id=1|1 2 0 5\n",
        },
    )
    after = members(mark(source).path)
    assert after[BAMBU].count(b'<slic3rpe:text text="a&#10;b"/>') == 2
    settings = after[BAMBU].replace(b"slic3rpe:", b"")
    assert [item.get("objectid") for item in find(after[MODEL], "item")] == ["4", "3", "3"]
    assert [each.get("objectid") for each in find(after[MODEL], "component")] == ["1", "2", "5", "2"]
    faces = {each.get("id"): len(triangles(each)[0]) for each in find(after[part_file], "object")}
    assert (faces["1"], faces["2"]) == (12, 12)
    assert [(each.get("id"), each.get("subtype")) for each in find(settings, "part")][2:] == [
        ("5", "normal_part"),
        ("2", "modifier_part"),
    ]
    assert re.findall(rb'face_count="(\d+)', settings) == [b"%d" % n for n in (24, 12, faces["5"] + 12, faces["5"])]
    assert [[field.get("value") for field in each] for each in find(settings, "model_instance")] == [
        ["4", "0"],
        ["3", "0"],
        ["3", "1"],
    ]
    assert find(settings, "assemble_item")[0].attrib == {"object_id": "4", "instance_id": "0"}
    assert after["Metadata/brim_ear_points.txt"].splitlines()[1:] == [b"object_id=1|1 2 0 5", b"object_id=2|1 2 0 5"]


def test_the_code_stays_above_the_bed_of_a_project(project):
    source = project(model(obj(1, mesh([[0, 0, -45], [2, 40, 40]]))), {BAMBU: config("")})
    assert mark(source).centre[2] >= 12


def test_another_format_gets_what_prints_and_names_the_rest(project):
    blocks = mesh(SLAB, [[0, 0, 0], [60, 60, 9]], attributes=lambda _: 'slic3rpe:custom_supports="4" paint_color="8"')
    items = use("item", 1) + use("item", 1, x=99, more='printable="0"')
    source = project(
        model(obj(1, blocks), items, '<metadata name="LicenseTerms">CC0</metadata>'),
        {PRUSA: config(f'<object id="1">{prusa_volumes("ModelPart", "SupportBlocker")}</object>')},
    )
    done = mark(source, ".stl")
    assert np.allclose(trimesh.load_mesh(done.path).bounds, [[0, 0, 0], [40, 40, 2.76]])
    assert re.search("colours.*supports.*modifiers.*switched off.*licence", done.notes[0])


def test_a_negative_volume_never_becomes_plastic(prusa_project):
    with pytest.raises(InputError, match="negative volumes"):
        mark(prusa_project, ".stl")
