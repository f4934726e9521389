import numpy as np
import pandas as pd
import pytest
import timm
import torch
from skimage import data
from torchmetrics.functional.image import structural_similarity_index_measure

from watermark_lab.errors import InputError
from watermark_lab.nn.devices import to_tensor
from watermark_lab.nn.layers import Normalize
from watermark_lab.nn.weights import build_network
from watermark_lab.removal import losses
from watermark_lab.removal.metrics import psnr, ssim


@pytest.fixture(scope="module")
def vgg():
    return timm.create_model("vgg16.tv_in1k", features_only=True, out_indices=(1,))


@pytest.fixture
def random_vgg(vgg, monkeypatch):
    monkeypatch.setattr(losses, "pretrained_backbone", lambda *_, **__: vgg)


def test_psnr_is_capped_and_ssim_matches_torchmetrics():
    clean = data.chelsea()[:120, :160] // 2
    assert [psnr(clean + step, clean) for step in (0, 1, 51)] == pytest.approx([60, 48.13, 13.98], abs=0.01)
    noisy = clean + np.random.default_rng(0).integers(30, size=clean.shape, dtype=np.uint8)
    _, full = structural_similarity_index_measure(
        *map(to_tensor, (noisy, clean)), data_range=1.0, return_full_image=True
    )
    assert ssim(noisy, clean) == pytest.approx(float(full[..., 5:-5, 5:-5].mean()), abs=1e-3)


def test_the_perceptual_term_is_relu2_2_at_the_original_scale(vgg, random_vgg):
    image, clean = torch.rand(2, 1, 3, 32, 32)
    loss = losses.RemovalLoss(l1=0, alpha=1e-6, log_mse=0, matte=0, pretrained=False)
    (first,), (second,) = (vgg(Normalize()(x)) for x in (image, clean))
    assert first.shape == (1, 128, 16, 16)
    expected = 1e-6 * (57.63 * (first - second)).square().mean()
    assert loss({"image": image}, {"clean": clean}) == {"perceptual": pytest.approx(expected.item(), rel=1e-3)}
    assert not any(parameter.requires_grad for parameter in loss.parameters())


def test_each_terms_share_is_logged(tmp_path, job, tiny, random_vgg):
    job(tmp_path, *tiny["removal"], "loss=l1+perceptual", "loss.alpha=1e-2", "trainer.log_every_n_steps=1")
    history = pd.read_csv(tmp_path / "history/version_0/metrics.csv").dropna(subset="train/loss")
    assert (history["train/perceptual_share"] > 0).all()
    assert (history["train/l1_share"] + history["train/perceptual_share"]).tolist() == pytest.approx([1, 1])


def test_a_failed_download_is_an_error(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route\nto the hub")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(InputError, match=r"vgg16\.tv_in1k: no route$"):
        losses.RemovalLoss(l1=1, alpha=1e-6, log_mse=0, matte=0, pretrained=True)


@pytest.mark.parametrize(("skips", "moves"), [(True, True), (False, False)])
def test_without_skips_everything_passes_the_bottleneck(skips, moves):
    network = build_network("removal", {"family": "unet", "width": 4, "skips": skips, "residual": False}).eval()
    network.down[-1].register_forward_hook(lambda *args: args[-1] * 0)
    first, second = network(torch.rand(2, 3, 32, 32))["image"]
    assert (not torch.allclose(first, second)) == moves


def test_the_unet_learns_to_remove_unseen_marks(tmp_path, job, tiny):
    more = ["model.width=8", "trainer.max_steps=250", "loader.batch_size=8", "task.crop=[32,48]", "optim.lr=5e-3"]
    assert job(tmp_path, *tiny["removal"], *more, "data.sizes.test=24")["test/gain"] > 0.5


def test_whole_patches_train_one_at_a_time(tmp_path, job, tiny):
    with pytest.raises(InputError, match="batch_size=1"):
        job(tmp_path / "refused", *tiny["removal"], "task.crop=null")
    assert job(tmp_path / "job", *tiny["removal"], "task.crop=null", "loader.batch_size=1")["train/steps"] == 2


def test_on_a_detectors_boxes_missed_marks_are_reported(tmp_path, job, tiny):
    job(tmp_path / "detector", *tiny["detection"], "model=mark_net")
    metrics = job(tmp_path / "job", *tiny["removal"], f"task.detector={tmp_path / 'detector'}")
    # Two steps teach a detector nothing, so the remover is given no box.
    assert (metrics["test/missed"], metrics["test/gain"], metrics["test/image_gain"]) == (1, 0, 0)
