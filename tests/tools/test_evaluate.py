import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from skimage import data
from torchvision.models.vgg import cfgs, make_layers

import watermark_lab


def save(path, value, size=(48, 32)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (value,) * 3).save(path)


@pytest.fixture
def folders(tool):
    """Two results, at 48.13 and 28.13 dB."""
    for name, error in (("a", 1), ("sub/b", 10)):
        save(f"results/{name}.png", 100 + error), save(f"truth/{name}.jpg", 100), save(f"masks/{name}.png", 1)


def test_scores_are_means_over_the_pictures(tool, folders):
    scores = json.loads(tool("evaluate results --truth truth --json").stdout)
    assert scores == pytest.approx({"count": 2, "psnr": 38.13, "ssim": 0.9977, "rmse": 5.5}, abs=0.001)
    assert watermark_lab.evaluate("results", "truth", masks="masks").summary["rmsew"] == pytest.approx(5.5)
    assert tool("evaluate results --truth truth").stdout == "2 pictures, psnr 38.13, ssim 0.9977, rmse 5.5\n"


def test_a_missing_unreadable_or_resized_result_fails_and_the_others_are_scored(tool, folders):
    for name in ("missing", "cut", "small"):
        save(f"truth/{name}.png", 100)
    save("results/small.png", 100, (24, 16)), save("results/extra.png", 100)
    Path("results/cut.png").write_bytes(Path("truth/cut.png").read_bytes()[:40])
    done = tool("evaluate results --truth truth --json")
    *failed, scores = map(json.loads, done.stdout.splitlines())
    assert done.exit_code == 1 and scores["count"] == 2
    assert [Path(one["path"]).stem for one in failed] == ["cut", "extra", "missing", "small"]
    assert "24×16" in failed[-1]["error"] and watermark_lab.evaluate("results", "truth", side=32).summary["count"] == 3


def test_logos_results_find_their_photo(tool):
    save("results/COCO_val2014_1-Acme-3.png", 90, (32, 32)), save("natural/COCO_val2014_1.jpg", 100)
    save("natural/COCO_val2014_2.jpg", 0)
    done = tool("evaluate results --truth natural --side 32 --json")
    assert done.exit_code == 0 and json.loads(done.stdout)["rmse"] == pytest.approx(10)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("results --truth truth/sub", "has the name of one"),
        ("results --truth truth --side 0", "whole number"),
        ("results --truth truth --found-masks masks", "true ones"),
        ("results --truth truth --out results/scores", "within each other"),
        ("results --truth truth --out masks --overwrite", "not empty"),
    ],
)
def test_a_wrong_call_is_named(words, cause, tool, folders):
    done = tool(f"evaluate {words}")
    assert done.exit_code == 2 and cause in done.stderr


def test_saved_scores_are_replaced_only_when_asked_and_are_reported_alone(tool, folders):
    line = "evaluate results --truth truth --out sweep/mine"
    assert [tool(words).exit_code for words in (line, line, f"{line} --overwrite")] == [0, 2, 0]
    assert "38.13" in tool("report sweep").stdout


def test_lpips_grows_with_the_damage(tool, monkeypatch):
    vgg = SimpleNamespace(features=make_layers(cfgs["D"]))  # VGG-16 with random weights, which need no download
    monkeypatch.setattr("watermark_lab.removal.lpips.pretrained_backbone", lambda *_, **__: vgg)
    clean = data.chelsea()[100:132, 150:198] // 2
    noise = np.random.default_rng(0).integers(8, size=clean.shape, dtype=np.uint8)
    for folder, scale in (("truth", 0), ("results", 1)):
        Path(folder).mkdir()
        for level in (0, 1, 10):
            Image.fromarray(clean + scale * level * noise).save(f"{folder}/{level}.png")
    same, slight, strong = watermark_lab.evaluate("results", "truth", lpips=True).pictures["lpips"]
    assert same == 0 < slight < strong
