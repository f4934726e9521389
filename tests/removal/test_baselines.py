import pytest
import timm
import torch
from sklearn.metrics import roc_auc_score
from torch.utils.flop_counter import FlopCounterMode

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import build_network
from watermark_lab.removal import published_losses
from watermark_lab.removal.losses import RemovalLoss

# Millions of parameters, and GFLOP at 256 × 256, counted on the authors' own networks.
AUTHORS = {"wdnet": (21.04, 139.4), "splitnet": (32.61, 156.8), "slbr": (21.39, 175.6)}


@pytest.fixture(autouse=True, scope="module")
def small_vgg():
    """Three scales of random features, at a hundredth of VGG's cost."""
    with pytest.MonkeyPatch.context() as patch:
        stand_in = timm.create_model("test_resnet", features_only=True, out_indices=(0, 1, 2)).eval()
        patch.setattr(published_losses, "pretrained_backbone", lambda *_, **__: stand_in)
        yield


@pytest.fixture
def truth():
    clean = torch.linspace(0.1, 0.5, 64).expand(2, 3, 32, 64)
    mask = torch.zeros(2, 1, 32, 64)
    mask[0, :, 8:24, 8:28] = mask[1, :, 4:20, 36:56] = 1
    return {"clean": clean, "mask": mask, "alpha": mask / 2, "marked": clean.lerp(torch.ones(()), mask / 2)}


@pytest.mark.parametrize("model", AUTHORS)
def test_a_baseline_has_its_authors_size_and_its_own_loss(model, compose, tmp_path):
    config = compose(tmp_path, f"model={model}", "size=paper")
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        network = build_network("removal", config["model"])
        network(torch.empty(1, 3, 256, 256))
    size = sum(parameter.numel() for parameter in network.parameters()) / 1e6, counter.get_total_flops() / 1e9
    assert size == pytest.approx(AUTHORS[model], rel=0.01)
    assert (config["loss"]["published"], config["loss"]["l1"], config["loss"]["perceptual"]) == (model, 0, False)


def test_a_chosen_loss_replaces_the_models_own(compose, tmp_path):
    assert "published" not in compose(tmp_path, "model=slbr", "loss=l1")["loss"]
    assert compose(tmp_path)["loss"] == compose(tmp_path, "loss=l1+perceptual")["loss"]


def test_the_encoder_decoder_differs_from_the_unet_only_in_its_skips(compose, tmp_path):
    assert compose(tmp_path, "model=encoder_decoder")["model"] == compose(tmp_path)["model"] | {"skips": False}


@pytest.mark.parametrize("model", AUTHORS)
def test_a_baseline_learns_a_mark_and_its_mask(model, truth):
    torch.manual_seed(0)
    network, loss = build_network("removal", {"family": model, "width": 4}), RemovalLoss(l1=0, published=model)
    learning = [one for one in (*network.parameters(), *loss.parameters()) if one.requires_grad]
    optimizer = torch.optim.Adam(learning, 1e-2, fused=True)
    for _ in range(25):
        optimizer.zero_grad()
        sum(loss(output := network(truth["marked"]), truth).values()).backward()
        optimizer.step()
    assert all(one.grad is not None for one in learning)  # which DDP insists on
    errors = [
        ((picture - truth["clean"]) * truth["mask"]).abs().mean() for picture in (output["image"], truth["marked"])
    ]
    assert errors[0] < 0.8 * errors[1]
    assert roc_auc_score(truth["mask"].ravel(), output["mask_logits"].detach().ravel()) > 0.8


def test_wdnet_and_its_discriminator_each_learn_from_their_own_term(truth):
    network, loss = build_network("removal", {"family": "wdnet", "width": 2}), RemovalLoss(l1=0, published="wdnet")
    terms = loss(network(truth["marked"]), truth)
    weights = network.refine_out.weight, loss.published.discriminator[0].weight
    for name, reached in (("adversarial", [True, False]), ("discriminator", [False, True])):
        assert [one is not None for one in torch.autograd.grad(terms[name], weights, allow_unused=True)] == reached


def test_another_models_loss_is_refused(truth):
    with pytest.raises(InputError, match="another model"):
        RemovalLoss(published="slbr")({"image": truth["marked"]}, truth)
