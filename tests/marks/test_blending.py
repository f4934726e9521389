import numpy as np
import pytest
from PIL import Image

from watermark_lab.marks.blending import blend, from_rgba, over, painted
from watermark_lab.marks.placing import rotated, tiled


@pytest.mark.parametrize("seed", range(25))
def test_blending_matches_pillow_at_any_place(seed):
    rng = np.random.default_rng(seed)
    photo = rng.integers(256, size=(40, 50, 3), dtype=np.uint8)
    mark = rng.integers(256, size=(*rng.integers(1, 70, 2), 4), dtype=np.uint8)
    x, y = rng.integers(-60, 60, 2).tolist()
    overlay = Image.new("RGBA", (50, 40))
    overlay.paste(Image.fromarray(mark), (x, y))
    expected = np.array(Image.alpha_composite(Image.fromarray(photo).convert("RGBA"), overlay))[..., :3]

    marked = photo.copy()
    blend(marked, from_rgba(mark), x, y)

    assert np.abs(marked.astype(int) - expected).max() <= 1
    clear = np.array(overlay)[..., 3] == 0
    assert np.array_equal(marked[clear], photo[clear])


@pytest.mark.parametrize(("dtype", "expected"), [(np.uint8, 102), (np.uint16, 26214)])
def test_opacity_scales_with_the_bit_depth(dtype, expected):
    photo = np.zeros((2, 2, 3), dtype)
    blend(photo, painted(np.full((2, 2), 255, np.uint8), (1, 1, 1)), opacity=0.4)
    assert (photo == expected).all()


def test_one_layer_over_another_equals_blending_them_in_turn():
    rng = np.random.default_rng(0)
    top, bottom = (from_rgba(rng.integers(256, size=(9, 9, 4), dtype=np.uint8)) for _ in range(2))
    in_turn = rng.integers(65536, size=(9, 9, 3), dtype=np.uint16)
    at_once = in_turn.copy()
    blend(in_turn, bottom), blend(in_turn, top), blend(at_once, over(top, bottom))
    assert np.abs(in_turn.astype(int) - at_once).max() <= 1


@pytest.mark.parametrize("degrees", [-170, -45, 10, 90])
def test_rotating_and_tiling_keep_the_amount_of_ink(degrees):
    layer = painted(np.full((10, 30), 255, np.uint8), (1, 0, 0))
    assert rotated(layer, degrees)[..., 3].sum() == pytest.approx(300, rel=0.01)
    assert tiled(layer, (400, 400), (10, 10), degrees)[..., 3].mean() == pytest.approx(300 / 800, rel=0.03)
