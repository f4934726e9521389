import functools
import http.server
import shutil
import threading
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from watermark_lab import detect
from watermark_lab.shards import listing


@pytest.fixture
def shards(tool, jpegs, write_tar):
    """As img2dataset leaves them: each tar has a Parquet file without pictures beside it, and statistics."""
    for shard in range(2):
        members = {}
        for key in range(3 * shard, 3 * shard + 3):
            members |= {f"{key:09}.jpg": jpegs[2 * key], f"{key:09}.json": b"{}", f"{key:09}.txt": b"caption"}
        write_tar(f"set/{shard:05}.tar", members)
        pq.write_table(pa.table({"key": ["0"], "url": ["u"]}), f"set/{shard:05}.parquet")
        Path(f"set/{shard:05}_stats.json").write_text("{}")
    return [{"key": f"{key:09}"} | detect(jpegs[2 * key]).record() for key in range(6)]


def without(rows, *names):
    return [{name: value for name, value in row.items() if name not in names} for row in rows]


@pytest.mark.parametrize("inputs", ["set", "set/*", "set/{00000..00001}.tar", "set/00000.tar set ./set/00001.tar"])
def test_each_sample_gets_the_answer_of_its_picture_once(tool, shards, inputs):
    done = tool(f"detect {inputs} --json")
    assert done.exit_code == 0 and without(done.rows, "path") == shards
    assert [row["path"] for row in done.rows] == ["set/00000.tar"] * 3 + ["set/00001.tar"] * 3


def test_results_are_one_file_for_each_shard_and_a_finished_one_is_skipped(tool, shards):
    assert tool("detect set/00000.tar --out set/scores").exit_code == 0
    written = Path("set/scores/00000.parquet").stat().st_mtime_ns
    done = tool("detect set --out set/scores --json")
    assert done.exit_code == 0 and [row.get("skipped") for row in done.rows] == [True, None]
    assert Path("set/scores/00000.parquet").stat().st_mtime_ns == written
    assert sorted(path.name for path in Path("set/scores").iterdir()) == ["00000.parquet", "00001.parquet"]
    assert without(pq.read_table("set/scores").to_pylist(), "path", "error") == shards


def test_only_results_are_replaced_and_only_when_asked(tool, shards):
    table = Path("set/00000.parquet").read_bytes()
    assert "not a result of detect" in tool("detect set/00000.tar --out set --overwrite").stderr
    assert Path("set/00000.parquet").read_bytes() == table
    tool("detect set --out scores")
    shutil.copytree("set", "other")
    assert "result of another input" in tool("detect other --out scores").stderr
    assert "would have the name of" in tool("detect set other --out scores --overwrite").stderr
    refused = tool("detect set --out scores --threshold 0")
    assert refused.exit_code == 1 and "other options" in refused.stderr
    assert tool("detect set --out scores --threshold 0 --overwrite").exit_code == 0
    assert all(pq.read_table("scores")["watermarked"].to_pylist())


def test_a_bad_sample_gets_an_error_row(tool, jpegs, write_tar):
    members = {"a.jpg": jpegs[0][:900], "b.txt": b"", "._c.jpg": b"", "c.JPG": jpegs[0], "d.1.jpg": jpegs[0]}
    write_tar("odd.tar.gz", members | {"d.2.jpg": jpegs[1], "e\udce9.jpg": b""})
    assert tool("detect odd.tar.gz --out scores").exit_code == 1
    rows = {row["key"]: row for row in pq.read_table("scores/odd.parquet").to_pylist()}
    assert list(rows) == ["a", "b", "c", "d.1.jpg", "d.2.jpg", r"e\xe9"]
    assert [row["score"] is None for row in rows.values()] == [True, True, False, False, False, True]
    assert "truncated" in rows["a"]["error"] and rows["b"]["error"] == "no picture in this sample"


@pytest.mark.parametrize("past_the_first", [0, 100, 1024])
def test_a_cut_tar_keeps_its_rows_and_is_done_again(tool, jpegs, write_tar, past_the_first):
    write_tar("a.tar", {"0.jpg": jpegs[0], "1.jpg": jpegs[1]})
    whole = Path("a.tar").read_bytes()
    Path("a.tar").write_bytes(whole[: whole.index(b"1.jpg\0") + past_the_first])
    assert tool("detect a.tar --out scores").exit_code == 1
    first, last = pq.read_table("scores").to_pylist()
    assert (first["key"], first["error"], last["key"]) == ("0", None, None) and last["error"]
    Path("a.tar").write_bytes(whole)
    assert tool("detect a.tar --out scores").exit_code == 0
    assert pq.read_table("scores")["key"].to_pylist() == ["0", "1"]


