import numpy as np
import pytest
import torch

from watermark_lab.boxes import box_around
from watermark_lab.datasets.backgrounds import BuiltinPhotos
from watermark_lab.datasets.generated import GeneratedSource
from watermark_lab.datasets.wild_recipe import WildRecipe
from watermark_lab.removal.datamodule import RemovalDataModule
from watermark_lab.removal.guide import as_detected, box_guide
from watermark_lab.removal.inference import Remover
from watermark_lab.removal.masked import restore_masked


class Listener(torch.nn.Module):
    """Changes nothing, and keeps what it was told."""

    guided = True

    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(1))
        self.heard = []

    def forward(self, image, guide=None):
        self.heard.append((image, guide))
        return {"image": image}


def test_stored_weights_are_told_of_a_box_in_the_same_terms():
    guide = box_guide(np.array([[20.0, 0, 60, 100]]), np.array([49]), np.array([0, 14, 19, 20, 29, 39, 60]))
    assert guide[0].T.tolist() == [[255, 186, 133, 122, 27, 0, 133], [255, 255, 255, 249, 134, 6, 255]]
    assert not box_guide(np.zeros((0, 4)), np.arange(4), np.arange(4)).any()


@pytest.mark.parametrize("seed", range(5))
def test_the_guide_is_below_half_exactly_in_the_boxes_whatever_the_crop(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(60, size=(3, 2))
    boxes, inside = np.hstack([corners, corners + rng.integers(2, 40, size=(3, 2))]), np.zeros((100, 110), bool)
    for x0, y0, x1, y1 in boxes:
        inside[y0:y1, x0:x1] = True
    guide = box_guide(boxes, np.arange(100), np.arange(110))
    assert np.array_equal(guide[..., 0] < 128, inside)
    assert np.array_equal(box_guide(boxes, np.arange(30, 70), np.arange(5, 50)), guide[30:70, 5:50])


def test_a_detected_box_is_mostly_close_and_sometimes_far_off():
    box, rng = np.array([10.0, 10, 210, 50]), np.random.default_rng(0)
    worst = np.array([np.abs(as_detected(box, rng) - box).max() for _ in range(300)])
    assert np.median(worst) < 4 and 0.03 < (worst > 15).mean() < 0.2


@pytest.mark.parametrize("zoom", [1, 5])
def test_the_guide_lies_on_the_mark_at_any_scale(zoom):
    box, pixels, network = (
        np.array([[150, 100, 250, 160]]) * zoom,
        np.zeros((300 * zoom, 400 * zoom, 3), np.uint8),
        Listener(),
    )
    pixels[100 * zoom : 160 * zoom, 150 * zoom : 250 * zoom] = 255
    Remover(network).restore(pixels, box.astype(np.float32))
    ((image, guide),) = network.heard
    np.testing.assert_allclose(box_around(guide[0, 0].numpy() < 0.5), box_around(image[0, 0].numpy() > 0.5), atol=1)


def test_neither_a_users_mask_nor_a_tiling_is_taken_for_a_marks_outline():
    pixels, mask, network = np.zeros((64, 64, 3), np.uint8), np.zeros((64, 64), bool), Listener()
    mask[20:40, 20:40] = True
    restore_masked(Remover(network), pixels, mask)
    Remover(network).restore(pixels, np.array([[0.0, 0, 64, 64]]))
    assert [guide for _, guide in network.heard] == [None, None]


def test_every_third_batch_shows_thick_marks_large_and_most_crops_are_guided():
    source = GeneratedSource(BuiltinPhotos(), WildRecipe(), {})
    data = RemovalDataModule(source, 1.5, [64, 64], 1, large_crop=[192, 224], batch_size=12)
    samples = [data.training_sample(index) for index in range(36)]
    assert [one["guide"].shape for one in samples] == [(64, 64, 2)] * 24 + [(192, 224, 2)] * 12
    large = samples[24:]
    boxes = np.vstack([box_around(one["mask"][..., 0] > 25) for one in large])
    assert np.median((boxes[:, 2:] - boxes[:, :2]).min(axis=1)) >= 64
    guided = [one for one in large if one["guide"].any()]
    assert np.median([(one["guide"][one["mask"][..., 0] > 128, 0] < 128).mean() for one in guided]) > 0.9
    assert 24 <= sum(one["guide"].any() for one in samples) < 36
