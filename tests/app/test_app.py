import socket
from pathlib import Path
from types import SimpleNamespace

import gradio as gr
import numpy as np
import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from PIL import Image
from skimage import data

from watermark_lab import stamp
from watermark_lab.app import prints, restore
from watermark_lab.app.server import create_app
from watermark_lab.app.visit import forget
from watermark_lab.cli.main import main
from watermark_lab.images import read_rgb

CLEAN = data.chelsea()[:200, :300]
VISITOR = SimpleNamespace(session_hash="one")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "served").mkdir()
    (folder / "upload").mkdir()
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(folder))
    return folder


def test_it_answers_only_to_loopback_names_and_serves_only_its_own_folder(folder, tmp_path):
    client = TestClient(create_app(folder), base_url="http://127.0.0.1")
    (private := tmp_path / "private.txt").write_text("private")
    assert client.get("/config").json()["analytics_enabled"] is False
    assert client.get("/config", headers={"host": "other.test"}).status_code == 400
    assert client.get(f"/gradio_api/file={private}").status_code == 403


def test_nothing_is_served_without_the_secret(folder):
    client = TestClient(create_app(folder, "right"), base_url="http://127.0.0.1")
    for path in ("/", "/config", "/theme.css", "/?secret=wrong", "/?secret=é"):
        assert client.get(path).status_code == 403
    assert client.post("/gradio_api/upload", files={"files": b"x"}).status_code == 403
    assert client.get("/?secret=right").status_code == client.get("/config").status_code == 200


def test_a_port_in_use_is_a_wrong_call(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = CliRunner().invoke(main, ["app", "--port", str(taken.getsockname()[1])])
    assert done.exit_code == 2 and "in use" in done.stderr


def test_pictures_are_restored_mended_and_forgotten(folder):
    marked = stamp(CLEAN, text="© Ada Lovel", size=0.7, opacity=0.6).pixels
    uploads = [folder / "upload" / name for name in ("clean.jpg", "marked.png", "bad.jpg")]
    Image.fromarray(CLEAN).save(uploads[0])
    Image.fromarray(marked).save(uploads[1])
    uploads[2].write_text("no picture")
    results, _, _, failures = restore.restore([str(path) for path in uploads], None, VISITOR)
    assert [result.path.name for result in results] == ["marked.png", "clean.jpg"]
    assert results[1].path.read_bytes() == uploads[0].read_bytes()
    assert failures["value"].startswith("bad.jpg: ") and str(folder) not in failures["value"]

    strokes = np.zeros((100, 150, 4), np.uint8)
    strokes[:, :75], strokes[5:8, 100:120] = (0, 255, 0, 255), (255, 0, 0, 255)
    restore.mend(results, 0, {"layers": [strokes]}, VISITOR)
    changed = (read_rgb(results[0].path) != marked).any(axis=2)
    assert not changed[:, :150].any() and changed[80:120, 150:].any() and changed[10:16, 200:240].any()

    forget(VISITOR)
    assert not results[0].path.exists()


def test_a_part_is_embossed_and_a_photo_without_a_code_gets_advice(folder):
    view, summary, files = prints.emboss(None, "SN-1", VISITOR)
    assert Path(view).stat().st_size > 1000 and "mm" in summary and Path(files[0]).name == "tag.stl"
    Image.fromarray(CLEAN[:64, :64]).save(photo := folder / "upload" / "cat.png")
    assert prints.read(str(photo)).startswith("no code; ")


def test_a_bad_file_is_named_as_text(folder):
    (part := folder / "upload" / "a&b.stl").write_text("no mesh")
    with pytest.raises(gr.Error) as raised:
        prints.emboss(str(part), "SN-1", VISITOR)
    assert raised.value.message.startswith("a&amp;b.stl: ")
