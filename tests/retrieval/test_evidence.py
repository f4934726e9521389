import numpy as np

from watermark_lab.retrieval.density import DensityMap, draw_density
from watermark_lab.retrieval.evidence import likeliest_bumps

BUMPS = np.array([[200.0, 200, 40], [240, 200, 40], [200, 240, 40]])
GRAIN = np.column_stack([np.argwhere(np.ones((40, 40))) * 10.0 + 400, np.full(1600, 9)])


def seen(stride, bumps, grain):
    maps = bumps * draw_density(BUMPS, (800, 800), stride) + grain * draw_density(GRAIN, (800, 800), stride)
    return DensityMap(maps[None], np.zeros(2), np.full(2, float(stride)))


def test_three_sure_bumps_outweigh_a_table_full_of_faint_ones():
    found = likeliest_bumps([seen(8, 0.7, 0), seen(4, 0.9, 0), seen(2, 0.5, 0.7)])
    assert sorted(found.round().tolist()) == sorted(BUMPS[:, :2].tolist())


def test_small_bumps_count_although_only_the_finest_pass_shows_them():
    assert len(likeliest_bumps([seen(8, 0.45, 0), seen(4, 0, 0), seen(2, 0, 0.95)])) >= 39 * 39


def test_nothing_is_seen_on_empty_maps():
    assert likeliest_bumps([seen(4, 0, 0), seen(2, 0, 0)]).shape == (0, 2)
