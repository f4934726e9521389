"""The loop over PATH..., through `stamp`, which needs no model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from PIL import Image

from watermark_lab.cli.batch import Batch, Outcome, Outputs, run_in_groups
from watermark_lab.cli.main import COMMANDS, main


@pytest.fixture
def stamp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in/a.jpg", "in/deep/b.png", "in/deep/c.webp"):
        picture(name)

    def stamp(line):
        done = CliRunner().invoke(main, f"stamp --text Ada --json {line}", catch_exceptions=False)
        done.rows = [json.loads(row) for row in done.stdout.splitlines()]
        return done

    return stamp


def picture(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (64, 48), "teal").save(name)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*.*")}


def test_outputs_mirror_the_inputs(stamp):
    picture("alone/d.jpg")
    assert stamp("in alone/d.jpg --out out --format png").exit_code == 0
    assert contents("out").keys() == {"a.png", "deep/b.png", "deep/c.png", "d.png"}
    assert Image.open("out/a.png").format == "PNG"


def test_bad_inputs_are_named_and_counted_and_the_rest_go_on(stamp):
    Path("in/0.jpg").write_bytes(Path("in/a.jpg").read_bytes()[:-30])
    Path("empty").mkdir()
    done = stamp("missing empty in --out out")
    assert done.exit_code == 1
    assert [row["path"] for row in done.rows if row.keys() == {"path", "error"}] == ["missing", "empty", "in/0.jpg"]
    assert "in/0.jpg: image file is truncated" in done.stderr
    assert "3 failed, 3 stamped" in done.stderr
    assert len(contents("out")) == 3


def test_a_second_run_resumes_and_overwrites_only_when_asked(stamp):
    stamp("in --out out")
    Path("out/a.jpg").write_bytes(b"mine")
    Path("out/deep/b.png").unlink()
    done = stamp("in --out out")
    assert (done.exit_code, ["skipped" in row for row in done.rows]) == (0, [True, False, True])
    assert contents("out")["a.jpg"] == b"mine"
    stamp("in --out out --overwrite")
    assert contents("out")["a.jpg"] != b"mine"


def test_inputs_are_never_overwritten(stamp):
    picture("in/deep/deep/b.png")
    Path("link").symlink_to("in")
    before = contents("in")
    assert stamp("in --out link --overwrite").exit_code == 2
    assert stamp("in/a.jpg --out in --overwrite").exit_code == 1
    assert "among the inputs" in stamp("in/deep --out in --overwrite").stderr
    assert contents("in").items() >= before.items()


def test_an_output_folder_inside_the_input_is_not_searched(stamp):
    assert len(stamp("in --out in/zz").rows) == len(stamp("in --out in/zz").rows) == 3


def test_a_folder_inside_the_input_is_overwritten_only_if_it_holds_results(stamp):
    picture("in/deep/a.jpg")
    before = contents("in")
    done = stamp("in --out in/deep --overwrite")
    assert (done.exit_code, contents("in")) == (2, before) and "may be originals" in done.stderr
    assert [stamp("in --out in/zz --overwrite").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("out", ["in/year", "disk"])
def test_originals_in_a_linked_folder_are_not_overwritten(stamp, out):
    picture("disk/a.jpg")
    Path("in/year").symlink_to("../disk")
    before = contents("disk")
    assert stamp(f"in --out {out} --overwrite").exit_code
    assert contents("disk").items() >= before.items()


def test_a_hidden_folder_inside_the_input_may_hold_other_pictures(stamp):
    picture("in/.out/other.jpg")
    assert stamp("in --out in/.out --overwrite").exit_code == 0


def test_a_folder_beside_the_input_may_hold_other_pictures(stamp, monkeypatch):
    picture("out/other.jpg")
    monkeypatch.chdir("in")
    assert stamp(". --out ../out").exit_code == 0


def test_a_picture_that_an_input_links_to_is_not_overwritten(stamp):
    picture("store/a.jpg")
    Path("in/z.jpg").symlink_to("../store/a.jpg")
    Path("in/circle.jpg").symlink_to("circle.jpg")
    before = contents("store")["a.jpg"]
    rows = stamp("in --out store --overwrite").rows
    assert [row["path"] for row in rows if "error" in row] == ["in/a.jpg", "in/circle.jpg"]
    assert contents("store")["a.jpg"] == before


def test_two_inputs_never_share_an_output_and_one_listed_twice_is_done_once(stamp):
    picture("in/a.png")
    done = stamp("in in/a.jpg --out out --format png --overwrite")
    assert (done.exit_code, len(done.rows)) == (1, 4)
    assert done.rows[1] == {"path": "in/a.png", "error": "out/a.png is already the output of in/a.jpg"}


def test_shards_split_the_work_and_give_the_same_files(stamp):
    for number in range(9):
        picture(f"in/{number}.png")
    stamp("in --out whole --harden")
    shares = [stamp(f"in --out parts --harden --shard {index}/3").rows for index in (1, 2, 3)]
    assert all(shares) and sum(map(len, shares)) == 12
    assert contents("parts") == contents("whole")


def test_resume_skips_what_earlier_output_answered(stamp):
    Path("done.jsonl").write_text('{"path": "in/a.jpg", "score": 0}\n{"path": "in/deep/b.png", "error": "cut"}\n')
    assert [job.path.name for job in Batch([Path("in")], resume=Path("done.jsonl")).jobs()] == ["b.png", "c.webp"]


def test_resume_takes_a_line_that_was_cut_off_and_paths_spelt_in_full(stamp):
    Path("done.jsonl").write_text('{"path": "in/a.jpg", "score": 0}\n\n{"path": "in/d{"path": "x"}\n{"pa')
    jobs = Batch([Path("in").absolute()], resume=Path("done.jsonl")).jobs()
    assert [job.path.name for job in jobs] == ["b.png", "c.webp"]


def test_read_resumes_with_the_photos_that_gave_no_code_and_still_exits_1(stamp):
    lines = [("a.jpg", '"bits": ["01"]'), ("deep/b.png", '"bits": null'), ("deep/c.webp", '"error": "cut"')]
    Path("done.jsonl").write_text("".join(f'{{"path": "in/{name}", {rest}}}\n' for name, rest in lines))
    done = CliRunner().invoke(main, "read in --json --resume done.jsonl")
    assert [json.loads(row)["path"] for row in done.stdout.splitlines()] == ["in/deep/b.png", "in/deep/c.webp"]
    assert done.exit_code == 1
    Path("done.jsonl").write_text('{"path": "in/a.jpg", "watermarked": false}\n')
    assert CliRunner().invoke(main, "read in --resume done.jsonl").exit_code == 2


@pytest.mark.parametrize("step", ["load", "infer", "finish"])
def test_an_unexpected_error_fails_only_its_picture(stamp, capsys, step):
    def passed(name, path):
        if name == step and path.name == "b.png":
            raise ZeroDivisionError("in a\nlibrary")
        return path

    with pytest.raises(click.exceptions.Exit):
        run_in_groups(
            Batch([Path("in")]),
            lambda job: passed("load", job.path),
            lambda paths: [passed("infer", path) for path in paths],
            lambda job, _, answer: Outcome({}, passed("finish", answer).name),
            group_size=8,
            as_json=False,
        )
    printed = capsys.readouterr()
    assert printed.out == "in/a.jpg: a.jpg\nin/deep/c.webp: c.webp\n"
    assert "in/deep/b.png: unexpected ZeroDivisionError: in a library" in printed.err


@pytest.mark.skipif(sys.platform == "win32", reason="it refuses such names")
def test_a_file_name_cannot_command_the_terminal(stamp):
    name = "\x1b]0;title\x07\x9b2J\r\n\u202eé"
    picture(f"odd/{name}.jpg")
    Path(f"odd/{name}.png").touch()
    calls = [["odd", "--out", "out"], ["odd", "--out", "out", "--logo", name], ["odd", "--out", "out", f"--{name}"]]
    shown = [CliRunner().invoke(main, ["stamp", "--text", "Ada", *call], color=True).output for call in calls]
    assert all(r"\x1b]0;title\x07\x9b2J\r\n\u202eé" in text and text.replace("\n", "").isprintable() for text in shown)


@pytest.mark.skipif(sys.platform == "win32", reason="it refuses such names")
def test_emboss_prints_no_escape_either(stamp):
    done = CliRunner().invoke(main, ["emboss", "--text", "Ada", "--out", "\x1b[2J.stl"], color=True)
    assert r"wrote \x1b[2J.stl" in done.output and "\x1b" not in done.output


def test_previews_of_pictures_with_one_stem_get_two_names(stamp):
    picture("in/a.png")
    jobs = Batch([Path("in")], Outputs(Path("seen"), ".jpg", extras=True)).jobs()
    assert [job.output.name for job in jobs][:2] == ["a.jpg", "a.png.jpg"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_need_not_be_text(stamp):
    name = os.fsdecode(b"caf\xe9 \xc3\xa9.jpg")
    picture(f"odd/{name}")
    assert stamp("odd --out out").rows[0]["path"] == f"odd/{name}"
    assert name in contents("out")


@pytest.mark.parametrize("line", ["--shard 0/2", "--shard 3", "--opacity 0", "--opacity nan", "--colour plaid"])
def test_a_wrong_call_exits_2_before_anything_is_written(stamp, line):
    assert stamp(f"in --out out {line}").exit_code == 2
    assert not Path("out").exists()


def test_help_imports_no_numerical_library():
    script = f"""
import sys
from watermark_lab.cli.main import main
for words in {[[], *([name] for name in COMMANDS)]}:
    main([*words, "--help"], standalone_mode=False)
sys.exit(" ".join(sys.modules.keys() & {{"numpy", "torch", "cv2", "PIL"}}) or 0)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(f" {name} [OPTIONS]" in done.stdout for name in COMMANDS)
