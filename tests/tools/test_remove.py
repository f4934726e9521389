from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from watermark_lab import InputError, detect, remove, stamp
from watermark_lab.images import read_rgb

CLEAN = data.chelsea()
REACH = 30  # pixels beyond a mark that the remover may change


def marked(clean=CLEAN, **options):
    return stamp(clean, **{"text": "© Ada Lovel", "size": 0.5, "opacity": 0.5} | options).pixels


def near_mark(picture, clean, reach):
    return cv2.dilate(np.atleast_3d(picture != clean).any(axis=2).view(np.uint8), np.ones((2 * reach + 1,) * 2)) > 0


@pytest.mark.parametrize("enlarged", [1, 4])
def test_a_mark_is_removed_at_full_size_and_the_rest_is_identical(error_under_mark, enlarged):
    clean = cv2.resize(CLEAN, None, fx=enlarged, fy=enlarged)
    picture = marked(clean)
    result = remove(picture)
    assert (result.watermarked, result.changed, result.method) == (True, True, "blind")
    assert error_under_mark(result.pixels, picture, clean) < 0.6 * error_under_mark(picture, picture, clean)
    away = ~near_mark(picture, clean, REACH * enlarged)
    assert np.array_equal(result.pixels[away], picture[away])


def test_a_tiled_mark_is_found_and_removed(error_under_mark):
    picture = marked(tile=True, size=0.3)
    assert error_under_mark(remove(picture).pixels, picture, CLEAN) < 0.75 * error_under_mark(picture, picture, CLEAN)


def test_an_opaque_mark_is_filled_in_and_reported_as_a_guess(tool, error_under_mark):
    picture = marked(opacity=1)
    Image.fromarray(picture).save("a.png")
    assert "a guess" in tool("remove a.png --out out").stdout
    assert error_under_mark(read_rgb("out/a.png"), picture, CLEAN) < 0.5 * error_under_mark(picture, picture, CLEAN)
    assert not remove(marked(opacity=0.35)).guessed


@pytest.mark.parametrize("photo", [data.coffee, data.page], ids=["photo", "natural text"])
def test_a_clean_file_is_copied_and_reported_as_clean(tool, photo):
    Image.fromarray(photo()).save("a.jpg")
    done = tool("remove a.jpg --out out")
    assert (done.exit_code, done.stdout) == (0, "a.jpg: clean\n")
    assert Path("out/a.jpg").read_bytes() == Path("a.jpg").read_bytes()


def test_the_same_file_twice_gives_the_same_file_and_a_matte(tool):
    picture = marked()
    for name in ("a.jpg", "b.jpg"):
        Image.fromarray(picture).save(name, quality=90)
    tool("remove a.jpg b.jpg --out out --save-matte")
    assert Path("out/a.jpg").read_bytes() == Path("out/b.jpg").read_bytes() != Path("a.jpg").read_bytes()
    matte = np.asarray(Image.open("out/a.jpg.matte.png"))
    assert matte[near_mark(picture, CLEAN, 0)].mean() > 50
    assert not matte[~near_mark(picture, CLEAN, REACH)].any()


def test_grey_stays_grey_and_alpha_is_kept():
    grey = np.asarray(Image.fromarray(CLEAN).convert("L"))
    picture = np.dstack([marked(grey), np.full_like(grey, 255)])
    picture[:40, :, 1] = 0
    result = remove(picture)
    assert result.changed and result.pixels.shape == picture.shape
    assert np.array_equal(result.pixels[..., 1], picture[..., 1])


@pytest.mark.parametrize("kind", ["white on black", "ones", "cut out", "nearly opaque"])
def test_a_mask_limits_the_change(kind):
    picture = marked()
    mask = near_mark(picture, CLEAN, 2)
    mask[:, 230:] = False
    drawn = {
        "white on black": mask * np.uint8(255),
        "ones": mask,
        "cut out": np.uint8([0, 0, 0, 255]) * mask[..., None],
        "nearly opaque": np.dstack([mask * np.uint8(255), 255 - np.eye(*mask.shape, dtype=np.uint8)]),
    }
    result = remove(picture, mask=drawn[kind])
    changed = (result.pixels != picture).any(axis=2)
    assert result.method == "mask" and changed.sum() > 500 and not changed[~mask].any()


@pytest.mark.parametrize(("mask", "cause"), [(np.ones((9, 8), bool), "mask is 8 x 9"), (CLEAN * 0, "marks nothing")])
def test_a_mask_that_cannot_be_meant_is_an_error(mask, cause):
    with pytest.raises(InputError, match=cause):
        remove(CLEAN, mask=mask)


def test_an_inverted_mask_does_not_repaint_the_picture():
    with pytest.raises(InputError, match="white on black"):
        remove(marked(), mask=~near_mark(marked(), CLEAN, 8))


def test_a_matte_that_serves_as_the_mask_is_not_overwritten(tool):
    Image.fromarray(marked()).save("a.png")
    Path("out").mkdir()
    Image.fromarray(near_mark(marked(), CLEAN, 2)).save("out/a.png.matte.png")
    assert tool("remove a.png --mask out/a.png.matte.png --out out --overwrite --save-matte").exit_code == 0
    assert Image.open("out/a.png.matte.png").mode == "1"


def test_the_mask_is_not_overwritten(tool):
    Path("out").mkdir()
    Image.fromarray(CLEAN).save("a.png")
    Image.fromarray(CLEAN[..., 0] > 200).save("out/a.png")
    assert "among the inputs" in tool("remove a.png --mask out/a.png --out out --overwrite").stderr
    assert Image.open("out/a.png").mode == "1"


@pytest.mark.parametrize("function", [detect, remove])
@pytest.mark.parametrize("wrong", [None, 3, [3]], ids=lambda x: type(x).__name__)
def test_what_is_no_picture_is_named(function, wrong):
    with pytest.raises(InputError, match=r"a picture is a path, bytes, .* or a tensor, not"):
        function(wrong)
