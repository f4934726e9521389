import json

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from PIL import Image
from pytorch_lightning import Trainer
from sklearn.metrics import f1_score, jaccard_score

from watermark_lab.cli.main import main
from watermark_lab.datasets.clwd_recipe import ClwdRecipe
from watermark_lab.datasets.pairs import PairedSource
from watermark_lab.removal import metrics
from watermark_lab.removal.datamodule import RemovalDataModule
from watermark_lab.removal.module import RemovalModule
from watermark_lab.suite.report import write_report


class Painter(torch.nn.Module):
    """Paints a part of its input green."""

    def __init__(self, part):
        super().__init__()
        self.part, self.green = part, torch.nn.Parameter(torch.tensor([0.0, 1, 0]).view(3, 1, 1))

    def forward(self, image):
        painted = image.clone()
        painted[..., self.part, self.part] = self.green
        return painted


def scores_of(network, tmp_path, **options):
    clean = np.full((128, 160, 3), 100, np.uint8)
    marked = clean.copy()
    marked[80:100, 100:140] = 180
    source = PairedSource(*[[{"marked": marked, "clean": clean}]] * 3)
    trainer = Trainer(logger=False, enable_progress_bar=False, accelerator="cpu", default_root_dir=tmp_path)
    data = RemovalDataModule(source, 1.5, (32, 32), 1, **options)
    return trainer.test(RemovalModule(network), data, verbose=False)[0]


def test_all_of_a_networks_output_is_scored(tmp_path):
    green = scores_of(Painter(slice(None)), tmp_path)
    error = np.sqrt(np.mean(np.square([100, 155, 100])))
    assert (green["test/rmse"], green["test/rmsew"]) == pytest.approx((error, error))
    assert green["test/image_psnr"] == pytest.approx(20 * np.log10(255 / error)) and green["test/boxed_psnr"] > 12

    blot = scores_of(Painter(slice(2)), tmp_path, blind_side=64)
    assert blot["test/image_gain"] < -0.1 and blot["test/mask_f1"] == 0


def test_mask_scores_are_scikit_learns():
    found, true = np.random.default_rng(0).random((2, 40, 40)) < 0.3
    expected = {"mask_f1": f1_score, "mask_iou": jaccard_score}
    expected = {name: score(true.ravel(), found.ravel()) for name, score in expected.items()}
    assert metrics.mask_scores(found, true * np.uint8(255)) == pytest.approx(expected)


def test_marks_in_clwds_style_are_coloured_and_translucent():
    recipe, rng = ClwdRecipe(size=(0.15, 0.55)), np.random.default_rng(0)
    samples = [recipe.mark(np.full((90, 120, 3), 128, np.uint8), 1, "test", rng) for _ in range(12)]
    assert all(one.marked.shape == (256, 256, 3) and len(one.boxes) == 1 for one in samples)
    assert all(0.25 < one.alpha.max() / 255 < 0.71 for one in samples)
    assert sum(np.ptp(one.marked, axis=2).max() > 20 for one in samples) > 6


def test_a_jobs_saved_pictures_evaluate_to_its_scores_and_share_its_report(job, tiny, tmp_path):
    rng = np.random.default_rng(0)
    for number, split in enumerate(["train"] * 3 + ["test"] * 2):
        clean, mask = rng.integers(40, 90, (80, 96, 3), np.uint8), np.zeros((80, 96), np.uint8)
        mask[30:46, 20:60] = 255
        for kind, pixels in {"background": clean, "image": clean + mask[..., None] // 2, "mask": mask}.items():
            (tmp_path / "set" / split / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / "set" / split / kind / f"{number}.png")
    sweep, test = tmp_path / "sweep", tmp_path / "set/test"
    words = ["data=lvw", f"data.root={tmp_path / 'set'}", "task.save_pictures=true", "optim.lr=0.3"]
    ours = job(sweep / "0", *tiny["removal"], *words)
    assert ours["model/parameters"] == pytest.approx(1.94e6 / 64, rel=0.02)  # at an eighth of the width
    assert 0.05 < ours["model/gflop"] < 0.2 and ours["speed/latency_ms"] > 0

    restored = sweep / "0/pictures/restored"
    assert Image.open(restored / "3.png").size == (256, 256)
    words = [restored, "--truth", test / "background", "--masks", test / "mask", "--side", 256, "--json"]
    words += ["--found-masks", sweep / "0/pictures/found_mask", "--out", sweep / "theirs"]
    theirs = json.loads(CliRunner().invoke(main, ["evaluate", *map(str, words)]).stdout)
    names = {"psnr": "image_psnr", "ssim": "image_ssim", "rmse": "rmse", "rmsew": "rmsew", "mask_f1": "mask_f1"}
    assert [theirs[name] for name in names] == pytest.approx([ours[f"test/{name}"] for name in names.values()])

    assert "theirs" in write_report(sweep)
    assert pd.read_csv(sweep / "report/results.csv")["image_psnr"].tolist() == pytest.approx([theirs["psnr"]] * 2)
    assert pd.read_csv(sweep / "report/paired.csv")[["difference", "pictures"]].to_numpy().tolist() == [[0, 2]]
    assert (sweep / "report/methods.pdf").exists()
