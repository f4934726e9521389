import numpy as np
import pytest

from watermark_lab.prints.simulator import Simulator, lighting
from watermark_lab.prints.simulator.camera import Camera
from watermark_lab.prints.simulator.draws import direction
from watermark_lab.prints.simulator.height_map import BumpShape, HeightMap


def test_a_seed_gives_one_scene():
    first, again, other = (Simulator().patch(np.random.default_rng(seed), 64) for seed in (1, 1, 2))
    assert np.array_equal(first.picture, again.picture)
    assert np.array_equal(first.bumps, again.bumps)
    assert not np.array_equal(first.picture, other.picture)


@pytest.mark.filterwarnings("error")
def test_patches_cover_small_and_large_bumps_landmarks_and_nothing():
    scenes = [Simulator().patch(np.random.default_rng(seed), 96) for seed in range(150)]
    pitches = [np.median(scene.bumps[:, 2]) for scene in scenes if len(scene.bumps)]
    assert all(scene.picture.shape == (96, 96, 3) and scene.picture.dtype == np.uint8 for scene in scenes)
    assert min(pitches) < 9
    assert max(pitches) > 30
    assert 10 < len(scenes) - len(pitches) < 60
    assert any(len(scene.dots) for scene in scenes)


@pytest.mark.parametrize("curvature", [np.zeros((2, 2)), np.diag([0.05, 0]), np.eye(2) * 0.03])
def test_labels_lie_where_the_bumps_are_drawn(curvature):
    camera = Camera(200, 24, direction(40, 1.0), 40, curvature)
    rays, points = camera.trace(), np.array([[0.0, 0], [2, -1.5], [-2, 2]])
    height_map = HeightMap(rays.low - 1, rays.high + 1, 40)
    height_map.height += height_map.draw_bumps(np.random.default_rng(0), points, BumpShape(0.35, 0.3, foot=1))
    (seen,) = lighting.parallax_mapping(height_map, rays, [height_map.height])
    tops = np.argwhere(seen > 0.27)[:, ::-1]
    for label in camera.project(points, 0.28):
        assert np.linalg.norm(tops[np.linalg.norm(tops - label, axis=1) < 10].mean(0) - label) < 1


@pytest.mark.parametrize("subject", ["small code", "label"])
def test_each_part_shows_its_bits(subject):
    rng = np.random.default_rng(0)
    grids = rng.random((5, 3, 4)) < 0.5
    scene = Simulator(max_tilt=0).parts(rng, list(grids), 300, subject)
    assert len(scene.bumps) == grids.sum()
    assert ((scene.bumps[:, :2] > 0) & (scene.bumps[:, :2] < 300)).all()


def test_a_plate_shows_its_bits_and_ten_dots():
    rng = np.random.default_rng(3)
    bits = rng.random((20, 20)) < 0.5
    scene = Simulator().plate(rng, bits, 400)
    assert (len(scene.bumps), len(scene.dots)) == (bits.sum(), 10)
