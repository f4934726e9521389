import numpy as np
import pytest
import torch
from skimage import data

from watermark_lab.datasets.sample import Sample
from watermark_lab.marks.blending import painted
from watermark_lab.removal.inference import Remover
from watermark_lab.removal.masked import restore_masked
from watermark_lab.removal.metrics import missed_share, psnr
from watermark_lab.removal.patches import grouped, patch_around


class Darken(torch.nn.Module):
    size_multiple = 16

    def __init__(self):
        super().__init__()
        self.amount = torch.nn.Parameter(torch.tensor(10 / 255))

    def forward(self, image):
        assert not image.shape[2] % 16 and not image.shape[3] % 16
        return {"image": image - self.amount}


class KnownMark(Darken):
    """Perfect for white at half opacity on a photo darker than 100."""

    def forward(self, image):
        alpha = ((image.amin(dim=1, keepdim=True) * 255 - 100) / 55).clamp(0, 0.5)
        return {"image": (image - alpha) / (1 - alpha), "alpha": alpha, "contrast": 1 / (1 - alpha)}


def random_boxes(rng, size, count):
    corners = np.sort(rng.uniform(0, 1, (count, 2, 2)), axis=1) * size[::-1]
    corners[:, 1] = corners[:, 0] + (corners[:, 1] - corners[:, 0]) * rng.uniform(0.05, 1)
    return corners.reshape(-1, 4)


def test_a_patch_is_the_papers():
    assert patch_around(np.array([100, 100, 200, 120]), (300, 400), 1.5) == np.s_[94:126, 70:230]
    assert patch_around(np.array([0, 290, 100, 300]), (300, 400), 1.5) == np.s_[284:300, 0:160]
    assert patch_around(np.array([0, 0, 10, 7]), (7, 10), 1.5) == np.s_[0:7, 0:10]


@pytest.mark.parametrize("seed", range(30))
def test_each_pixel_of_a_box_is_restored_once_and_the_rest_never(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(5, 300, 2))
    boxes, photo = random_boxes(rng, size, seed % 6), rng.integers(50, 256, (*size, 3), dtype=np.uint8)
    covered = np.zeros(size, int)
    for patch, _ in grouped(boxes, size, 1.5):
        covered[patch] += 1

    change = photo.astype(int) - Remover(Darken()).restore(photo, boxes).pixels

    assert covered.max(initial=0) <= 1
    assert np.array_equal(change, np.dstack([covered * 10] * 3))
    assert all(covered[y0:y1, x0:x1].all() for x0, y0, x1, y1 in boxes.round().astype(int))


def test_a_large_picture_keeps_its_fine_detail():
    clean = np.random.default_rng(0).integers(20, 80, (1500, 2100, 3), dtype=np.uint8)
    sample = Sample.unmarked(clean)
    sample.add_mark(painted(np.full((500, 1000), 255, np.uint8), (1, 1, 1)), 500, 600, 0.5)

    result = Remover(KnownMark()).restore(sample.marked, sample.boxes)

    assert psnr(result.pixels[620:1080, 520:1480], clean[620:1080, 520:1480]) > 40
    result.pixels[585:1115, 485:1515] = clean[585:1115, 485:1515]
    assert np.array_equal(result.pixels, clean)
    assert result.matte[800, 1000] == pytest.approx(128, abs=1) and not result.guessed


def test_a_mask_over_a_mark_that_the_network_cannot_see_is_filled():
    clean = data.coffee() // 4
    marked, mask = clean.copy(), np.zeros(clean.shape[:2], bool)
    marked[200:206, 100:300], mask[199:207, 99:301] = (255, 0, 0), True

    result = restore_masked(Remover(KnownMark()), marked, mask)

    assert result.guessed and psnr(result.pixels, clean) > psnr(marked, clean) + 20
    assert np.array_equal(result.pixels[~mask], marked[~mask])


def test_a_mark_outside_every_patch_counts_as_missed():
    sample = Sample.unmarked(np.zeros((200, 200, 3), np.uint8))
    for corner in (10, 150):
        sample.add_mark(painted(np.full((30, 30), 255, np.uint8), (1, 1, 1)), corner, corner, 0.5)
    patches = [patch for patch, _ in Remover(Darken()).patches(sample.boxes, sample.mask.shape)]
    assert [missed_share(sample, patches[:found]) for found in range(3)] == [1, 0.5, 0]
