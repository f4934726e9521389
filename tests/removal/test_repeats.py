import cv2
import numpy as np
import pytest

from watermark_lab.marks.fonts import packaged_fonts
from watermark_lab.marks.placing import tiled
from watermark_lab.removal.repeats import agreed, repeat_shifts

WORD = packaged_fonts()[0].draw("Tulvane", 26).astype(np.float32) / 255


def matte_of(coverage):
    return np.dstack([coverage, np.full((*coverage.shape, 4), 0.7, np.float32)])


@pytest.mark.parametrize("seed", range(6))
def test_repeats_restore_the_strokes_that_were_missed(seed):
    rng = np.random.default_rng(seed)
    true = tiled(WORD, (320, 400), rng.integers(15, 40, 2).tolist(), rng.uniform(-45, 45), staggered=seed % 2)
    seen = true * (cv2.resize(rng.random((10, 12), np.float32), (400, 320)) > 0.33)
    found = agreed(matte_of(seen))
    assert np.square(found[..., 0] - true).sum() < 0.25 * np.square(seen - true).sum()
    assert np.median(found[found[..., 0] > 0.5][:, 1:]) == pytest.approx(0.7, abs=0.03)


def test_a_mark_that_does_not_repeat_is_kept_among_tiles():
    coverage = tiled(WORD, (320, 400), (40, 50), 30)
    cv2.circle(coverage, (200, 160), 14, 1, cv2.FILLED)
    assert agreed(matte_of(coverage))[152:168, 192:208, 0].min() > 0.9


@pytest.mark.parametrize("size", [(16, 16), (16, 400), (400, 16), (200, 300)])
def test_without_repeats_nothing_changes(size):
    lone = np.zeros(size, np.float32)
    assert not len(repeat_shifts(lone))
    lone[: len(WORD), : WORD.shape[1]] = WORD[: size[0], : size[1]]
    assert np.array_equal(agreed(matte_of(lone)), matte_of(lone))
