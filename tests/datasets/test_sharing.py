"""Many processes share one dataset."""

import hashlib
import io
import pickle
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from torchvision.datasets.voc import DATASET_YEAR_DICT

from watermark_lab.datasets.backgrounds import voc_photos
from watermark_lab.datasets.stored import StoredSource
from watermark_lab.errors import InputError

FILES = {
    "ImageSets/Main/train.txt": b"a\n",
    "ImageSets/Main/val.txt": b"b\nc\n",
    **{f"JPEGImages/{name}.jpg": name.encode() * 100_000 for name in "abc"},
}


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """Serves a small VOC archive, and lists the requests for it."""
    with tarfile.open(archive := tmp_path / "voc.tar", "w") as tar:
        for name, content in FILES.items():
            (member := tarfile.TarInfo(f"VOCdevkit/VOC2012/{name}")).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    methods = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            methods.append(self.command)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url, md5 = f"http://127.0.0.1:{server.server_port}/voc.tar", hashlib.md5(archive.read_bytes()).hexdigest()
        monkeypatch.setitem(DATASET_YEAR_DICT, "2012", {"url": url, "filename": "voc.tar", "md5": md5})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield methods
        server.shutdown()


def test_many_ranks_download_voc_once(downloads, tmp_path):
    with ThreadPoolExecutor(8) as ranks:
        found = list(ranks.map(lambda _: voc_photos(tmp_path / "voc", 512, download=True).paths, range(8)))
    assert len(downloads) <= 2 and found == [found[0]] * 8  # torchvision first looks for a redirect
    assert Path(found[0]["test"][0]).read_bytes() == FILES["JPEGImages/c.jpg"]


def test_a_half_extracted_voc_is_completed(downloads, tmp_path):
    voc_photos(root := tmp_path / "voc", 512, download=True)
    photos = root / "VOCdevkit/VOC2012/JPEGImages"
    (photos / "a.jpg").write_bytes(b"the user's own")
    (photos / "b.jpg").write_bytes(b"bb")
    (photos / "c.jpg").unlink()
    (root / "voc.tar").write_bytes(b"cut off")
    with pytest.raises(InputError, match=r"lacks 1 of its photos, such as c\.jpg"):
        voc_photos(root, 512, download=False)
    voc_photos(root, 512, download=True)
    assert [(photos / f"{name}.jpg").stat().st_size for name in "abc"] == [14, 100_000, 100_000]


def test_a_public_set_can_be_sent_to_a_spawned_worker():
    source = StoredSource("lvw", Path(__file__).parents[1] / "golden/dataset-v1", {"val": 1, "test": 1})
    assert (pickle.loads(pickle.dumps(source)).sample("test", 0, 0).marked == source.sample("test", 0, 0).marked).all()
