import numpy as np
import pytest

from watermark_lab.datasets.augmentation import into_new_scenes
from watermark_lab.datasets.backgrounds import BuiltinPhotos
from watermark_lab.datasets.wild_recipe import WildRecipe

restaged = into_new_scenes()


@pytest.fixture(scope="module")
def photo():
    return np.ascontiguousarray(BuiltinPhotos().draw("test", np.random.default_rng(0)))


@pytest.mark.parametrize("size", [(64, 320), (301, 65), (200, 200)])
def test_a_photo_gives_many_scenes_of_its_size_and_stays_as_it_was(photo, size):
    part = photo[: size[0], : size[1]].copy()
    scenes = [restaged(part, np.random.default_rng(seed)) for seed in range(30)]
    assert {(scene.shape, scene.dtype) for scene in scenes} == {(part.shape, part.dtype)}
    assert len({scene.tobytes() for scene in scenes}) > 20
    assert np.array_equal(part, photo[: size[0], : size[1]])


def test_a_flat_grey_gains_no_border_or_tint():
    grey = np.full((70, 90, 3), 100, np.uint8)
    for seed in range(40):
        assert np.unique(restaged(grey, np.random.default_rng(seed))).tolist() in ([100], [155])


def test_only_training_photos_are_restaged(photo):
    recipes = WildRecipe(), WildRecipe(restage=1)
    for split in ("train", "val", "test"):
        plain, new = ([recipe.staged(photo, split, np.random.default_rng(n)) for n in range(4)] for recipe in recipes)
        assert np.array_equal(plain, new) == (split != "train")
