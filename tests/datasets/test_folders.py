import io

import numpy as np
import pytest
from PIL import Image
from skimage import data

from watermark_lab.boxes import box_around
from watermark_lab.datasets.folders import folder_pairs
from watermark_lab.datasets.pairs import least_alpha, where_they_differ
from watermark_lab.datasets.splitting import split_by_folder
from watermark_lab.errors import InputError

BOX = [100, 60, 160, 80]


def marked(clean, opacity=0.4):
    pixels = clean.copy()
    pixels[60:80, 100:160] = (clean[60:80, 100:160] * (1 - opacity) + 255 * opacity).round()
    return pixels


def as_jpeg(pixels, quality):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(file))


@pytest.mark.parametrize("photo", [data.coffee, data.chelsea, data.rocket])
@pytest.mark.parametrize("qualities", [(75, 100), (70, 85)])
def test_a_mark_is_found_although_both_pictures_were_compressed(photo, qualities):
    clean = photo()[100:300, 50:350]
    mask = where_they_differ(as_jpeg(marked(clean), qualities[0]), as_jpeg(clean, qualities[1]))
    assert box_around(mask > 0)[0].tolist() == pytest.approx(BOX, abs=8) and mask[60:80, 100:160].mean() > 230


def test_the_opacity_of_a_white_mark_follows_from_the_pair():
    clean = data.chelsea()[:100, :200]
    alpha = least_alpha(marked(clean), clean) / 255
    assert alpha[60:80, 100:160] == pytest.approx(np.full((20, 60), 0.4), abs=0.02) and not alpha[:60].any()


def test_pairs_without_masks_train_a_remover(tmp_path, job, tiny):
    for kind in ("marked", "clean"):
        (tmp_path / kind).mkdir()
    for number in range(5):
        clean = data.chelsea()[number * 9 :][:100, :200]
        Image.fromarray(clean).save(tmp_path / f"clean/{number}.png")
        Image.fromarray(marked(clean)).save(tmp_path / f"marked/{number}.jpg", quality=90)
    metrics = job(tmp_path / "job", *tiny["removal"], "data=pairs", f"data.root={tmp_path}")
    assert 40 < metrics["test/input_rmsew"] < 80 and metrics["data/skipped"] == 0

    for path in (tmp_path / "clean").iterdir():
        path.rename(path.with_stem(f"other{path.stem}"))
    with pytest.raises(InputError, match="data=sorted"):
        folder_pairs(tmp_path, "marked", "clean", "mask", None, {})


def test_named_folders_keep_their_split_and_a_missing_one_comes_from_training():
    names = [*(f"images/train2017/{number}" for number in range(10)), "valid/a", "latest/b"]
    splits = split_by_folder(names)
    assert splits["val"] == ["valid/a"] and len(splits["test"]) == 1
    assert sorted(name for part in splits.values() for name in part) == sorted(names)
    with pytest.raises(InputError, match="too few"):
        split_by_folder(["a", "b"])
