import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from watermark_lab.datasets import wording
from watermark_lab.datasets.backgrounds import BuiltinPhotos, folder_photos, voc_photos
from watermark_lab.datasets.generated import GeneratedSource
from watermark_lab.datasets.paper_recipe import PaperRecipe
from watermark_lab.datasets.wild_recipe import WildRecipe
from watermark_lab.errors import InputError
from watermark_lab.marks.fonts import packaged_fonts
from watermark_lab.sampling import SPLITS


@pytest.fixture(scope="module")
def paper():
    return GeneratedSource(BuiltinPhotos(), PaperRecipe(), {})


@pytest.fixture(scope="module")
def wild():
    return GeneratedSource(BuiltinPhotos(), WildRecipe(), {})


def test_the_splits_share_no_mark(paper):
    shapes = paper.recipe.shapes
    assert {split: len(shapes[split]) for split in SPLITS} == {"train": 64, "val": 8, "test": 16}
    assert len({hashlib.sha1(shape.tobytes()).digest() for split in SPLITS for shape in shapes[split]}) == 88
    assert all(np.unique(shape).tolist() == [0, 255] for split in SPLITS for shape in shapes[split])


def test_the_splits_share_no_font_or_symbol(wild):
    cases = [designer.lettering for designer in wild.recipe.designers.values()]
    for items in ([case.fonts["latin"] for case in cases], [case.symbols for case in cases]):
        assert all(items)
        assert len(set().union(*items)) == sum(map(len, items))


def test_the_splits_share_no_photo_wherever_the_folder_lies(photo_folder):
    paths = folder_photos(photo_folder, 512).paths
    assert [len(paths[split]) for split in SPLITS] == [10, 1, 1]
    assert len(set().union(*paths.values())) == 12
    moved = photo_folder.rename(photo_folder.with_name("moved"))
    assert folder_photos(moved, 512).paths["test"] == [paths["test"][0].replace(str(photo_folder), str(moved))]


def test_difficult_photos_train_more_often_but_never_leave_their_split(photo_folder, tmp_path):
    plain, listing = folder_photos(photo_folder, 512).paths, tmp_path / "difficult.txt"
    names = [Path(plain[split][0]).relative_to(photo_folder).as_posix() for split in SPLITS]
    listing.write_text(" \r\n\r\n".join(names), encoding="utf-8-sig")
    weighted = folder_photos(photo_folder, 512, str(listing)).paths
    assert weighted == plain | {"train": plain["train"] + plain["train"][:1] * 3}


@pytest.mark.parametrize(
    ("content", "cause"), [(b"typo.jpg", "typo.jpg"), ("a.jpg".encode("utf-16"), "UTF-8"), (None, "No such file")]
)
def test_a_bad_list_of_difficult_photos_is_named(photo_folder, tmp_path, content, cause):
    if content:
        (tmp_path / "difficult.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        folder_photos(photo_folder, 512, str(tmp_path / "difficult.txt"))


def test_wild_marks_stand_too_far_apart_to_pass_for_one(wild):
    for index in range(20):
        boxes = wild.sample("train", index, seed=0, marks=6).boxes
        gaps = (np.maximum(boxes[:, None, :2], boxes[:, :2]) - np.minimum(boxes[:, None, 2:], boxes[:, 2:])).max(axis=2)
        assert (gaps[np.triu_indices(len(boxes), 1)] >= 16).all()


@pytest.mark.parametrize("recipe", ["paper", "wild"])
def test_a_sample_depends_only_on_seed_and_index(recipe, request):
    source = request.getfixturevalue(recipe)
    first = [source.sample("train", index, seed=1).marked for index in range(8)]
    again = [source.sample("train", index, seed=1).marked for index in reversed(range(8))][::-1]
    assert all(np.array_equal(a, b) for a, b in zip(first, again, strict=True))
    assert len({picture.tobytes() for picture in first}) == 8
    assert not np.array_equal(first[0], source.sample("train", 0, seed=2).marked)
    assert np.array_equal(source.sample("test", 0, seed=1).marked, source.sample("test", 0, seed=2).marked)


@pytest.mark.parametrize("index", range(20))
def test_the_labels_explain_the_marked_photo(paper, index):
    sample = paper.sample("train", index, seed=0, marks=index % 4)
    alpha = sample.alpha[..., None] / 255
    assert np.abs(sample.clean * (1 - alpha) + 255 * alpha - sample.marked).max() <= 2
    assert np.array_equal(sample.marked[sample.mask == 0], sample.clean[sample.mask == 0])
    assert min(index % 4, 1) <= len(sample.boxes) <= index % 4
    unboxed = sample.mask > 25
    for x0, y0, x1, y1 in sample.boxes.astype(int):
        inside = unboxed[y0:y1, x0:x1]
        assert all(edge.any() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1]))
        inside[:] = False
    assert not unboxed.any()


