import cv2
import numpy as np
import pytest

from watermark_lab.marks.fonts import packaged_fonts
from watermark_lab.marks.placing import tiled
from watermark_lab.removal.repeats import agreed, repeat_shifts

WORD = packaged_fonts()[0].draw("Tulvane", 26).astype(np.float32) / 255


def matte_of(coverage):
    return np.dstack([coverage, np.full((*coverage.shape, 4), 0.7, np.float32)])


def scene(size):
    return np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)


@pytest.mark.parametrize("seed", range(6))
def test_repeats_restore_the_strokes_that_were_missed(seed):
    rng = np.random.default_rng(seed)
    true = tiled(WORD, (320, 400), rng.integers(15, 40, 2).tolist(), rng.uniform(-45, 45), staggered=seed % 2)
    seen = true * (cv2.resize(rng.random((10, 12), np.float32), (400, 320)) > 0.33)
    found = agreed(matte_of(seen), scene(seen.shape))
    assert np.square(found[..., 0] - true).sum() < 0.25 * np.square(seen - true).sum()
    assert np.abs(found[found[..., 0] > 0.5][:, 1:] - 0.7).max() < 0.01


def test_a_mark_that_does_not_repeat_is_kept_among_tiles():
    coverage = tiled(WORD, (320, 400), (40, 50), 30)
    cv2.circle(coverage, (200, 160), 14, 1, cv2.FILLED)
    matte = matte_of(coverage)
    matte[152:168, 192:208, 1:] = 4
    found = agreed(matte, scene(coverage.shape))
    assert np.array_equal(found[152:168, 192:208], matte[152:168, 192:208])
    found[152:168, 192:208] = 0
    assert found.max() <= 1


def test_no_strokes_are_invented_on_a_caption_bar():
    coverage, pixels = tiled(WORD, (320, 400), (30, 20), 30), scene((320, 400))
    coverage[290:], pixels[290:] = 0, 128
    assert not agreed(matte_of(coverage), pixels)[290:, :, 0].any()


@pytest.mark.parametrize("size", [(16, 16), (16, 400), (400, 16), (200, 300)])
def test_without_repeats_nothing_changes(size):
    lone = np.zeros(size, np.float32)
    assert not len(repeat_shifts(lone))
    lone[: len(WORD), : WORD.shape[1]] = WORD[: size[0], : size[1]]
    assert np.array_equal(agreed(matte_of(lone), scene(size)), matte_of(lone))
