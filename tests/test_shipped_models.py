"""How good the shipped models are. Run this file to renew their golden outputs."""

import io
import itertools
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from watermark_lab import detect, remove
from watermark_lab.datasets.layouts import Layouts
from watermark_lab.datasets.wild_recipe import WildRecipe, lay
from watermark_lab.nn.devices import to_tensor
from watermark_lab.nn.stored import SHIPPED
from watermark_lab.nn.weights import load_network
from watermark_lab.removal.inference import Remover
from watermark_lab.removal.metrics import psnr

GOLDEN = Path(__file__).with_name("golden") / "shipped-outputs.npz"
PHOTOS = (data.chelsea, data.coffee, data.rocket)
# Mean PSNR gain with true boxes, about 0.7 dB under what was measured, so that a loss of 1 dB fails.
LEAST_GAIN = {
    "free": 14.3, "signature": 14.0, "badge": 9.3, "band": 10.9, "relief": 7.8,
    "date": 12.1, "tiled": 10.9, "lines": 5.8,
}  # fmt: skip


def outputs():
    marked = data.coffee()[40:168, 100:292].copy()
    marked[84:116, 20:170] += ((255 - marked[84:116, 20:170]) * 0.5 * (data.text()[:32, :150, None] < 100)).astype("u1")
    with torch.no_grad():
        found, restored = (load_network(task).cpu()(to_tensor(marked)) for task in ("detection", "removal"))
        density = load_network("retrieval").cpu()(
            to_tensor(data.coins()[:288, :384, None].repeat(3, 2)[::3, ::3].copy())
        )
    best = found["scores"][0].argmax()
    return {
        "box": found["boxes"][0, best].numpy(),
        "score": found["scores"][0, best].logit().numpy(),
        "image": restored["image"][0, :, 84:116:2, 20:170:3].numpy() * 255,
        "density": density[0, :, ::4, ::4].logit(1e-5).numpy(),
    }


def test_the_shipped_models_give_their_golden_outputs():
    golden = np.load(GOLDEN)
    for name, values in outputs().items():
        np.testing.assert_allclose(values, golden[name], atol=0.05, err_msg=name)


def test_each_shipped_model_is_under_25_mb():
    assert max(path.stat().st_size for path in SHIPPED.glob("*.safetensors")) < 25e6


@pytest.fixture(scope="module")
def samples():
    designer = WildRecipe().designers["test"]

    def marked(layout, seed):
        clean = np.asarray(ImageOps.fit(Image.fromarray(PHOTOS[seed % 3]()), (400, 300)))
        return lay(
            clean, "photos", [getattr(Layouts(designer, (300, 400), 346, np.random.default_rng(seed)), layout)()]
        )

    return {layout: [marked(layout, seed) for seed in range(6)] for layout in LEAST_GAIN}


@pytest.mark.parametrize("layout", LEAST_GAIN)
def test_each_kind_of_mark_comes_off(samples, layout):
    remover = Remover()
    gains = [
        psnr(remover.restore(one.marked, one.boxes).pixels, one.clean) - psnr(one.marked, one.clean)
        for one in samples[layout]
    ]
    assert np.mean(gains) >= LEAST_GAIN[layout]


def test_each_kind_of_mark_is_flagged(samples):
    flagged = [sum(detect(one.marked).watermarked for one in some) for some in samples.values()]
    assert min(flagged) >= 4 and sum(flagged) >= 44  # of 6, and of 48


def test_small_translucent_symbols_in_corners_are_boxed():
    angles = np.arange(64) * np.pi / 32
    outline = 100 + 100 * np.stack([np.cos(angles), np.sin(angles)], axis=1) ** 3  # a sparkle
    ImageDraw.Draw(symbol := Image.new("L", (200, 200))).polygon(outline.ravel().tolist(), 140)
    boxed = 0
    for photo, (x, y) in itertools.product(PHOTOS, [(920, 520), (30, 30), (920, 30)]):
        picture = ImageOps.fit(Image.fromarray(photo()), (1000, 600)).point(lambda level: level * 0.8)
        picture.paste("white", (x, y), symbol.reduce(4))
        boxed += any(np.allclose(box, [x, y, x + 50, y + 50], atol=12) for box in detect(picture).boxes)
    assert boxed >= 8  # of 9; the one at the foot of the rocket's picture is missed


def bar_chart():
    axes, encoded = Figure().subplots(), io.BytesIO()
    axes.bar(["North", "East", "South", "West"], [31, 12, 44, 23], label="2024")
    axes.set(title="Orders by region", ylabel="thousands")
    axes.legend()
    axes.figure.savefig(encoded, format="png")
    return Image.open(encoded)


def cloud_of_points():
    axes, encoded, rng = Figure((4, 4)).subplots(), io.BytesIO(), np.random.default_rng(0)
    x = rng.gamma(4, 25, 400)
    axes.scatter(x, 2500 / (x + 30) + rng.normal(0, 3, 400), facecolors="none", edgecolors="steelblue", alpha=0.7)
    axes.grid(alpha=0.4)
    axes.figure.savefig(encoded, format="png")
    return Image.open(encoded)


def written(size, ground, lines):
    page = Image.new("RGB", size, ground)
    for place, words, letters, ink in lines:
        ImageDraw.Draw(page).text(place, words, ink, font_size=letters)
    return page


def invoice():
    rows = [((50, 220 + 36 * row), f"Item {row + 1}        2 x 14.50        29.00", 18, "black") for row in range(8)]
    total = ((380, 760), "TOTAL  232.00", 26, "black")
    return written((620, 840), "white", [((50, 50), "INVOICE 2024-117", 40, "navy"), *rows, total])


def slide():
    points = [((90, 200 + 60 * row), "- Costs fell in the third quarter", 28, "white") for row in range(3)]
    return written((960, 540), (24, 50, 96), [((60, 60), "Where we stand", 60, "gold"), *points])


@pytest.mark.parametrize(
    "make", [bar_chart, cloud_of_points, invoice, slide, data.page, data.logo, data.astronaut, data.chelsea]
)
def test_a_clean_picture_is_neither_flagged_nor_changed(make):
    result = remove(make())
    assert not result.watermarked and not result.changed


def test_a_translucent_mark_comes_off_a_page_and_leaves_its_ground_flat():
    clean = invoice()
    marked = clean.convert("RGBA")
    marked.alpha_composite(Image.merge("RGBA", [*Image.new("RGB", clean.size, "red").split(), draft(clean.size)]))
    restored, clean = remove(marked.convert("RGB")).pixels, np.asarray(clean)
    assert (restored[540:720] == 255).mean() > 0.999
    assert np.array_equal(restored[:500], clean[:500]) and np.array_equal(restored[750:], clean[750:])


def draft(size):
    return written(size, "black", [((120, 570), "DRAFT", 110, (80, 80, 80))]).convert("L")


if __name__ == "__main__":
    np.savez_compressed(GOLDEN, **outputs())
