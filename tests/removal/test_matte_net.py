from pathlib import Path

import numpy as np
import torch

from watermark_lab.nn.weights import build_network
from watermark_lab.removal.losses import RemovalLoss

SPEC = {"family": "matte_net", "width": 4, "pretrained": False}
IMAGE = torch.linspace(0, 300, 3 * 16 * 16).sin().view(1, 3, 16, 16) * 0.4 + 0.5


def test_stored_weights_keep_their_meaning(with_fixed_weights):
    golden = np.load(Path(__file__).parents[1] / "golden/matte-net-v1-output.npy")
    for spec, expected in zip([SPEC, SPEC | {"refine": True}], golden, strict=True):
        restored = with_fixed_weights("removal", spec)(IMAGE)["image"].detach()
        assert (restored - IMAGE).abs().max() > 0.01
        np.testing.assert_allclose(restored, expected, atol=1e-4)


def test_a_new_refining_stage_changes_nothing_and_both_mattes_learn(with_fixed_weights):
    plain, refined = with_fixed_weights("removal", SPEC), build_network("removal", SPEC | {"refine": True}).eval()
    refined.load_state_dict(plain.state_dict(), strict=False)
    output = refined(IMAGE)
    torch.testing.assert_close(output["image"], plain(IMAGE)["image"])

    mask = (IMAGE[:, :1] > 0.5).float()
    truth = {"marked": IMAGE, "clean": IMAGE - 0.1 * mask, "mask": mask, "alpha": mask / 2}
    terms = RemovalLoss(l1=0, alpha=0, log_mse=0, matte=1, pretrained=False)(output, truth)
    terms.pop("draft").backward(retain_graph=True)
    assert refined.matting.head.weight.grad.any() and refined.refining.head.weight.grad is None
    sum(terms.values()).backward()
    assert refined.refining.head.weight.grad.any()


def test_an_empty_guide_is_no_guide_and_a_box_is_heeded(with_fixed_weights):
    network = with_fixed_weights("removal", SPEC | {"guided": True})
    empty, boxed = (network(IMAGE, guide=torch.full((1, 2, 16, 16), value))["image"] for value in (0.0, 1.0))
    torch.testing.assert_close(empty, network(IMAGE)["image"])
    assert not torch.allclose(empty, boxed, atol=1e-5)
