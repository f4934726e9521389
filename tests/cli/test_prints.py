import json
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from PIL import Image

from watermark_lab.cli.main import main


@pytest.fixture
def call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, *more: CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)


def test_emboss_then_read_a_folder(call, tmp_path):
    made = json.loads(call("emboss --out parts/tag.3mf --text SN-2027-000481 --json").stdout)
    assert made.keys() >= {"path", "centre", "normal", "size_mm", "pitch_mm", "capacity_bytes", "text"}
    Image.new("RGB", (64, 64), "green").save(tmp_path / "parts/blank.png")
    (tmp_path / "parts/cut.jpg").write_bytes(b"\xff\xd8\xff")

    done = call("read parts --json --draw seen")
    blank, cut, tag = map(json.loads, done.stdout.splitlines())
    assert done.exit_code == 1
    assert (blank["text"], blank["bits"], blank["bumps"], blank["codes"]) == (None, None, [], [])
    assert cut.keys() == {"path", "error"}
    assert (tag["text"], tag["bits"]) == ("SN-2027-000481", made["bits"])
    drawing = np.array(Image.open(tmp_path / "seen/tag.3mf.jpg"))
    assert (drawing[..., 1] > drawing[..., 0] + 60.0).sum() > 1000  # green rings


def test_read_lists_every_code_of_a_photo(call, tmp_path):
    for text in ("B-2", "A-1"):
        call(f"emboss --out {text}.stl --text {text}")
    left, right = (np.array(Image.open(f"{text}.stl.png")) for text in ("B-2", "A-1"))
    Image.fromarray(np.hstack([left, right])).save("both.png")
    assert call("read both.png").stdout.split() == ["both.png:", "2", "codes", "A-1", "B-2"]
    codes = json.loads(call("read both.png --json").stdout)["codes"]
    sides = {code["text"]: [x > left.shape[1] for x, _ in code["corners"]] for code in codes}
    assert sides == {"B-2": [False] * 4, "A-1": [True] * 4}


def test_a_code_cannot_drive_the_terminal(call):
    call("emboss --out tag.stl --text", "\x1b[2J")
    done = call("read tag.stl.png")
    assert (done.exit_code, done.stdout) == (0, "tag.stl.png: '\\x1b[2J'\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("emboss --out a.stl", "give --text"),
        ("emboss --out a.step --text a", ".stl, .3mf, .obj"),
        ("emboss b.stl --out a.stl --text a --at 1,2", "three numbers"),
        ("emboss b.stl --out a.stl --text a --at top", "X,Y,Z"),
        ("emboss --out a.stl --text a --layout paper", "no --text"),
        ("read a.jpg --decoder paper", "--layout paper"),
    ],
)
def test_a_wrong_call_writes_nothing(call, tmp_path, line, cause):
    done = call(line)
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("name", "cause"), [("gone.stl", "no such file"), ("a.3mf", "not a readable"), ("a.stl", "no room")]
)
def test_a_mesh_that_fails_gets_its_line_of_json(call, tmp_path, name, cause):
    (tmp_path / "a.3mf").write_text("no zip")
    trimesh.creation.box([16, 16, 16]).export(tmp_path / "a.stl")
    done = call(f"emboss {name} --out out.stl --text a --json")
    line = json.loads(done.stdout)
    assert (done.exit_code, line.keys(), line["path"]) == (1, {"path", "error"}, name)
    assert line["error"].startswith(cause)
    assert f"{name}: {cause}" in done.stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_emboss_says_what_another_format_loses(call, tmp_path):
    (tmp_path / "a.obj").write_text("o lid\n" + trimesh.creation.box([40, 40, 2]).export(file_type="obj"))
    done = call("emboss a.obj --out a.stl --text a")
    assert done.exit_code == 0
    assert "at a pitch of 2 mm" in done.stdout and "largest pitch for a 0.4 mm nozzle" in done.stdout
    assert "a.stl: not kept in another format: object names" in done.stderr


def test_reading_on_a_cpu_needs_no_torch(call):
    call("emboss --out tag.stl --text hello")
    script = "import sys, watermark_lab; print(watermark_lab.read('tag.stl.png', device='cpu').text, *sys.modules)"
    text, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert text == "hello"
    assert not {"torch", "sklearn", "trimesh"} & set(modules)
