"""`emboss --csv`: one part for each row."""

import csv
import json
import shutil

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

from watermark_lab import InputError, emboss
from watermark_lab.cli.main import main
from watermark_lab.prints import fitting, jobs, serials
from watermark_lab.prints.batches import file_names
from watermark_lab.prints.decoding import decode
from watermark_lab.prints.meshes import open_mesh
from watermark_lab.prints.meshes.export import joined, placed

from .feeling import extrusions, felt_bits
from .ordinary_parts import slab
from .threemf_files import MODEL, PRUSA, config, members, mesh, model, obj, prusa_volumes

SERIALS = ["000481", "000482", "7"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    slab(20, 20, 1).apply_translation([-70, 5, 3]).export("part.stl")
    (tmp_path / "serials.csv").write_text("\n".join(["text", *SERIALS]))
    return tmp_path


def felt_text(done):
    whole = joined(placed(open_mesh(done.path).parts))
    return decode(np.where(felt_bits(whole, done), 0.9, -0.9)).text


def manifest(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("suffix", [".stl", ".obj", ".3mf"])
def test_each_file_is_what_a_call_for_its_text_gives(folder, suffix, monkeypatch):
    trimesh.load_mesh("part.stl").export(f"part{suffix}")
    alone = emboss(f"part{suffix}", text=SERIALS[1], out=f"alone{suffix}")
    searches, search = [], fitting.placers
    monkeypatch.setattr(fitting, "placers", lambda *arguments: searches.append(1) or search(*arguments))
    done = emboss(f"part{suffix}", csv="serials.csv", out="parts")
    assert [felt_text(each) for each in done] == SERIALS and len(searches) == 1
    assert done[1].path.read_bytes() == alone.path.read_bytes()
    rows = manifest(folder / "parts/manifest.csv")
    assert [(row["text"], row["file"]) for row in rows] == [(text, f"part-{text}{suffix}") for text in SERIALS]


def test_one_3mf_has_named_copies_that_stand_apart_on_the_bed(folder):
    done = emboss("part.stl", csv="serials.csv", out="plate.3mf")
    copies = open_mesh(folder / "plate.3mf").parts
    assert [each.name for each in copies] == [felt_text(each) for each in done] == SERIALS
    assert all(each.mesh.is_volume for each in copies)
    corners = np.array([each.bounds[0] for each in copies])
    assert corners.round().tolist() == [[6, 33, 0], [33, 33, 0], [6, 6, 0]]
    rows = manifest(folder / "plate.manifest.csv")
    assert [[float(row[axis]) for axis in "xyz"] for row in rows] == [each.centre for each in done]
    assert done[0].notes == ["the parts need a bed of 60 × 60 mm"]


@pytest.mark.skipif(not shutil.which("prusa-slicer"), reason="needs PrusaSlicer")
def test_prusaslicer_prints_bumps_on_each_arranged_copy(folder):
    done = emboss("part.stl", csv="serials.csv", out="plate.3mf")
    points = extrusions(done[0].path)
    raised = points[points[:, 2] > 1.5]
    nearest = np.abs(raised[:, None] - [each.centre for each in done]).max(-1)
    assert nearest.min(1).max() < 9 and np.bincount(nearest.argmin(1), minlength=3).min() > 500


def test_a_project_keeps_its_settings_as_files_and_names_their_loss_when_arranged(folder, project):
    blocks = [[0, 0, 0], [20, 20, 2]], [[20, 0, 0], [25, 20, 1]]
    settings = {PRUSA: config(f'<object id="1">{prusa_volumes("ModelPart", "ModelPart")}</object>')}
    source = project(model(obj(1, mesh(*blocks))), settings)
    assert all(PRUSA in members(each.path) for each in emboss(source, csv="serials.csv", out="parts"))
    first = emboss(source, csv="serials.csv", out="plate.3mf")[0]
    assert "slicer settings" in first.notes[-1]
    assert [each.item for each in open_mesh(first.path).parts] == [0, 0, 1, 1, 2, 2]
    assert MODEL in members(first.path)


def test_the_command_prints_a_line_for_each_tag_and_texts_stay_text(folder):
    texts = ["=1+1", "../a<&", "Größe", "A/1", "a_1"]
    (folder / "serials.csv").write_text("\n".join(["text", *texts]), "utf-8")
    for out in ("tags", "tags.3mf"):
        result = CliRunner().invoke(main, ["emboss", "--csv", "serials.csv", "--out", out, "--json", "--label"])
        assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == texts
    assert [each.name for each in open_mesh(folder / "tags.3mf").parts] == texts
    assert [row["text"] for row in manifest(folder / "tags/manifest.csv")] == ["'=1+1", *texts[1:]]
    assert serials.read_serials(folder / "tags/manifest.csv") == texts
    assert all(trimesh.load_mesh(path).is_volume for path in (folder / "tags").glob("*.stl"))
    assert len({path.name.lower() for path in (folder / "tags").iterdir()}) == len(texts) + 2


def test_names_are_short_enough_for_any_disk():
    assert len(file_names("序" * 80, ["x" * 96], ".stl")[0].encode()) < 255


@pytest.mark.parametrize(
    "content",
    [
        "text\r\n000481\r\n000482\r\n7\r\n\r\n".encode("utf-8-sig"),
        "note\tText\r\na,b\t000481\r\n\t000482\r\n\t7".encode("utf-16"),
        b"sep=;\nprice;TEXT ;\n1,5;000481;\n;;\n2,5; 000482 ;\n3;7;",
        b'Order 12,,\r,,\r"id","text","note"\r1,"000481","two\rlines"\r2,"=""000482""",\r3,\'7',
        b"text\n000481\ntext\n000482\n7\xc2\xa0\n",
    ],
)
def test_a_csv_as_spreadsheets_save_it(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    assert serials.read_serials(tmp_path / "a.csv") == SERIALS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"text\n1\n2\n1 \n", "line 4: '1' repeats line 2"),
        (b"text\n1\n4.81E+11", "line 3.*has rounded"),
        (b"id;text\n1;4,81E+11", "line 2.*has rounded"),
        (b"text\n1\n#REF!", "line 3.*spreadsheet's error"),
        (b"id,text\n1,A\n2,", "line 3: the text is empty"),
        (b"text\n1,481", "line 2: has more cells"),
        (b'text\n"1\n2"', "line break"),
        (b'text\n"1\n2', "line 3: unexpected end"),
        (b"text\n" + b"x" * 97, "line 2.*holds 96"),
        (b"000481\n000482", "no column named text"),
        (b"text,Text\n1,2", "several columns"),
        (b"text\n", "no rows"),
        ("text\nGröße".encode("cp1252"), "save it as CSV UTF-8"),
        (b"text\n1\nSN-2027-000481", "no room"),
        (b"text\n" + b"\n".join(b"%d" % number for number in range(10_001)), "limit of 10,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_named_and_nothing_is_written(folder, content, cause):
    (folder / "serials.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        emboss("part.stl", csv="serials.csv", out="parts")
    assert not (folder / "parts").exists()


def test_a_batch_overwrites_nothing_unasked_and_never_its_list(folder):
    (folder / "parts").mkdir()
    (folder / "parts/part-7.stl").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        emboss("part.stl", csv="serials.csv", out="parts")
    with pytest.raises(InputError, match="is the input"):
        emboss("part.stl", csv=shutil.copy("serials.csv", "parts/manifest.csv"), out="parts", overwrite=True)
    with pytest.raises(InputError, match="is a folder for"):
        emboss("part.stl", csv="serials.csv", out="parts.stl")
    assert len(list((folder / "parts").iterdir())) == 2


def test_a_batch_that_fails_half_way_leaves_no_file(folder, monkeypatch):
    calls, attach = iter(range(2)), jobs.attach

    def failing(*arguments):
        if next(calls, None) is None:
            raise OSError("disk full")
        return attach(*arguments)

    monkeypatch.setattr(jobs, "attach", failing)
    with pytest.raises(OSError, match="disk full"):
        emboss("part.stl", csv="serials.csv", out="parts")
    assert not list((folder / "parts").iterdir())
