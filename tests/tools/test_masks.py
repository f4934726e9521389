from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from watermark_lab import remove, stamp
from watermark_lab.images import read_rgb
from watermark_lab.removal.filling import fill

CLEAN = data.chelsea()[:200, :300]
BLOCK = np.s_[120:170, 140:280]
BLUE = (10, 40, 220)


def with_block(pixels=CLEAN):
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    pen.rectangle((140, 120, 279, 169), BLUE)
    pen.text((150, 128), "SAMPLE", "white", font_size=30)
    return np.array(picture)


def blue_share(pixels):
    return np.mean(pixels[BLOCK][..., 2].astype(int) - pixels[BLOCK][..., 0] > 30)


@pytest.mark.parametrize("slack", [0, 12])
def test_a_masked_solid_block_is_gone(slack):
    mask = np.zeros(CLEAN.shape[:2], bool)
    mask[120 - slack : 170 + slack, 140 - slack : 280 + slack] = True
    result = remove(with_block(), mask=mask)
    assert result.guessed and blue_share(result.pixels) < 0.01
    assert np.array_equal(result.pixels[~mask], CLEAN[~mask])


def test_a_block_is_filled_while_a_translucent_mark_beside_it_is_seen_through(error_under_mark):
    marked = stamp(CLEAN, text="© Ada Lovel", size=0.7, place="top").pixels
    result = remove(with_block(marked), region=[(0.1, 0, 0.9, 0.3), (0.45, 0.58, 0.95, 0.87)])
    assert blue_share(result.pixels) < 0.01
    assert error_under_mark(result.pixels, marked, CLEAN) < 0.6 * error_under_mark(marked, marked, CLEAN)


def test_a_fill_has_the_texture_around_it_and_is_repeatable():
    gravel = np.dstack([data.gravel()[:160, :160]] * 3)
    holes = np.pad(np.ones((60, 60), bool), 50)
    first, second = gravel * ~holes[..., None], gravel.copy()
    fill(first, holes)
    fill(second, holes)
    detail = [cv2.Laplacian(one, cv2.CV_32F)[60:100, 60:100].std() for one in (first, gravel)]
    assert detail[0] > 0.4 * detail[1] and np.array_equal(first, second)


def test_a_folder_of_masks_is_paired_by_name(tool):
    for name, left in (("a", 10), ("sub/a", 200), ("sub/b", None)):
        for folder in ("in", "masks"):
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(CLEAN).save(f"in/{name}.bmp")
        if left:
            Image.fromarray(np.pad(np.ones((6, 40), bool), ((50, 144), (left, 260 - left)))).save(f"masks/{name}.png")
    done = tool("remove in --mask masks --out out --json")
    assert [row["boxes"][0]["xyxy"][0] for row in done.rows[:2]] == [10, 200]
    assert done.exit_code == 1 and "no mask, such as masks/sub/b.png" in done.rows[2]["error"]


def test_a_region_follows_the_size_of_each_picture(tool):
    Image.fromarray(with_block()).save("a.png")
    Image.fromarray(with_block()).resize((150, 100)).save("b.png")
    rows = tool("remove a.png b.png --region 0.44,0.56,0.96,0.9 --out out --json").rows
    assert [row["boxes"][0]["xyxy"] for row in rows] == [[132, 112, 288, 180], [66, 56, 144, 90]]
    assert blue_share(read_rgb("out/a.png")) < 0.01


@pytest.mark.parametrize("region", ["10,10,200,50", "0.5,0.5,0.2,0.9", "0,0,1", "left", "0,0,nan,1"])
def test_a_region_that_cannot_be_meant_is_a_wrong_call(tool, region):
    done = tool(f"remove a.png --out out --region {region}")
    assert done.exit_code == 2 and "LEFT,TOP,RIGHT,BOTTOM" in done.stderr
