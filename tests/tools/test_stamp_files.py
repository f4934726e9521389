"""What `stamp` reports is what the file holds."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from watermark_lab import InputError, stamp
from watermark_lab.images import read_rgb


@pytest.mark.parametrize("size", [(33000, 12), (12, 33000)])
def test_a_very_long_picture_is_tiled_from_end_to_end(tool, size):
    Image.new("RGB", size).save("a.jpg")
    assert tool("stamp a.jpg --out out --text Ada --tile --harden").exit_code == 0
    brightest = read_rgb("out/a.jpg").max(axis=(int(size[0] < size[1]), 2))
    assert brightest.reshape(-1, 100).max(axis=1).min() > 20


def test_a_mark_that_quantisation_swallows_is_an_error(tool):
    Image.new("L", (256, 256), 128).save("coarse.jpg", quality=5)
    Image.new("L", (256, 256), 128).save("fine.jpg", quality=95)
    coarse, fine = tool("stamp coarse.jpg fine.jpg --out out --text Ada --opacity 0.02 --json").rows
    assert "would be lost" in coarse["error"] and "error" not in fine
    assert [path.name for path in Path("out").iterdir()] == ["fine.jpg"]
    assert stamp("coarse.jpg", text="Ada", opacity=0.02).save("exact.png") == []


def test_a_mark_that_a_full_palette_cannot_show_is_an_error(tmp_path):
    indices = np.full((64, 256), 255, np.uint8)
    indices[0] = np.arange(256)
    image = Image.fromarray(indices)
    image.putpalette([value for shade in range(256) for value in (0, 0, shade)])
    image.save(tmp_path / "a.png")
    with pytest.raises(InputError, match="would be lost"):
        stamp(tmp_path / "a.png", logo=np.full((2, 20, 3), 255, np.uint8)).save(tmp_path / "b.png")


def test_a_colour_that_is_the_pictures_grey_is_an_error():
    with pytest.raises(InputError, match="would not show"):
        stamp(np.full((50, 50), 76, np.uint8), logo=np.full((9, 9, 3), (255, 0, 0), np.uint8), opacity=0.3)


def test_a_white_logo_on_nearly_white_paper_is_an_error():
    with pytest.raises(InputError, match="would not show"):
        stamp(np.full((50, 50, 3), 251, np.uint8), logo=np.full((9, 9, 3), 255, np.uint8))
