import shutil
import socket
import zipfile
from pathlib import Path
from types import SimpleNamespace

import cv2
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
from watermark_lab.app.visit import downloads
from watermark_lab.cli.app import _show_to_phones
from watermark_lab.cli.main import main
from watermark_lab.images import read_rgb

CLEAN = data.chelsea()[:200, :300]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "served").mkdir()
    (folder / "upload").mkdir()
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(folder))
    return folder


def test_it_answers_only_to_loopback_names_and_serves_only_its_own_folder(folder, tmp_path):
    client = TestClient(create_app(), base_url="http://127.0.0.1")
    (private := tmp_path / "private.txt").write_text("private")
    assert client.get("/config").json()["analytics_enabled"] is False
    assert client.get("/config", headers={"host": "other.test"}).status_code == 400
    assert client.get(f"/gradio_api/file={private}").status_code == 403


def test_it_fetches_no_web_address_for_a_visitor(folder, monkeypatch):
    monkeypatch.setattr("gradio.routes.secure_url_stream_response", lambda *_: pytest.fail("it was fetched"))
    client = TestClient(create_app(), base_url="http://127.0.0.1")
    for address in ("http://127.0.0.1/a.png", "http%3A%2F%2F127.0.0.1/a.png"):
        assert client.get(f"/gradio_api/file={address}").status_code == 403


def test_the_qr_code_holds_the_secret_address(monkeypatch, capsys):
    card = [SimpleNamespace(family=socket.AF_INET, address=address) for address in ("127.0.0.1", "192.0.2.5")]
    monkeypatch.setattr("psutil.net_if_addrs", lambda: {"wifi": card})
    _show_to_phones(":7860/?secret=right")
    lines = [line for line in capsys.readouterr().out.splitlines() if "█" in line]
    modules = np.array([[letter in halves for letter in line] for line in lines for halves in ("█▀", "█▄")])
    picture = np.kron(modules, np.full((6, 6), 255, np.uint8))
    assert cv2.QRCodeDetector().detectAndDecode(picture)[0] == "http://192.0.2.5:7860/?secret=right"


def test_nothing_is_served_without_the_secret(folder):
    client = TestClient(create_app("right"), base_url="http://127.0.0.1")
    for path in ("/", "/config", "/theme.css", "/?secret=wrong", "/?secret=é"):
        assert client.get(path).status_code == 403
    assert client.post("/gradio_api/upload", files={"files": b"x"}).status_code == 403
    assert client.get("/?secret=right").status_code == client.get("/config").status_code == 200


def test_a_port_in_use_is_a_wrong_call(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = CliRunner().invoke(main, ["app", "--port", str(taken.getsockname()[1])])
    assert done.exit_code == 2 and "in use" in done.stderr


def test_pictures_are_restored_and_mended(folder):
    marked = stamp(CLEAN, text="© Ada Lovel", size=0.7, opacity=0.6).pixels
    uploads = [folder / "upload" / name for name in ("clean.jpg", "marked.png", "bad.jpg")]
    Image.fromarray(CLEAN).save(uploads[0])
    Image.fromarray(marked).save(uploads[1])
    uploads[2].write_text("no picture")
    results, *_, failures = restore.restore([str(path) for path in uploads], None)
    assert [result.path.name for result in results] == ["marked.png", "clean.jpg"]
    assert results[1].path.read_bytes() == uploads[0].read_bytes()
    assert failures["value"].startswith("bad.jpg: ") and str(folder) not in failures["value"]

    strokes = np.zeros((100, 150, 4), np.uint8)
    strokes[:, :75], strokes[5:8, 100:120] = (0, 255, 0, 255), (255, 0, 0, 255)
    *_, editor = restore.mend(results, 0, {"layers": [strokes]})
    assert np.array_equal(editor["background"], read_rgb(results[0].path)) and not editor["layers"]
    changed = (read_rgb(results[0].path) != marked).any(axis=2)
    assert not changed[:, :150].any() and changed[80:120, 150:].any() and changed[10:16, 200:240].any()

    strokes[:, :75] = 0  # A second round builds on the first.
    restore.mend(results, 0, {"layers": [strokes]})
    assert np.array_equal(read_rgb(results[0].path)[:, :150], marked[:, :150])

    shutil.rmtree(folder / "upload")
    with pytest.raises(gr.Error, match="have been deleted"):
        restore.show(results, 0)


def test_several_results_also_come_as_one_archive(folder):
    paths = [folder / "a.png", folder / "upload" / "a.png"]
    for number, path in enumerate(paths):
        path.write_text(str(number))
    archive, *others = downloads(paths)["value"]
    with zipfile.ZipFile(archive) as packed:
        assert {name: packed.read(name) for name in packed.namelist()} == {"a.png": b"0", "2/a.png": b"1"}
    assert others == [str(path) for path in paths] and len(downloads(paths[:1])["value"]) == 1


def test_a_part_is_embossed_and_a_photo_without_a_code_gets_advice(folder):
    view, summary, files = prints.emboss(None, "SN-1")
    assert Path(view).stat().st_size > 1000 and "mm" in summary and Path(files[0]).name == "tag.stl"
    Image.fromarray(CLEAN[:64, :64]).save(photo := folder / "upload" / "cat.png")
    assert prints.read(str(photo)).startswith("no code; ")


def test_a_bad_file_is_named_as_text(folder):
    (part := folder / "upload" / "a&b.stl").write_text("no mesh")
    with pytest.raises(gr.Error) as raised:
        prints.emboss(str(part), "SN-1")
    assert raised.value.message.startswith("a&amp;b.stl: ")
