import cv2
import numpy as np
import pytest
from skimage import data

from watermark_lab.datasets.wild_recipe import through_jpeg
from watermark_lab.removal.flat_ground import flat_ground
from watermark_lab.removal.opacity import is_guess
from watermark_lab.removal.prediction import changed_between
from watermark_lab.removal.texture import add_texture


def with_ghost(clean, mark):
    """A picture with a dark mark, and a restoration that left a tenth of it."""
    before = np.where(mark[..., None], clean // 2, clean)
    return before, (0.9 * clean + 0.1 * before).round().astype(np.uint8)


def flattened(before, after):
    colour, flat = flat_ground(before, after, changed_between(before, after))
    return np.where(flat[..., None], colour, after)


@pytest.mark.parametrize("thickness", [3, 20, 70])
@pytest.mark.parametrize("colour", [(255, 255, 255), (200, 230, 90)])
def test_a_flat_ground_comes_back_exactly(colour, thickness):
    clean, mark = np.full((160, 240, 3), colour, np.uint8), np.zeros((160, 240), bool)
    mark[40 : 40 + thickness, 30:200] = True
    assert np.array_equal(flattened(*with_ghost(clean, mark)), clean)


@pytest.mark.parametrize("quality", [60, 75, 90])
def test_the_colour_that_a_jpeg_smears_around_a_mark_goes_with_it(quality):
    picture = np.full((96, 208, 3), 255, np.uint8)
    cv2.putText(picture, "Tulvane", (30, 58), cv2.FONT_HERSHEY_SIMPLEX, 1.1, (235, 20, 40), 4)
    before, strokes = through_jpeg(picture, quality), cv2.erode(picture[..., 1], np.ones((3, 3))) < 255
    after = np.where(strokes[..., None], np.uint8([255, 245, 245]), before)
    assert (255 - flattened(before, after)).mean() < 0.1 * (255 - after).mean()


def test_writing_under_the_mark_and_a_pale_line_through_it_stay():
    clean, mark = np.full((160, 300, 3), 255, np.uint8), np.zeros((160, 300), bool)
    clean[70:74, 50:70], clean[:, 200] = 0, 225
    mark[60:90, 30:270] = True
    result = flattened(*with_ghost(clean, mark))
    assert not result[70:74, 50:70].any() and result[:, 200].max() <= 225 and (result[60:90, 100:170] == 255).all()


def test_a_photo_is_not_flattened():
    mark = np.zeros((200, 300), bool)
    mark[80:110, 40:260] = True
    before, after = with_ghost(data.chelsea()[:200, :300], mark)
    assert np.array_equal(flattened(before, after), after)


def test_a_blurred_fill_gets_the_scenes_texture_and_nothing_else_changes():
    clean, opaque = np.dstack([data.grass()[:160, :200] // 3 + 80] * 3), np.zeros((160, 200), bool)
    opaque[60:100, 50:150] = True
    pixels = np.where(opaque[..., None], cv2.GaussianBlur(clean, (0, 0), 6), clean)
    add_texture(pixels, opaque)

    def detail(picture):
        return (picture - cv2.GaussianBlur(picture.astype(float), (0, 0), 2))[64:96, 54:146].std()

    assert 0.5 * detail(clean) < detail(pixels) < detail(clean)
    assert np.array_equal(pixels[~opaque], clean[~opaque])


@pytest.mark.parametrize("seed", range(10))
def test_a_flat_fill_stays_flat_wherever_it_lies(seed):
    rng = np.random.default_rng(seed)
    pixels = np.full((*rng.integers(8, 120, 2), 3), 200, np.uint8)
    add_texture(pixels, cv2.resize(rng.random((3, 3)), pixels.shape[1::-1]) > 0.4)
    assert (pixels == 200).all()


@pytest.mark.parametrize(("opaque", "guess"), [(0, False), (2, False), (30, True)])
def test_a_few_opaque_specks_are_no_guess(opaque, guess):
    assert is_guess(np.array([1.0] * opaque + [0.5] * 100 + [0] * 1000)) == guess