def test_what_cannot_be_read_is_named_and_leaves_no_result(tool, shards):
    Path("junk.tar").write_bytes(b"junk" * 500)
    Path("junk2.parquet").write_bytes(b"junk")
    pq.write_table(pa.table({"url": ["u"]}), "urls.parquet")
    done = tool("detect junk.tar junk2.parquet urls.parquet gone.tar none*.tar what://a/b.tar set --out scores --json")
    causes = ["not a tar file", "Parquet", "no column holds", "No such file", "no shards", "not known"]
    assert done.exit_code == 1 and all(cause in row["error"] for cause, row in zip(causes, done.rows, strict=False))
    assert sorted(path.name for path in Path("scores").iterdir()) == ["00000.parquet", "00001.parquet"]


def test_parquet_shards_of_img2dataset_and_of_hugging_face(tool, jpegs):
    pq.write_table(pa.table({"key": ["a", "b"], "jpg": [jpegs[7], None], "error_message": [None, "404"]}), "a.parquet")
    pq.write_table(pa.table({"image": [{"bytes": jpegs[7], "path": "x.jpg"}]}), "b.parquet")
    pq.write_table(pa.table({"id": [5], "before": [jpegs[0]], "after": [jpegs[7]]}), "c.parquet")
    expected = detect(jpegs[7]).record()
    good, failed, unnamed, unclear = without(tool("detect a.parquet b.parquet c.parquet --json").rows, "path")
    assert (good, unnamed) == ({"key": "a"} | expected, {"key": "0"} | expected)
    assert failed == {"key": "b", "error": "no picture in this sample: 404"} and "before, after" in unclear["error"]
    assert without(tool("detect c.parquet --column after --json").rows, "path") == [{"key": "5"} | expected]


def test_shards_and_results_at_an_fsspec_address(tool, shards):
    (files := fsspec.filesystem("memory")).put("set", "/bucket/set", recursive=True)
    try:
        assert without(tool("detect memory://bucket/set/*.tar --json").rows, "path") == shards
        for closing in ("clean", "done before: 2"):
            done = tool("detect memory://bucket/set --out memory://bucket/set/scores")
            assert done.exit_code == 0 and closing in done.stderr
        assert without(pq.read_table("/bucket/set/scores", filesystem=files).to_pylist(), "path", "error") == shards
    finally:
        files.rm("/bucket", recursive=True)


def test_a_tar_streams_from_a_plain_web_server_and_its_signature_is_not_kept(tool, shards):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path.cwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/set/00000.tar"
        rows = tool(f"detect {address}?signature=secret --json").rows
        server.shutdown()
    assert rows == [{"path": address} | row for row in shards[:3]]


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n\r\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\0", "utf-8")]
)
def test_a_list_on_standard_input(tool, jpegs, ending, encoding):
    names = ["a b.jpg", "é.jpg"]
    for name in names:
        Path(name).write_bytes(jpegs[0])
    done = tool("detect - --json", stdin=ending.join(names).encode(encoding))
    assert done.exit_code == 0 and [row["path"] for row in done.rows] == names


def test_loose_pictures_are_gathered_into_shards(tool, shards, jpegs, monkeypatch):
    monkeypatch.setattr(listing, "LOOSE_PER_SHARD", 2)
    for name in "ab":
        Path(f"{name}.jpg").write_bytes(jpegs[0])
    assert tool("detect - --out scores", stdin="a.jpg\nset/00000.tar\ngone.jpg\nb.jpg\n").exit_code == 1
    assert pq.read_table("scores/00000.parquet").num_rows == 3
    rows = pq.read_table([f"scores/pictures-0000{number}.parquet" for number in (0, 1)]).to_pylist()
    assert [(row["path"], row["error"]) for row in rows] == [
        ("a.jpg", None),
        ("gone.jpg", "No such file or directory"),
        ("b.jpg", None),
    ]


def test_an_archive_in_a_folder_of_photos_is_left_alone(tool, shards, jpegs):
    Path("set/a.jpg").write_bytes(jpegs[0])
    assert [row["path"] for row in tool("detect set --json").rows] == ["set/a.jpg"]


def test_shares_do_each_shard_once(tool, shards):
    rows = [row for share in "123" for row in tool(f"detect set --json --shard {share}/3").rows]
    assert sorted(without(rows, "path"), key=lambda row: row["key"]) == shards


@pytest.mark.parametrize(
    "wrong", ["--draw seen", "--threshold nan", "--weights set/00000.tar", "--device graphics", "--out set/00000.tar"]
)
def test_a_wrong_call_writes_nothing(tool, shards, wrong):
    assert tool(f"detect set --out scores {wrong}").exit_code == 2
    assert not Path("scores").exists()
