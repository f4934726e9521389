import io
import json
import shlex
import tarfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from skimage import data

from watermark_lab import stamp
from watermark_lab.cli.main import main


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """Run `watermark-lab` in an empty folder. With --json, the result's `rows` are its lines."""
    monkeypatch.chdir(tmp_path)

    def tool(line, *more, stdin=None):
        words = [*shlex.split(line), *map(str, more)]
        done = CliRunner().invoke(main, words, stdin, catch_exceptions=False)
        done.rows = [json.loads(row) for row in done.stdout.splitlines()] if "--json" in words else None
        return done

    return tool


@pytest.fixture(scope="session")
def scenes():
    """Sixteen different clean pictures of 256 × 192."""
    photos = data.astronaut(), data.coffee(), data.chelsea(), data.rocket()
    halves = [np.array_split(half, 2, axis=1) for photo in photos for half in np.array_split(photo, 2)]
    return [np.array(Image.fromarray(quarter).resize((256, 192))) for half in halves for quarter in half]


@pytest.fixture(scope="session")
def error_under_mark():
    def error_under_mark(pixels, stamped, clean):
        under = np.abs(stamped.astype(int) - clean).max(axis=2) > 8
        return np.sqrt(np.square(pixels.astype(float) - clean)[under].mean())

    return error_under_mark


@pytest.fixture(scope="session")
def jpegs(scenes):
    """Small pictures with different scores: six clean, then six marked."""
    marked = [stamp(scene, text="© Ada Lovel", size=0.7, opacity=0.7).pixels for scene in scenes[6:12]]
    files = [io.BytesIO() for _ in range(12)]
    for pixels, file in zip(scenes[:6] + marked, files, strict=True):
        Image.fromarray(pixels).resize((160, 120)).save(file, "JPEG", quality=95)
    return [file.getvalue() for file in files]


@pytest.fixture(scope="session")
def write_tar():
    def write_tar(path, members):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(path, "w:gz" if str(path).endswith("gz") else "w") as archive:
            for name, content in members.items():
                (header := tarfile.TarInfo(name)).size = len(content)
                archive.addfile(header, io.BytesIO(content))

    return write_tar
