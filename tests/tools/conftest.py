import json
import shlex

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from skimage import data

from watermark_lab.cli.main import main


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """Run `watermark-lab` in an empty folder. With --json, the result's `rows` are its lines."""
    monkeypatch.chdir(tmp_path)

    def tool(line, *more):
        words = [*shlex.split(line), *map(str, more)]
        done = CliRunner().invoke(main, words, catch_exceptions=False)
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
