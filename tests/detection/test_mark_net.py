from pathlib import Path

import numpy as np
import pytest
import torch

from watermark_lab.detection.inference import Detector
from watermark_lab.detection.models.mark_net.loss import roi_losses
from watermark_lab.detection.models.mark_net.roi_head import RoIOutput
from watermark_lab.detection.models.mark_net.voting import vote
from watermark_lab.nn.weights import build_network

SPEC = {"family": "mark_net", "pretrained": False, "width": 4, "working_side": 512}
IMAGE = torch.linspace(0, 300, 3 * 64 * 96).square().sin().view(1, 3, 64, 96) * 0.4 + 0.5


def best_proposal(boxes, certainty):
    scores = torch.tensor([0.9, 0.8, 0.7, 0.6]).view(1, 1, 1, 4)
    found, scores = vote(scores, torch.tensor([boxes], dtype=torch.float32), torch.tensor([certainty]))
    return found[0, 0].round().tolist(), scores[0, 0].item()


def test_sure_edges_win_the_vote():
    boxes = [[10, 0, 100, 20], [0, 0, 90, 20], [20, 0, 40, 20], [200, 0, 220, 20]]
    certainty = [[1e-6, 1, 1, 1], [1, 1, 1e-6, 1], [1, 1, 1, 1], [1, 1, 1, 1]]
    assert best_proposal(boxes, certainty) == ([0, 0, 100, 20], pytest.approx(0.9))


def test_a_peak_that_holds_a_part_of_its_mark_grows_to_the_whole():
    boxes = [[0, 0, 40, 20], [0, 0, 120, 20], [60, 0, 150, 20], [110, 0, 150, 20]]
    certainty = [[1, 1, 1e-6, 1], [1, 1, 1e-3, 1], [1e-6, 1, 1, 1], [1e-6, 1, 1, 1]]
    assert best_proposal(boxes, certainty) == ([0, 0, 150, 20], pytest.approx(0.9))


def test_half_precision_does_not_move_a_box():
    with torch.autocast("cpu", torch.bfloat16):
        assert best_proposal([[401, 303, 487, 315]] * 4, [[1.0] * 4] * 4)[0] == [401, 303, 487, 315]


@pytest.mark.parametrize(("tiled", "whole"), [(0.0, True), (-2.0, False)])
def test_a_tiling_is_not_suppressed_by_one_of_its_repeats(tiled, whole):
    network = build_network("detection", SPEC)
    network.head[-1].weight.data.zero_()
    network.head[-1].bias.data[[0, 9]] = torch.tensor([2.0, tiled])
    (found,) = Detector(network.eval()).find([np.zeros((256, 320, 3), np.uint8)])
    assert (found.boxes.round().tolist() == [[0, 0, 320, 256]]) == whole
    assert found.score == pytest.approx(0.88, abs=0.01)


def test_the_roi_head_learns_from_hits_and_false_alarms_but_not_from_grazes():
    hit, part, graze, elsewhere = [0, 0, 90, 20], [0, 0, 20, 20], [80, 10, 120, 30], [200, 0, 220, 20]
    proposals = torch.tensor([[hit, part, graze, elsewhere]] * 2, dtype=torch.float32)
    objectness = torch.zeros(2, 4, requires_grad=True)
    true = [torch.tensor([[0.0, 0, 100, 20]]), torch.zeros(0, 4)]
    ignored = torch.zeros(2, 32, 224)
    ignored[1, :, 190:] = 1
    roi_losses(RoIOutput(proposals, proposals, objectness, torch.zeros(2, 4)), true, ignored)["objectness"].backward()
    assert (-objectness.grad).sign().tolist() == [[1, 1, 0, -1], [-1, -1, -1, 0]]


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (37, 9), (299, 299)])
def test_a_picture_of_any_size_needs_no_padding(size, with_fixed_weights):
    output = with_fixed_weights("detection", SPEC | {"judge": True, "global_context": True})(torch.rand(2, 3, *size))
    assert output["boxes"][:, 0].tolist() == [[0, 0, size[1], size[0]]] * 2
    assert output["boxes"].isfinite().all() and ((output["scores"] >= 0) & (output["scores"] <= 1)).all()


def test_stored_weights_keep_their_meaning(with_fixed_weights):
    golden = np.load(Path(__file__).parents[1] / "golden/mark-net-v1-output.npy")
    for spec, expected in zip([SPEC, SPEC | {"judge": True}], golden, strict=True):
        output = with_fixed_weights("detection", spec)(IMAGE)
        found = torch.cat([output["boxes"], output["scores"][..., None]], dim=2)[0, :2].detach()
        np.testing.assert_allclose(found, expected, atol=1e-2)