def test_wild_marks_stay_in_their_boxes_and_come_in_every_layout(wild):
    tiled = opaque = 0
    for index in range(150):
        sample = wild.sample("train", index, seed=0)
        height, width = sample.mask.shape
        assert sample.marked.shape == sample.clean.shape == (height, width, 3)
        ((x0, y0, x1, y1),) = sample.boxes.round().astype(int)
        assert 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height
        assert sample.mask[y0:y1, x0:x1].sum() > 0.9 * sample.mask.sum()
        tiled += (x1 - x0, y1 - y0) == (width, height)
        opaque += sample.alpha.max() > 250
    assert 10 < tiled < 45 and opaque > 5


@pytest.mark.parametrize("grey", [0, 255])
def test_no_wild_mark_is_invisible_on_white_or_black(wild, grey):
    photo = np.full((128, 160, 3), grey, np.uint8)
    for seed in range(40):
        sample = wild.recipe.mark(photo, 1, "train", np.random.default_rng(seed))
        assert np.abs(sample.marked.astype(int) - sample.clean).max() > 8


def test_own_logos_and_fonts_are_used(tmp_path):
    logo = Image.new("RGB", (90, 60), "white")
    logo.paste("navy", (10, 20, 70, 40))
    logo.save(tmp_path / "Flat.PNG")
    shutil.copy(packaged_fonts()[0].path, tmp_path / "own.ttf")
    shapes = PaperRecipe(logos=tmp_path).shapes
    assert len(shapes["train"]) == 65 and shapes["train"][-1].shape == (128, 384)
    designers = WildRecipe(tmp_path).designers.values()
    assert any(font.name == "own" for designer in designers for font in designer.lettering.fonts["latin"])
    (tmp_path / "broken.otf").write_text("not a font")
    with pytest.raises(InputError, match=r"broken\.otf"):
        PaperRecipe(fonts=tmp_path)


def test_voc_keeps_its_lists_apart_and_names_what_is_missing(tmp_path):
    year = tmp_path / "VOCdevkit/VOC2012"
    (year / "JPEGImages").mkdir(parents=True)
    with pytest.raises(InputError, match=r"expected .*train\.txt.*found VOCdevkit"):
        voc_photos(tmp_path, 512, download=False)
    (year / "ImageSets/Main").mkdir(parents=True)
    (year / "ImageSets/Main/train.txt").write_text("10\n")
    (year / "ImageSets/Main/val.txt").write_bytes(b"20\r\n30\r\n")
    for grey in (10, 20, 30):
        Image.new("L", (80, 80), grey).save(year / f"JPEGImages/{grey}.jpg")
    photos = voc_photos(tmp_path, 512, download=False)
    assert [photos.draw(split, np.random.default_rng(0))[0, 0, 0] for split in SPLITS] == [10, 20, 30]


def test_the_words_of_the_papers_fixed_marks_stay_the_same():
    rng = np.random.default_rng(0)
    assert [wording.phrase(rng) for _ in range(4)] == [
        "ID 63230757",
        "Xartrouben",
        "kliaba®",
        "© Zensostrack Shenwiplul",
    ]
